package cpu

import (
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/hostmem"
	"github.com/fftq/fftq/internal/device/kernels"
	"github.com/fftq/fftq/internal/sample"
)

// unscaled is the scale of a row that is used as it is.
var unscaled = device.RowScale{Scale: 1}

// needsScale reports whether a row of this energy could overflow or lose digits
// in either precision. It is true for NaN.
func needsScale(energy float64) bool {
	inRange := energy > 0x1p-60 && energy < 0x1p60
	return !inRange
}

func (w *workspace[T]) load(s device.Load) rowStep {
	buffer := w.program.Buffers[s.Dst]
	src := &w.launch.Inputs[s.Input]
	scales := w.launch.Scales[s.Input]
	read := readerFor(w.kernels, src, buffer)
	// Taking the Hermitian part can cancel, so it must come before any rounding.
	needsDoubles := s.HalfOf > 0 && w.program.Precision == sample.Single && src.DType != sample.Complex64
	// Few launches need these, so they are made on first use.
	var doubles []float64
	var readDoubles func([]float64, int)

	return func(row int) {
		dst := w.buffers[s.Dst]
		if !needsDoubles {
			read(dst, row)
			keepHermitian(dst, buffer.Shape, s.HalfOf)
			if !needsScale(w.kernels.Energy(dst)) {
				scales[row] = unscaled
				return
			}
		}
		if doubles == nil {
			hostmem.MakeRoom(len(dst) * sample.Float64.Size())
			doubles = make([]float64, len(dst))
			readDoubles = readerFor(w.doubles, src, buffer)
		}
		readDoubles(doubles, row)
		keepHermitian(doubles, buffer.Shape, s.HalfOf)
		scales[row] = normalise(w.kernels, dst, doubles)
	}
}

// normalise divides src by a power of two near its peak.
func normalise[T device.Float](k kernels.Set[T], dst []T, src []float64) device.RowScale {
	peak := k.Peak(src)
	scale := device.ScaleFor(peak)
	k.Converter(sample.Float64, 0, 1/scale)(dst[:len(src)], device.Bytes(src))
	return device.RowScale{Scale: scale, NotFinite: !device.Finite(peak)}
}

// keepHermitian makes the planes at DC and Nyquist equal their own mirror images' conjugates.
func keepHermitian[T device.Float](x []T, shape device.Shape, halfOf int) {
	if halfOf == 0 {
		return
	}
	for i := range shape[0] {
		for j := range shape[1] {
			line := i*shape[1] + j
			mirror := (shape[0]-i)%shape[0]*shape[1] + (shape[1]-j)%shape[1]
			if mirror < line {
				continue
			}
			makeConjugates(x, 2*line*shape[2], 2*mirror*shape[2])
			if halfOf%2 == 0 {
				makeConjugates(x, 2*line*shape[2]+halfOf, 2*mirror*shape[2]+halfOf)
			}
		}
	}
}

// makeConjugates replaces the complex numbers at a and b by the nearest two that are conjugates.
func makeConjugates[T device.Float](x []T, a, b int) {
	if a == b {
		x[a+1] = 0
		return
	}
	re, im := x[a]/2+x[b]/2, x[a+1]/2-x[b+1]/2
	x[a], x[a+1] = re, im
	x[b], x[b+1] = re, -im
}
