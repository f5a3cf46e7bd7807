package cpu

import (
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
)

func (w *workspace[T]) loadFrame(s device.Frame) rowStep {
	parts := partsOf(w.program.Buffers[s.Dst].Complex)
	reals := s.Length * parts
	w.frameLen = max(w.frameLen, reals)
	scales := w.launch.Scales[s.Input]
	inPlace := w.frameInPlace(s, parts)
	read := w.frameReader(s, parts)
	var window []float64
	if s.Window != nil {
		window = device.View[float64](s.Window.Data)
	}
	hasFastPath := s.Trend != device.Line && len(window) == s.Length

	return func(row int) {
		dst := w.buffers[s.Dst]
		clear(dst[reals:])
		scales[row] = unscaled
		if hasFastPath {
			samples := inPlace(row)
			if samples != nil && tryWindow(dst, samples, window, parts, s.Trend) {
				return
			}
		}
		frame := w.frame[:reals]
		read(frame, row)
		if hasFastPath && tryWindow(dst, frame, window, parts, s.Trend) {
			return
		}
		if needsScale(energy(frame)) {
			scales[row] = normalise(frame, frame)
		}
		detrendAndWindow(dst, frame, window, parts, s.Trend)
	}
}

// frameInPlace returns a function that finds a frame in the input. That returns
// nil if the frame must be converted or padded.
func (w *workspace[T]) frameInPlace(s device.Frame, parts int) func(row int) []T {
	src := &w.launch.Inputs[s.Input]
	f := w.launch.Frames
	_, _, scaled := src.Scaling()
	sameType := src.DType == w.program.Precision.DType(parts == 2)
	usable := sameType && src.Stride == 1 && !scaled
	return func(row int) []T {
		start := f.Start + row%f.Count*f.Hop
		if !usable || start < 0 || start+s.Length > src.Shape[2] {
			return nil
		}
		origin := row / f.Count * src.Dist
		return device.View[T](src.Data)[(origin+start)*parts:][:s.Length*parts]
	}
}

// frameReader returns a function that converts the samples of one frame.
func (w *workspace[T]) frameReader(s device.Frame, parts int) func(frame []float64, row int) {
	src := &w.launch.Inputs[s.Input]
	f := w.launch.Frames
	read := lineReaderFor[float64](src)
	samples := src.Shape[2]
	return func(frame []float64, row int) {
		origin := row / f.Count * src.Dist
		start := f.Start + row%f.Count*f.Hop
		// The frame's samples from first to end lie inside the array.
		first := max(0, -start)
		end := min(s.Length, samples-start)
		if first > 0 || end < s.Length || parts != partsOf(src.DType.IsComplex()) {
			clear(frame)
		}
		if first < end {
			read(frame[first*parts:end*parts], parts, origin+(start+first)*src.Stride)
		}
		if !s.Reflect {
			return
		}
		for k := range first {
			read(frame[k*parts:][:parts], parts, origin-(start+k)*src.Stride)
		}
		for k := end; k < s.Length; k++ {
			read(frame[k*parts:][:parts], parts, origin+(2*(samples-1)-start-k)*src.Stride)
		}
	}
}

// detrendAndWindow works for any trend, and with no window too.
func detrendAndWindow[T device.Float](dst []T, frame, window []float64, parts int, kind device.Trend) {
	length := len(frame) / parts
	for part := range parts {
		level, slope := trend(frame, part, parts, kind)
		t := -float64(length-1) / 2 // counted from the middle
		for k := range length {
			i := k*parts + part
			v := frame[i] - level - slope*t
			if k < len(window) {
				v *= window[k]
			}
			dst[i] = T(v)
			t++
		}
	}
}

// trend returns the level at the middle, and the slope, of every step-th number from the first.
func trend(x []float64, first, step int, kind device.Trend) (level, slope float64) {
	if kind == device.NoTrend {
		return 0, 0
	}
	n := float64(len(x) / step)
	// The sums are of differences from the first sample. So a large offset costs
	// no digits, and a constant gives exact zeros.
	origin := x[first]
	var sums, moments sample.KahanSum
	t := -(n - 1) / 2
	for start := first; start < len(x); start += block * step {
		end := min(len(x), start+block*step)
		var sum, moment float64
		for i := start; i < end; i += step {
			d := x[i] - origin
			sum += d
			moment += t * d
			t++
		}
		sums.Add(sum)
		moments.Add(moment)
	}
	if kind == device.Line && n > 1 {
		slope = moments.Sum / (n * (n*n - 1) / 12)
	}
	return origin + sums.Sum/n, slope
}
