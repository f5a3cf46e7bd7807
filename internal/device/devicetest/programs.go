package devicetest

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/schema"
)

// The tests in this file, in checks.go and in sums.go write their own programs and
// use no engine. They cover what a program may do, whether or not an operation does it.

// sourceOf returns the packed arrays along an array's last axis.
func sourceOf(a schema.Array) device.Source {
	src := device.Packed(a.Data, sample.DType(a.DType), device.ShapeOf(a.Shape[len(a.Shape)-1]))
	src.Offset = a.Offset
	src.Scale = a.Scale
	return src
}

// launch runs a program. It checks the output hashes, and that nothing is written beyond an output.
func (s *suite) launch(t *testing.T, p *device.Program, arrays int, frames device.Frames, inputs ...device.Source) *device.Launch {
	t.Helper()
	dirty := func(bytes int) []byte { return slices.Repeat([]byte{0x55}, bytes) }
	const margin = 64
	l := &device.Launch{Program: p, Arrays: arrays, Frames: frames, Inputs: inputs}
	l.Measurements = device.NewMeasurements(p, arrays, l.Rows())
	for output := range p.Outputs {
		bytes := arrays * p.Writer(output).Extent(p, frames).Bytes()
		l.Outputs = append(l.Outputs, dirty(bytes + margin)[:bytes])
	}
	if _, err := s.device.Run(l); err != nil {
		t.Fatal(err)
	}

	for output, data := range l.Outputs {
		if !slices.Equal(data[len(data):][:margin], dirty(margin)) {
			t.Fatalf("the bytes after output %q were changed", p.Outputs[output])
		}
		if !p.Hashed {
			continue
		}
		size := len(data) / arrays
		for array, got := range l.Hashes[output] {
			if want := device.OutputHash(data[array*size:][:size]); got != want {
				t.Fatalf("array %d of output %q has the hash %x, want %x", array, p.Outputs[output], got, want)
			}
		}
	}
	return l
}

// stored returns one row of what a Store wrote.
func stored(l *device.Launch, output, row int) []complex128 {
	p := l.Program
	buffer := p.Buffers[p.Writer(output).(device.Store).Src]
	dtype := schema.DType(p.Precision.DType(buffer.Complex))
	return signalOf(schema.Array{DType: dtype, Shape: []int{buffer.Shape.Points()}, Data: l.Outputs[output]}, nil, row)
}

// crossProgram has two inputs and three outputs, one of which is real.
// Neither the inputs nor the outputs are used in the order of their indexes.
func crossProgram(precision schema.Precision, length int) *device.Program {
	p := &device.Program{
		Precision: sample.Precision(precision),
		Inputs:    []string{"left", "right"},
		Outputs:   []string{"magnitude of left", "product", "half of right"},
		Hashed:    true,
	}
	shape := device.ShapeOf(length)
	left, right, product := p.Buffer(shape, true), p.Buffer(shape, true), p.Buffer(shape, true)
	magnitude := p.Buffer(shape, false)
	p.Steps = []device.Step{
		device.Load{Dst: right, Input: 1},
		device.Load{Dst: left, Input: 0},
		device.Cross{Dst: product, Left: left, Right: right},
		device.Store{Output: 1, Src: product, Scale: 1, Rescale: device.ByScaleOf(0, 1)},
		device.Store{Output: 2, Src: right, Scale: 0.5, Rescale: device.ByScaleOf(1)},
		device.Pick{Dst: magnitude, Src: left, Value: device.Magnitude},
		device.Store{Output: 0, Src: magnitude, Scale: 1, Rescale: device.ByScaleOf(0)},
	}
	return p
}

// severalInputsAndOutputs gives each input a type, a layout and a size of its own.
func (s *suite) severalInputsAndOutputs(t *testing.T) {
	const arrays = 5
	r := seeded(40)
	for range 60 {
		precision := pick(r, precisions)
		length := pick(r, []int{1, 7, 256, 777})
		var sources []device.Source
		var signals [2][arrays][]complex128
		for input := range signals {
			layout := randomLayout(r, arrays, length)
			count := (arrays-1)*layout.Dist + (length-1)*layout.Stride + 1
			a := *noiseArray(r, pick(r, dtypes), count)
			a.Shape = []int{length}
			if isInteger(a.DType) {
				a.Offset = 0.5
				a.Scale = math.Ldexp(pick(r, []float64{1, 1e12, 1e-12}), -8*a.DType.Part().Size())
			}
			src := sourceOf(a)
			src.Stride, src.Dist = layout.Stride, layout.Dist
			sources = append(sources, src)
			for array := range arrays {
				signals[input][array] = signalOf(a, layout, array)
			}
		}

		p := crossProgram(precision, length)
		l := s.launch(t, p, arrays, device.Frames{}, sources...)
		for array := range arrays {
			got := [][]complex128{stored(l, 0, array), stored(l, 1, array), stored(l, 2, array)}
			for j := range length {
				left, right := signals[0][array][j], signals[1][array][j]
				for output, want := range []complex128{complex(cmplx.Abs(left), 0), cmplx.Conj(left) * right, right / 2} {
					if !(cmplx.Abs(got[output][j]-want) <= 4*p.Precision.Epsilon()*cmplx.Abs(want)) {
						t.Fatalf("%s and %s in %s: element %d of array %d of %q is %v, want %v",
							sources[0].DType, sources[1].DType, precision, j, array, p.Outputs[output], got[output][j], want)
					}
				}
			}
		}
	}
}

func (s *suite) flagsNameTheirInputAndRow(t *testing.T) {
	const arrays, length = 5, 300
	r := seeded(41)
	for _, precision := range precisions {
		left, right := noises(r, schema.FFT, []int{length}, arrays), noises(r, schema.FFT, []int{length}, arrays)
		left[0][299] = cmplx.NaN()
		right[2][0] = cmplx.Inf()
		// Only the product of these overflows, and it is not the last output to be stored.
		left[3] = times(left[3], largest(precision)/4)
		right[3] = times(right[3], 1e6)
		l := s.launch(t, crossProgram(precision, length), arrays, device.Frames{},
			sourceOf(channelsOf(precision.Complex(), left...)), sourceOf(channelsOf(precision.Complex(), right...)))

		var notFinite []string
		for input, scales := range l.Scales {
			for row, scale := range scales {
				if scale.NotFinite {
					notFinite = append(notFinite, fmt.Sprint(l.Program.Inputs[input], " ", row))
				}
			}
		}
		if want := []string{"left 0", "right 2"}; !slices.Equal(notFinite, want) {
			t.Errorf("%s: the rows that are not finite are %q, want %q", precision, notFinite, want)
		}
		if want := []bool{true, false, true, true, false}; !slices.Equal(l.Overflowed, want) {
			t.Errorf("%s: Overflowed is %v, want %v", precision, l.Overflowed, want)
		}
	}
}
