package cpu

import (
	"math"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/schema"
)

// A row whose energy lies in this range needs no Unit in either precision.
const leastEnergy, mostEnergy = 0x1p-60, 0x1p60

func (w *workspace[T]) load(s device.Load) rowStep {
	buffer := w.Program.Buffers[s.Dst]
	read := readerFor[T](&w.Input, buffer)
	// Taking the Hermitian part can cancel, so it must come before any rounding.
	mustWiden := s.HalfOf > 0 && w.Program.Precision == schema.Single && w.Input.DType != schema.Complex64
	var wide []float64
	var readWide func([]float64, int)

	return func(row int, sums *device.Sums) {
		dst := w.buffers[s.Dst]
		if !mustWiden {
			read(dst, row)
			keepHermitian(dst, buffer.Shape, s.HalfOf)
			if e := energy(dst); e > leastEnergy && e < mostEnergy {
				sums.Unit = 1
				return
			}
		}
		if wide == nil {
			wide, readWide = make([]float64, len(dst)), readerFor[float64](&w.Input, buffer)
		}
		readWide(wide, row)
		keepHermitian(wide, buffer.Shape, s.HalfOf)
		normalise(dst, wide, sums)
	}
}

func energy[T device.Float](x []T) T {
	var a, b, c, d T
	for ; len(x) >= 4; x = x[4:] {
		a += x[0] * x[0]
		b += x[1] * x[1]
		c += x[2] * x[2]
		d += x[3] * x[3]
	}
	for _, v := range x {
		a += v * v
	}
	return a + b + c + d
}

func normalise[T device.Float](dst []T, src []float64, sums *device.Sums) {
	var peak float64
	for _, v := range src {
		peak = max(peak, math.Abs(v))
	}
	sums.Unit, sums.BadInput = device.UnitFor(peak), !device.Finite(peak)
	factor := 1 / sums.Unit
	for i, v := range src {
		dst[i] = T(v * factor)
	}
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
			pairUp(x, 2*line*shape[2], 2*mirror*shape[2])
			if halfOf%2 == 0 {
				pairUp(x, 2*line*shape[2]+halfOf, 2*mirror*shape[2]+halfOf)
			}
		}
	}
}

func pairUp[T device.Float](x []T, a, b int) {
	if a == b {
		x[a+1] = 0
		return
	}
	re, im := x[a]/2+x[b]/2, x[a+1]/2-x[b+1]/2
	x[a], x[a+1], x[b], x[b+1] = re, im, re, -im
}
