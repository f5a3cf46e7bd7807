package devicetest

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"

	"github.com/fftq/fftq/schema"
)

// This file defines the operations that turn frames into spectra.

func windowOf(p *schema.Params) []float64 {
	if p.WindowValues != nil {
		return realParts(elements(p.WindowValues))
	}
	cosineWeight := map[string]float64{"hann": 0.5, "hamming": 0.46}[p.Window.Name]
	window := make([]float64, p.NPerSeg)
	for j := range window {
		window[j] = 1 - cosineWeight - cosineWeight*real(root(j, p.NPerSeg))
	}
	return window
}

func windowSums(p *schema.Params) (sum, energy float64) {
	for _, w := range windowOf(p) {
		sum += w
		energy += w * w
	}
	return sum, energy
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
	detrends := p.Detrend != "none" && (p.Detrend != "" || job.Op != schema.STFT)
	for _, frame := range framesOf(p, x) {
		line := make([]complex128, p.NFFT)
		copy(line, frame)
		if detrends {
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

// powerDivisor returns what the job's scaling divides a squared bin by.
func powerDivisor(p *schema.Params) float64 {
	sum, energy := windowSums(p)
	if p.Scaling == "spectrum" || p.Scaling == "amplitude" {
		return sum * sum
	}
	return energy * cmp.Or(p.FS, 1)
}

// crossSpectra returns conj(X)·Y for each frame, scaled as SciPy does. That of a signal with itself is its power.
func crossSpectra(job *schema.Job, x, y []complex128) [][]complex128 {
	divisor := powerDivisor(&job.Params)
	left, lines := frameSpectra(job, x), frameSpectra(job, y)
	for frame, line := range lines {
		for k := range line {
			line[k] *= cmplx.Conj(left[frame][k]) / complex(divisor, 0)
			if hasMirror(job, k) {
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

// hasMirror reports whether a bin of a frame's spectrum stands for a negative frequency too.
func hasMirror(job *schema.Job, bin int) bool {
	return !job.Input.DType.IsComplex() && bin > 0 && 2*bin != job.Params.NFFT
}

// powerRows defines psd, which has one row, and spectrogram.
func powerRows(job *schema.Job, x []complex128) (rows [][]complex128) {
	p := &job.Params
	frames := crossSpectra(job, x, x)
	perRow := len(frames)
	if job.Op == schema.Spectrogram {
		hopSeconds := float64(p.NPerSeg-*p.NOverlap) / cmp.Or(p.FS, 1)
		perRow = max(1, int(math.Round(p.Integrate/hopSeconds)))
	}
	for group := range slices.Chunk(frames, perRow) {
		row := average(group, p)
		if p.Scaling == "amplitude" {
			toAmplitudes(job, row)
		}
		rows = append(rows, row)
	}
	return rows
}

// toAmplitudes replaces each power by the peak of a tone that has it.
func toAmplitudes(job *schema.Job, powers []complex128) {
	for k, power := range powers {
		amplitude := math.Sqrt(real(power))
		if hasMirror(job, k) {
			amplitude *= math.Sqrt2
		}
		powers[k] = complex(amplitude, 0)
	}
}

// comparison defines csd, coherence and transfer.
func comparison(job *schema.Job, reference, x []complex128) [][]complex128 {
	welch := func(left, right []complex128) []complex128 {
		return average(crossSpectra(job, left, right), &job.Params)
	}
	cross := welch(reference, x)
	if job.Op == schema.CSD {
		return [][]complex128{cross}
	}

	referencePower, power := welch(reference, reference), welch(x, x)
	transfer, coherence := make([]complex128, len(cross)), make([]complex128, len(cross))
	for k, v := range cross {
		transfer[k] = v / referencePower[k]
		coherence[k] = complex(cmplx.Abs(transfer[k])*cmplx.Abs(v/power[k]), 0)
	}
	switch {
	case job.Op == schema.Coherence:
		return [][]complex128{coherence}
	case job.Params.WithCoherence:
		return [][]complex128{transfer, coherence}
	}
	return [][]complex128{transfer}
}

// average combines the lines bin by bin, and each part of a bin by itself.
func average(lines [][]complex128, p *schema.Params) []complex128 {
	combine := mean
	switch {
	case p.Average == "max":
		combine = slices.Max[[]float64]
	case p.Average == "median" && p.Scaling == "amplitude":
		combine = median
	case p.Average == "median":
		combine = unbiasedMedian
	}
	out := make([]complex128, len(lines[0]))
	re, im := make([]float64, len(lines)), make([]float64, len(lines))
	for k := range out {
		for i, line := range lines {
			re[i], im[i] = real(line[k]), imag(line[k])
		}
		out[k] = complex(combine(re), combine(im))
	}
	return out
}

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v / float64(len(values))
	}
	return sum
}

// median sorts the values.
func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// unbiasedMedian divides the median by 1 − 1/2 + 1/3 − …, as SciPy does.
func unbiasedMedian(values []float64) float64 {
	bias := 1.0
	for odd := 3; odd <= len(values); odd += 2 {
		bias += 1/float64(odd) - 1/float64(odd-1)
	}
	return median(values) / bias
}
