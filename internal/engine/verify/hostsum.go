package verify

import (
	"math"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// hostSummer takes sums over arrays in host memory, read as a device.Load would
// read them. It shares no code with the devices, whose reading it checks.
type hostSummer interface {
	// sum returns Σ weight·x and Σ |x|², where x is the array times factor.
	sum(array int, factor float64) (sum complex128, energy float64)
	// peak returns the largest size of a real or imaginary part, or NaN.
	peak(array int) float64
}

func newHostSummer(src device.Source, form program.HostSum, kernels *hostKernels) hostSummer {
	switch src.DType.Part() {
	case sample.Float32:
		return newSummer[float32](src, form, kernels)
	case sample.Int8:
		return newSummer[int8](src, form, kernels)
	case sample.Int16:
		return newSummer[int16](src, form, kernels)
	case sample.Int32:
		return newSummer[int32](src, form, kernels)
	case sample.Int64:
		return newSummer[int64](src, form, kernels)
	case sample.Uint8, sample.Int24:
		return newSummer[uint8](src, form, kernels)
	case sample.Uint16:
		return newSummer[uint16](src, form, kernels)
	case sample.Uint32:
		return newSummer[uint32](src, form, kernels)
	case sample.Uint64:
		return newSummer[uint64](src, form, kernels)
	}
	return newSummer[float64](src, form, kernels)
}

// summer is the hostSummer for numbers of type S.
type summer[S device.Number] struct {
	src  device.Source
	form program.HostSum

	numbers   []S
	isComplex bool
	isInt24   bool // numbers is then the source's bytes

	offset, scale float64
	isScaled      bool

	kernel dotKernel // for packed samples; nil if there is none
}

func newSummer[S device.Number](src device.Source, form program.HostSum, kernels *hostKernels) *summer[S] {
	s := &summer[S]{
		src:       src,
		form:      form,
		numbers:   device.View[S](src.Data),
		isComplex: src.DType.IsComplex(),
		isInt24:   src.DType == sample.Int24,
	}
	s.offset, s.scale, s.isScaled = src.Scaling()

	dots := kernels.dots[src.DType.Part()]
	isFloat := src.DType.Part() == sample.Float32 || src.DType.Part() == sample.Float64
	switch {
	case isFloat && s.isScaled: // the kernels scale only integers
	case s.isComplex && form.HalfOf == 0:
		s.kernel = dots.complex
	default:
		s.kernel = dots.real
	}
	return s
}

// block is the most elements in one running sum. A running sum over a million
// doubles loses more than the tolerance allows.
const block = 128

// vectorBlock is the same for a kernel, which spreads its sum over eight lanes or more.
const vectorBlock = 8 * block

// eachRun visits an array in runs of up to so many elements. A run begins at element `at` of the source, and
// at element `to` of the weighted shape. It leaves out the padding, and what eachEdge visits.
func (s *summer[S]) eachRun(array, longest int, visit func(at, to, count int)) {
	in, shape := s.src.Shape, s.form.Shape
	first, end := 0, min(in[2], shape[2])
	if s.form.HalfOf > 0 {
		first = 1
		end = min(end, (s.form.HalfOf+1)/2)
	}
	if first >= end {
		return
	}
	for i := range min(in[0], shape[0]) {
		for j := range min(in[1], shape[1]) {
			at := array*s.src.Dist + (i*in[1]+j)*in[2]
			to := (i*shape[1] + j) * shape[2]
			for k := first; k < end; k += longest {
				visit(at+k*s.src.Stride, to+k, min(longest, end-k))
			}
		}
	}
}

// eachEdge visits the Hermitian parts of a half spectrum's planes at DC and Nyquist.
func (s *summer[S]) eachEdge(array int, visit func(to int, re, im float64)) {
	halfOf := s.form.HalfOf
	if halfOf == 0 {
		return
	}
	in, n := s.src.Shape, s.form.Shape
	padded := func(i, j, k int) (re, im float64) {
		if i >= in[0] || j >= in[1] || k >= in[2] {
			return 0, 0
		}
		return s.element(array*s.src.Dist + (i*in[1]+j)*in[2] + k*s.src.Stride)
	}
	// k is 0, and then halfOf/2 if that is whole.
	for k := 0; 2*k <= halfOf; k += (halfOf + 1) / 2 {
		for i := range n[0] {
			for j := range n[1] {
				re, im := padded(i, j, k)
				mirrorI, mirrorJ := (n[0]-i)%n[0], (n[1]-j)%n[1]
				if mirrorI == i && mirrorJ == j {
					im = 0
				} else {
					mirrorRe, mirrorIm := padded(mirrorI, mirrorJ, k)
					re, im = re/2+mirrorRe/2, im/2-mirrorIm/2
				}
				visit((i*n[1]+j)*n[2]+k, re, im)
			}
		}
	}
}

func (s *summer[S]) element(at int) (re, im float64) {
	switch {
	case s.isComplex:
		return (float64(s.numbers[2*at]) - s.offset) * s.scale, (float64(s.numbers[2*at+1]) - s.offset) * s.scale
	case s.isInt24:
		return (float64(device.Int24(s.src.Data, at)) - s.offset) * s.scale, 0
	}
	return (float64(s.numbers[at]) - s.offset) * s.scale, 0
}

// convert fills dst with the values of the packed numbers from number `at` on.
func (s *summer[S]) convert(dst []float64, at int) []float64 {
	offset, scale := s.offset, s.scale
	for i, v := range s.numbers[at:][:len(dst)] {
		dst[i] = (float64(v) - offset) * scale
	}
	return dst
}

func (s *summer[S]) peak(array int) float64 {
	var peak float64
	see := func(_ int, re, im float64) { peak = max(peak, math.Abs(re), math.Abs(im)) }
	s.eachEdge(array, see)
	s.eachRun(array, block, func(at, to, count int) {
		for k := range count {
			re, im := s.element(at + k*s.src.Stride)
			see(to, re, im)
		}
	})
	return peak
}

func (s *summer[S]) sum(array int, factor float64) (complex128, float64) {
	var total weightedSum
	weights, byParts := s.form.Weights, s.form.HalfOf > 0
	s.eachEdge(array, func(to int, re, im float64) {
		total.add(dotReal([]float64{re * factor, im * factor}, weights[4*to:]))
	})

	isPacked := factor == 1 && s.src.Stride == 1 && !s.isInt24 && (s.isComplex || !byParts)
	switch {
	case isPacked && s.kernel != nil:
		s.eachRun(array, vectorBlock, func(at, to, count int) {
			head := count / chunk * chunk
			if head > 0 {
				total.add(s.dotInVectors(at, to, head))
			}
			if head < count {
				total.add(s.dotPacked(at+head, to+head, count-head))
			}
		})
	case isPacked:
		s.eachRun(array, block, func(at, to, count int) { total.add(s.dotPacked(at, to, count)) })
	default:
		var values [2 * block]float64
		s.eachRun(array, block, func(at, to, count int) {
			for k := range count {
				re, im := s.element(at + k*s.src.Stride)
				values[2*k], values[2*k+1] = re*factor, im*factor
			}
			total.add(dotPairs(values[:2*count], weights, to, byParts))
		})
	}
	return total.sum, total.energy
}

// dotInVectors sums a run of packed elements with the kernel. Its arguments are those of eachRun's visit.
func (s *summer[S]) dotInVectors(at, to, count int) (complex128, float64) {
	perElement := 2 // real numbers of the weights
	if s.form.HalfOf > 0 {
		perElement = 4
	}
	size := s.src.DType.Size()
	x := s.src.Data[at*size : (at+count)*size : len(s.src.Data)]
	weights := s.form.Weights[to*perElement : (to+count)*perElement : len(s.form.Weights)]
	re, im, energy := s.kernel(x, weights, s.offset, s.scale)
	return complex(re, im), energy
}

// dotPacked is dotInVectors in plain Go, for up to a block of elements.
func (s *summer[S]) dotPacked(at, to, count int) (complex128, float64) {
	weights, byParts := s.form.Weights, s.form.HalfOf > 0
	switch {
	case s.isScaled:
		return s.dotScaled(at, to, count)
	case s.isComplex:
		return dotPairs(s.numbers[2*at:][:2*count], weights, to, byParts)
	}
	return dotReal(s.numbers[at:][:count], weights[2*to:])
}

func (s *summer[S]) dotScaled(at, to, count int) (complex128, float64) {
	var values [2 * block]float64
	if s.isComplex {
		return dotPairs(s.convert(values[:2*count], 2*at), s.form.Weights, to, s.form.HalfOf > 0)
	}
	return dotReal(s.convert(values[:count], at), s.form.Weights[2*to:])
}
