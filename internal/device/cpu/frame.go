package cpu

import (
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/kernels"
	"github.com/fftq/fftq/internal/sample"
)

func (w *workspace[T]) loadFrame(s device.Frame) rowStep {
	isComplex := w.program.Buffers[s.Dst].Complex
	reals := s.Length * partsOf(isComplex)
	w.frameLen = max(w.frameLen, reals)
	scales := w.launch.Scales[s.Input]
	quickly := w.quickFrame(s, isComplex)
	read := frameReader(w.doubles, w.launch, s, isComplex)
	round := w.kernels.Converter(sample.Float64, 0, 1)

	return func(row int) {
		dst := w.buffers[s.Dst]
		clear(dst[reals:])
		dst = dst[:reals]
		scales[row] = unscaled
		if quickly != nil && !needsScale(quickly(dst, row)) {
			return
		}

		frame := w.frame[:reals]
		read(frame, row)
		if needsScale(w.doubles.Energy(frame)) {
			scales[row] = normalise(w.doubles, frame, frame)
		}
		if s.Trend != device.NoTrend {
			var slope complex128
			if s.Trend == device.Line {
				slope = w.doubles.Slope(frame, isComplex)
			}
			w.doubles.SubtractLine(frame, isComplex, w.doubles.Mean(frame, isComplex), slope)
		}
		if s.Window == nil {
			round(dst, device.Bytes(frame))
		} else {
			w.kernels.WindowDoubles(dst, frame, device.View[float64](s.Window.Data), isComplex, 0)
		}
	}
}

// quickFrame returns a shorter way to do the usual kinds of Frame, or nil if there is none.
// That function returns the frame's energy. What it wrote counts only if the frame needs no scale.
func (w *workspace[T]) quickFrame(s device.Frame, isComplex bool) func(dst []T, row int) (energy float64) {
	if s.Window == nil && s.Trend == device.NoTrend {
		read := frameReader(w.kernels, w.launch, s, isComplex)
		return func(dst []T, row int) float64 {
			read(dst, row)
			return w.kernels.Energy(dst)
		}
	}
	if s.Window == nil || s.Trend == device.Line {
		return nil
	}

	window := device.View[float64](s.Window.Data)
	inPlace := w.frameInPlace(s, isComplex)
	read := frameReader(w.doubles, w.launch, s, isComplex)
	return func(dst []T, row int) float64 {
		if samples := inPlace(row); samples != nil {
			return w.kernels.Window(dst, samples, window, isComplex, levelOf(w.kernels, samples, isComplex, s.Trend))
		}
		frame := w.frame[:len(dst)]
		read(frame, row)
		return w.kernels.WindowDoubles(dst, frame, window, isComplex, levelOf(w.doubles, frame, isComplex, s.Trend))
	}
}

// levelOf returns what a trend with no slope takes from a frame.
func levelOf[T device.Float](k kernels.Set[T], frame []T, isComplex bool, trend device.Trend) complex128 {
	if trend == device.NoTrend {
		return 0
	}
	return k.Mean(frame, isComplex)
}

// frameInPlace returns a function that finds a frame in the input. That returns
// nil if the frame must be converted or padded.
func (w *workspace[T]) frameInPlace(s device.Frame, isComplex bool) func(row int) []T {
	src := &w.launch.Inputs[s.Input]
	f := w.launch.Frames
	parts := partsOf(isComplex)
	_, _, scaled := src.Scaling()
	usable := src.DType == w.program.Precision.DType(isComplex) && src.Stride == 1 && !scaled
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
func frameReader[T device.Float](k kernels.Set[T], l *device.Launch, s device.Frame, isComplex bool) func(frame []T, row int) {
	src := &l.Inputs[s.Input]
	f := l.Frames
	read := lineReaderFor(k, src, isComplex)
	samples, parts := src.Shape[2], partsOf(isComplex)
	return func(frame []T, row int) {
		origin := row / f.Count * src.Dist
		start := f.Start + row%f.Count*f.Hop
		// The frame's samples from first to end lie inside the array.
		first := max(0, -start)
		end := min(s.Length, samples-start)
		if first > 0 || end < s.Length {
			clear(frame)
		}
		if first < end {
			read(frame[first*parts:end*parts], origin+(start+first)*src.Stride)
		}
		if !s.Reflect {
			return
		}
		for i := range first {
			read(frame[i*parts:][:parts], origin-(start+i)*src.Stride)
		}
		for i := end; i < s.Length; i++ {
			read(frame[i*parts:][:parts], origin+(2*(samples-1)-start-i)*src.Stride)
		}
	}
}
