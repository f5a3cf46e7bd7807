package devicetest

import (
	"cmp"
	"math"

	"github.com/fftq/fftq/schema"
)

// defined returns one array's output for a job with params, straight from the
// operation's definition. A spectrum's job must spell out its lengths, and a window
// of hann, hamming or boxcar or its values: the defaults and the other windows are compared with SciPy itself.
func defined(job *schema.Job, array int) (out []complex128) {
	for _, line := range definedLines(job, array) {
		out = append(out, stepsAfter(job, line)...)
	}
	return out
}

// definedLines returns the operation's own output, as lines along its last axis.
func definedLines(job *schema.Job, array int) [][]complex128 {
	p := &job.Params
	x := amplified(job, inputOf(job, array))
	switch job.Op {
	case schema.STFT:
		if p.Scaling != "" {
			x = times(x, 1/math.Sqrt(powerDivisor(p)))
		}
		return frameSpectra(job, x)
	case schema.Spectrogram, schema.PSD:
		return powerRows(job, x)
	case schema.CSD, schema.Coherence, schema.Transfer:
		return comparison(job, amplified(job, referenceOf(job, array)), x)
	case schema.Convolve, schema.Correlate:
		return convolution(job, x)
	case schema.Matmul:
		return [][]complex128{product(x, p.Matrix, p.Matrix.Shape[1], 1)}
	case schema.Resample:
		return [][]complex128{resampled(p, x)}
	case schema.Hilbert:
		return [][]complex128{analytic(x)}
	case schema.ISTFT:
		return [][]complex128{synthesized(job, x)}
	}
	o := newOracle(job)
	return [][]complex128{o.transform(amplified(job, o.read(array)))}
}

func amplified(job *schema.Job, x []complex128) []complex128 {
	return times(x, cmp.Or(job.Params.Gain, 1))
}

// inputOf returns the samples that one array of the output is made from, in C order.
func inputOf(job *schema.Job, array int) []complex128 {
	input := job.Input
	axes := max(job.Rank, 1)
	if job.Op == schema.ISTFT {
		axes = 2
	}
	batchAxes := len(input.Shape) - axes
	arrays := points(input.Shape[:batchAxes])
	input.Shape = []int{points(input.Shape[batchAxes:])}
	return signalOf(input, job.Layout, array%arrays) // with all pairs, each is used once for every reference
}

// referenceOf returns the signal that an array is compared with.
func referenceOf(job *schema.Job, array int) []complex128 {
	if given := job.Inputs["reference"]; given != nil {
		arrays := points(given.Shape[:len(given.Shape)-1])
		return signalOf(*given, nil, array%arrays)
	}
	shape := job.Input.Shape
	perChannel := 1
	if len(shape) > 2 {
		perChannel = points(shape[1 : len(shape)-1])
	}
	channel := cmp.Or(job.Params.Reference, 1) - 1
	if job.Params.Reference == schema.AllChannels {
		channel = array / points(shape[:len(shape)-1])
	}
	return signalOf(job.Input, job.Layout, channel*perChannel+array%perChannel)
}

// signalOf returns one array of an input, along its last axis. A nil layout stands for packed arrays.
func signalOf(input schema.Array, layout *schema.Layout, array int) []complex128 {
	length := input.Shape[len(input.Shape)-1]
	layout = cmp.Or(layout, &schema.Layout{Stride: 1, Dist: length})
	x := make([]complex128, length)
	for j := range x {
		x[j] = element(input, array*layout.Dist+j*layout.Stride)
	}
	return x
}

func elements(a *schema.Array) []complex128 {
	values := make([]complex128, points(a.Shape))
	for i := range values {
		values[i] = element(*a, i)
	}
	return values
}

// product multiplies by a matrix whose element for input k and output j is at k*inStep + j*outStep.
func product(x []complex128, matrix *schema.Array, inStep, outStep int) []complex128 {
	m := elements(matrix)
	y := make([]complex128, len(m)/len(x))
	for j := range y {
		for k, v := range x {
			y[j] += v * m[k*inStep+j*outStep]
		}
	}
	return y
}

func realParts(x []complex128) []float64 {
	parts := make([]float64, len(x))
	for i, v := range x {
		parts[i] = real(v)
	}
	return parts
}
