package devicetest

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"

	"github.com/fftq/fftq/schema"
)

// defined returns one array's output for a job with params, straight from the
// operation's definition. A spectrum's job must spell out its lengths and a window
// of hann, hamming or boxcar: the defaults and the other windows are compared with SciPy itself.
func defined(job *schema.Job, array int) (out []complex128) {
	p := &job.Params
	x := signalOf(job.Input, job.Layout, array)
	var lines [][]complex128
	switch job.Op {
	case schema.STFT:
		lines = frameSpectra(job, x)
	case schema.Spectrogram:
		lines = crossSpectra(job, x, x)
	case schema.PSD:
		lines = [][]complex128{average(crossSpectra(job, x, x), p.Average == "max")}
	case schema.CSD:
		lines = [][]complex128{average(crossSpectra(job, referenceOf(job, array), x), false)}
	case schema.Convolve, schema.Correlate:
		lines = [][]complex128{convolution(job, x)}
	case schema.Matmul:
		lines = [][]complex128{product(x, p.Matrix, p.Matrix.Shape[1], 1)}
	default:
		o := newOracle(job)
		lines = [][]complex128{o.transform(o.read(array))}
	}
	for _, line := range lines {
		out = append(out, stepsAfter(job, line)...)
	}
	return out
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

// referenceOf returns the signal that a csd compares an array with.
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
	return signalOf(job.Input, job.Layout, channel*perChannel+array%perChannel)
}

func windowOf(p *schema.Params) []float64 {
	cosineWeight := map[string]float64{"hann": 0.5, "hamming": 0.46}[p.Window.Name]
	window := make([]float64, p.NPerSeg)
	for j := range window {
		window[j] = 1 - cosineWeight - cosineWeight*real(root(j, p.NPerSeg))
	}
	return window
}

// framesOf cuts a signal into all its frames, or into those of the job's span.
func framesOf(p *schema.Params, x []complex128) (frames [][]complex128) {
	reach := 0
	if p.Center {
		reach = p.NPerSeg / 2
		before := slices.Clone(x[1 : reach+1])
		after := slices.Clone(x[len(x)-1-reach : len(x)-1])
		slices.Reverse(before)
		slices.Reverse(after)
		x = slices.Concat(before, x, after)
	}
	hop := p.NPerSeg - *p.NOverlap
	if p.Span != nil {
		x = x[reach+p.Span.Start:][:(p.Span.Count-1)*hop+p.NPerSeg]
	}
	for ; len(x) >= p.NPerSeg; x = x[hop:] {
		frames = append(frames, x[:p.NPerSeg])
	}
	return frames
}

// frameSpectra returns the unscaled spectrum of each frame. For real input it is a half spectrum.
func frameSpectra(job *schema.Job, x []complex128) (lines [][]complex128) {
	p := &job.Params
	window := windowOf(p)
	dft := newDFT(p.NFFT)
	for _, frame := range framesOf(p, x) {
		line := make([]complex128, p.NFFT)
		copy(line, frame)
		if job.Op != schema.STFT && p.Detrend != "none" {
			detrend(line[:p.NPerSeg], p.Detrend == "linear")
		}
		for j, w := range window {
			line[j] *= complex(w, 0)
		}
		dft(line)
		if !job.Input.DType.IsComplex() {
			line = line[:p.NFFT/2+1]
		}
		lines = append(lines, line)
	}
	return lines
}

// crossSpectra returns conj(X)·Y for each frame, scaled as SciPy does. That of a signal with itself is its power.
func crossSpectra(job *schema.Job, x, y []complex128) [][]complex128 {
	p := &job.Params
	var sum, energy float64
	for _, w := range windowOf(p) {
		sum += w
		energy += w * w
	}
	divisor := energy * cmp.Or(p.FS, 1)
	if p.Scaling == "spectrum" {
		divisor = sum * sum
	}
	left, lines := frameSpectra(job, x), frameSpectra(job, y)
	for frame, line := range lines {
		for k := range line {
			line[k] *= cmplx.Conj(left[frame][k]) / complex(divisor, 0)
			if isHalf := len(line) < p.NFFT; isHalf && k > 0 && 2*k != p.NFFT {
				line[k] *= 2
			}
		}
	}
	return lines
}

// detrend takes away the projections on a constant and on a ramp, which are orthogonal.
func detrend(x []complex128, linear bool) {
	project := func(shape func(j int) float64) {
		var dot, norm complex128
		for j, v := range x {
			dot += v * complex(shape(j), 0)
			norm += complex(shape(j)*shape(j), 0)
		}
		for j := range x {
			x[j] -= dot / norm * complex(shape(j), 0)
		}
	}
	project(func(int) float64 { return 1 })
	if linear {
		project(func(j int) float64 { return float64(2*j - len(x) + 1) })
	}
}

func average(lines [][]complex128, maximum bool) []complex128 {
	out := make([]complex128, len(lines[0]))
	for _, line := range lines {
		for k, v := range line {
			if maximum {
				out[k] = complex(max(real(out[k]), real(v)), 0)
			} else {
				out[k] += v / complex(float64(len(lines)), 0)
			}
		}
	}
	return out
}

func elements(a *schema.Array) []complex128 {
	values := make([]complex128, points(a.Shape))
	for i := range values {
		values[i] = element(*a, i)
	}
	return values
}

func convolution(job *schema.Job, x []complex128) []complex128 {
	h := elements(job.Params.Kernel)
	if job.Op == schema.Correlate {
		slices.Reverse(h)
		conjugate(h)
	}
	full := make([]complex128, len(x)+len(h)-1)
	for i, v := range x {
		for j, tap := range h {
			full[i+j] += v * tap
		}
	}
	kept := len(full)
	switch job.Params.Mode {
	case "same":
		kept = len(x)
	case "valid":
		kept = max(len(x), len(h)) - min(len(x), len(h)) + 1
	}
	return full[(len(full)-kept)/2:][:kept]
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

// stepsAfter takes the steps after the operation on one line of its output.
func stepsAfter(job *schema.Job, line []complex128) []complex128 {
	p := &job.Params
	isPower := job.Op == schema.PSD || job.Op == schema.Spectrogram
	for k, v := range line {
		switch {
		case p.Value == "magnitude", p.Value == "" && p.DB && !isPower:
			line[k] = complex(cmplx.Abs(v), 0)
		case p.Value == "power" && !isPower:
			line[k] = v * cmplx.Conj(v)
		case p.Value == "phase":
			line[k] = complex(cmplx.Phase(v), 0)
		}
	}
	if half := (len(line) + 1) / 2; p.Shift {
		line = slices.Concat(line[half:], line[:half])
	}
	if p.Bins != nil {
		line = line[p.Bins.From:cmp.Or(p.Bins.To, len(line))]
	}
	if p.Filters != nil {
		line = product(line, p.Filters, 1, len(line))
	}
	if p.DB {
		floor := *cmp.Or(p.DBFloor, new(-1000.0))
		for k, v := range line {
			line[k] = complex(max(floor, decibelsPerDecade(job)*math.Log10(real(v))), 0)
		}
	}
	return line
}

func decibelsPerDecade(job *schema.Job) float64 {
	if job.Op == schema.PSD || job.Op == schema.Spectrogram || job.Op == schema.CSD || job.Params.Value == "power" {
		return 10
	}
	return 20
}
