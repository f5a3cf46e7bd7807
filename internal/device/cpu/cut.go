package cpu

import (
	"github.com/fftq/fftq/internal/device"
)

func (w *workspace[T]) cut(s device.Cut) rowStep {
	to := parts(w.Program.Buffers[s.Dst].Complex)
	read := w.frameReader(s, to)
	var window []float64
	if s.Window != nil {
		window = device.View[float64](s.Window.Data)
	}
	w.wideLen = s.Length * to
	tapers, inPlace := s.Trend != device.Line && len(window) == s.Length, w.frameInPlace(s, to)
	return func(row int, sums *device.Sums) {
		dst, frame := w.buffers[s.Dst], w.wide
		clear(dst[len(frame):])
		sums.Unit = 1
		if x := inPlace(row); tapers && x != nil && taper(dst, x, window, to, s.Trend) {
			return
		}
		read(frame, row)
		if tapers && taper(dst, frame, window, to, s.Trend) {
			return
		}
		if e := energy(frame); !(e > leastEnergy && e < mostEnergy) {
			normalise(frame, frame, sums)
		}
		for part := range to {
			level, slope := trend(frame, part, to, s.Trend)
			for k, i, t := 0, part, -float64(s.Length-1)/2; i < len(frame); k, i, t = k+1, i+to, t+1 {
				v := frame[i] - level - slope*t
				if k < len(window) {
					v *= window[k]
				}
				dst[i] = T(v)
			}
		}
	}
}

// frameInPlace returns a function that finds a frame in the input, or nil if it needs converting or padding.
func (w *workspace[T]) frameInPlace(s device.Cut, to int) func(row int) []T {
	src, f := &w.Input, w.Frames
	_, _, scaled := src.Scaling()
	usable := src.DType.Part() == w.Program.Precision.Real() && parts(src.DType.IsComplex()) == to && src.Stride == 1 && !scaled
	return func(row int) []T {
		start := f.Start + row%f.Count*f.Hop
		if !usable || start < 0 || start+s.Length > src.Shape[2] {
			return nil
		}
		return device.View[T](src.Data)[(row/f.Count*src.Dist+start)*to:][:s.Length*to]
	}
}

// frameReader returns a function that converts the samples of one frame.
func (w *workspace[T]) frameReader(s device.Cut, to int) func(frame []float64, row int) {
	src, f := &w.Input, w.Frames
	read, samples := lineReaderFor[float64](src), src.Shape[2]
	return func(frame []float64, row int) {
		origin, start := row/f.Count*src.Dist, f.Start+row%f.Count*f.Hop
		first, end := max(0, -start), min(s.Length, samples-start)
		if first > 0 || end < s.Length || to != parts(src.DType.IsComplex()) {
			clear(frame)
		}
		if first < end {
			read(frame[first*to:end*to], to, origin+(start+first)*src.Stride)
		}
		if !s.Reflect {
			return
		}
		for k := range first {
			read(frame[k*to:][:to], to, origin-(start+k)*src.Stride)
		}
		for k := end; k < s.Length; k++ {
			read(frame[k*to:][:to], to, origin+(2*(samples-1)-start-k)*src.Stride)
		}
	}
}

// trend returns the level at the middle, and the slope, of every step-th number from the first.
func trend(x []float64, first, step int, kind device.Trend) (level, slope float64) {
	if kind == device.NoTrend {
		return 0, 0
	}
	// Sums are taken from the first sample, so that a large offset costs no digits, and a constant gives zeros.
	n, origin := float64(len(x)/step), x[first]
	var sums, moments kahan
	for i, t := first, -(n-1)/2; i < len(x); {
		var sum, moment float64
		for end := min(len(x), i+block*step); i < end; i, t = i+step, t+1 {
			d := x[i] - origin
			sum += d
			moment += t * d
		}
		sums.add(sum)
		moments.add(moment)
	}
	if kind == device.Line && n > 1 {
		slope = moments.sum / (n * (n*n - 1) / 12)
	}
	return origin + sums.sum/n, slope
}
