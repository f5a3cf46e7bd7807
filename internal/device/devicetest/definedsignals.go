package devicetest

import (
	"cmp"
	"math"
	"math/big"
	"math/cmplx"
	"slices"

	"github.com/fftq/fftq/schema"
)

// This file defines the operations that give a signal or an image.

// convolution defines convolve and correlate. It takes a signal as an image of one row.
func convolution(job *schema.Job, x []complex128) (rows [][]complex128) {
	h := elements(job.Params.Kernel)
	if job.Op == schema.Correlate {
		slices.Reverse(h)
		conjugate(h)
	}
	width, kernelWidth := len(x), len(h)
	if job.Rank == 2 {
		width, kernelWidth = job.Input.Shape[len(job.Input.Shape)-1], job.Params.Kernel.Shape[1]
	}
	height, kernelHeight := len(x)/width, len(h)/kernelWidth

	full := make([][]complex128, height+kernelHeight-1)
	for row := range full {
		full[row] = make([]complex128, width+kernelWidth-1)
	}
	for i, v := range x {
		for row := range kernelHeight {
			line := full[i/width+row][i%width:]
			for j, tap := range h[row*kernelWidth:][:kernelWidth] {
				line[j] += v * tap
			}
		}
	}
	for _, row := range keptBy(job.Params.Mode, full, height) {
		rows = append(rows, keptBy(job.Params.Mode, row, width))
	}
	return rows
}

// keptBy returns the middle part that a mode keeps of a full convolution, whose input had so many samples.
func keptBy[T any](mode string, full []T, samples int) []T {
	taps := len(full) + 1 - samples
	kept := len(full)
	switch mode {
	case "same":
		kept = samples
	case "valid":
		kept = max(samples, taps) - min(samples, taps) + 1
	}
	return full[(len(full)-kept)/2:][:kept]
}

// resampled defines resample for an Up and a Down that have no common factor.
// It puts zeros between the samples, filters them, and keeps every Down-th.
func resampled(p *schema.Params, x []complex128) []complex128 {
	x = tuned(p, x)
	up, down := cmp.Or(p.Up, 1), cmp.Or(p.Down, 1)
	if up == down {
		return x
	}
	h := resamplingFilter(p, max(up, down))
	y := make([]complex128, (len(x)*up+down-1)/down)
	for i := range y {
		middle := i*down + (len(h)-1)/2
		for k := middle % up; k < len(h) && k <= middle; k += up {
			if j := (middle - k) / up; j < len(x) {
				y[i] += x[j] * complex(float64(up)*h[k], 0)
			}
		}
	}
	return y
}

// tuned moves the frequency Tune to zero. It counts the cycles in exact arithmetic, since Position may be huge.
func tuned(p *schema.Params, x []complex128) []complex128 {
	if p.Tune == nil {
		return x
	}
	const exactBits = 128
	frequency := big.NewFloat((*p.Tune - *cmp.Or(p.FC, new(0.0))) / cmp.Or(p.FS, 1))
	position := *cmp.Or(p.Position, new(0))
	y := make([]complex128, len(x))
	cycles := new(big.Float).SetPrec(exactBits)
	for j, v := range x {
		cycles.SetInt64(int64(position + j))
		cycles.Mul(cycles, frequency)
		whole, _ := cycles.Int64()
		cycles.Sub(cycles, new(big.Float).SetInt64(whole))
		fraction, _ := cycles.Float64()
		y[j] = v * cmplx.Rect(1, -2*math.Pi*fraction)
	}
	return y
}

// resamplingFilter returns the given taps, or else a sinc with ten zeros on each side under a Kaiser window.
func resamplingFilter(p *schema.Params, tapsPerZero int) []float64 {
	if p.WindowValues != nil {
		return realParts(elements(p.WindowValues))
	}
	const beta = 5
	half := 10 * tapsPerZero
	h := make([]float64, 2*half+1)
	var sum float64
	for k := range h {
		place := float64(k-half) / float64(half)
		h[k] = besselI0(beta * math.Sqrt(1-place*place))
		if angle := 10 * math.Pi * place; angle != 0 {
			h[k] *= math.Sin(angle) / angle
		}
		sum += h[k]
	}
	for k := range h {
		h[k] /= sum
	}
	return h
}

// besselI0 is the mean of e^(x·cos θ) around a circle. For a small x, a few angles give every digit.
func besselI0(x float64) (value float64) {
	const angles = 32
	for k := range angles {
		value += math.Exp(x*real(root(k, angles))) / angles
	}
	return value
}

// analytic defines hilbert. It adds to the signal i times the signal whose every tone lags by a quarter of a cycle.
func analytic(x []complex128) []complex128 {
	n := len(x)
	spectrum := slices.Clone(x)
	newDFT(n)(spectrum)
	for k := range spectrum {
		switch {
		case k == 0 || 2*k == n:
			spectrum[k] = 0
		case 2*k < n:
			spectrum[k] *= -1i
		default:
			spectrum[k] *= 1i
		}
	}
	y := inverseDFT(newDFT(n), spectrum)
	for j, lagging := range y {
		y[j] = complex(real(x[j]), real(lagging))
	}
	return y
}

func inverseDFT(dft func([]complex128), spectrum []complex128) []complex128 {
	x := times(spectrum, 1/float64(len(spectrum)))
	conjugate(x)
	dft(x)
	conjugate(x)
	return x
}

// synthesized defines istft. spectra are the frames' bins, one frame after another.
func synthesized(job *schema.Job, spectra []complex128) []complex128 {
	p := &job.Params
	bins := job.Input.Shape[len(job.Input.Shape)-1]
	frames, hop := len(spectra)/bins, p.NPerSeg-*p.NOverlap
	isReal := bins == p.NFFT/2+1
	window, dft := windowOf(p), newDFT(p.NFFT)

	x := make([]complex128, (frames-1)*hop+p.NPerSeg)
	squares := make([]float64, len(x))
	for frame := range frames {
		spectrum := slices.Clone(spectra[frame*bins:][:bins])
		for k := bins; k < p.NFFT; k++ {
			spectrum = append(spectrum, cmplx.Conj(spectrum[p.NFFT-k]))
		}
		for j, v := range inverseDFT(dft, spectrum)[:p.NPerSeg] {
			if isReal {
				v = complex(real(v), 0)
			}
			x[frame*hop+j] += v * complex(window[j], 0)
			squares[frame*hop+j] += window[j] * window[j]
		}
	}
	for j, square := range squares {
		if square > 1e-10 {
			x[j] /= complex(square, 0)
		} else {
			x[j] = 0
		}
	}
	if p.Center {
		return x[p.NPerSeg/2 : len(x)-p.NPerSeg/2]
	}
	return x
}
