package devicetest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/schema"
)

// framedSignals is some arrays, and how they are cut into frames and into launches.
type framedSignals struct {
	input               schema.Array
	precision           schema.Precision
	length, hop, frames int
	framesPerLaunch     int
}

const framedArrays = 3

// randomSignals returns a quiet, an ordinary and a loud array. Their sizes change
// along the way, so that neighbouring frames have different scales.
func randomSignals(r *rand.Rand, isComplex bool) *framedSignals {
	f := &framedSignals{
		precision:       pick(r, precisions),
		length:          pick(r, []int{1, 2, 7, 300}),
		frames:          pick(r, []int{1, 16, 17, 50}),
		framesPerLaunch: pick(r, []int{3, 16, 23, 50}),
	}
	f.hop = pick(r, []int{f.length, 1 + r.IntN(f.length)})
	var arrays [][]complex128
	for _, size := range [framedArrays]float64{1e-15, 1, 1e15} {
		x := noise(r, (f.frames-1)*f.hop+f.length)
		for j := range x {
			x[j] *= complex(math.Ldexp(size, j/f.hop%7), 0)
		}
		arrays = append(arrays, x)
	}
	dtype := f.precision.Real()
	if isComplex {
		dtype = f.precision.Complex()
	}
	f.input = channelsOf(dtype, arrays...)
	return f
}

func (f *framedSignals) String() string {
	return fmt.Sprintf("%d frames of %d %s, %d apart, %d in a launch", f.frames, f.length, f.input.DType, f.hop, f.framesPerLaunch)
}

// program starts a program that has the frames in a buffer.
func (f *framedSignals) program(outputs ...string) (*device.Program, device.Ref) {
	p := &device.Program{Precision: sample.Precision(f.precision), Inputs: []string{"input"}, Outputs: outputs, Hashed: true}
	frame := p.Buffer(device.ShapeOf(f.length), f.input.DType.IsComplex())
	p.Steps = append(p.Steps, device.Frame{Dst: frame, Length: f.length})
	return p, frame
}

// parts returns how many real numbers a sample has.
func (f *framedSignals) parts() int { return f.input.DType.Size() / f.input.DType.Part().Size() }

// reals returns the real numbers of a frame, times a scale.
func (f *framedSignals) reals(array, frame int, scale float64) (numbers []float64) {
	start := array*f.input.Shape[1] + frame*f.hop
	for j := range f.length {
		v := element(f.input, start+j)
		parts := []float64{real(v) * scale, imag(v) * scale}
		numbers = append(numbers, parts[:f.parts()]...)
	}
	return numbers
}

// total is one array's whole output, made from terms that each begin somewhere in it.
type total struct {
	isMax  bool
	values []float64
	sizes  []float64 // for each value, the sum of its terms' magnitudes
}

func (s *total) add(first int, terms []float64) {
	for len(s.values) < first+len(terms) {
		s.values = append(s.values, 0)
		s.sizes = append(s.sizes, 0)
	}
	for i, term := range terms {
		if s.isMax {
			s.values[first+i] = max(s.values[first+i], term)
		} else {
			s.values[first+i] += term
		}
		s.sizes[first+i] += math.Abs(term)
	}
}

// definition says what a frame adds to an output, and from which of its real numbers on.
type definition struct {
	isMax     bool
	tolerance float64
	term      func(array, frame int) (first int, values []float64)
}

// sumTolerance is for terms that a device has exactly, so that only its sums round.
const sumTolerance = 1e-14

// checkSums runs the frames in several launches, each with its Position, and puts
// their outputs together by their extents. It takes a definition for each output.
func (s *suite) checkSums(t *testing.T, f *framedSignals, p *device.Program, definitions ...definition) {
	t.Helper()
	var launches []*device.Launch
	for position := 0; position < f.frames; position += f.framesPerLaunch {
		frames := device.Frames{Hop: f.hop, Count: min(f.framesPerLaunch, f.frames-position), Position: position}
		// The launch holds only its own samples, so nothing but Position says where they lie.
		piece := sourceOf(f.input)
		piece.Data = piece.Data[position*f.hop*piece.DType.Size():]
		piece.Shape = device.ShapeOf((frames.Count-1)*f.hop + f.length)
		launches = append(launches, s.launch(t, p, framedArrays, frames, piece))
	}
	for output, d := range definitions {
		step := p.Writer(output)
		for array := range framedArrays {
			got, want := total{isMax: d.isMax}, total{isMax: d.isMax}
			for _, l := range launches {
				extent := step.Extent(p, l.Frames)
				got.add(extent.First, device.View[float64](l.Outputs[output])[array*extent.Count:][:extent.Count])
			}
			for frame := range f.frames {
				want.add(d.term(array, frame))
			}
			if len(got.values) != len(want.values) {
				t.Fatalf("%v, %T%+v: an array's output has %d numbers, want %d", f, step, step, len(got.values), len(want.values))
			}
			for i, v := range got.values {
				if !(math.Abs(v-want.values[i]) <= d.tolerance*want.sizes[i]) {
					t.Fatalf("%v, %T%+v: number %d of array %d is %g, want %g", f, step, step, i, array, v, want.values[i])
				}
			}
		}
	}
}

// groupSizes lie on both sides of the 16 frames that a GPU's warp reduces. With 0, all frames are one group.
var groupSizes = []int{0, 1, 3, 16, 17, 100}

func groupOf(frame, groupSize int) int {
	if groupSize == 0 {
		return 0
	}
	return frame / groupSize
}

// reduce sums real and complex frames, in groups of every size at once.
func (s *suite) reduce(t *testing.T) {
	const scale = 0.3
	r := seeded(43)
	for i := range 40 {
		f := randomSignals(r, i%2 == 0)
		p, frameRef := f.program()
		var definitions []definition
		for output, size := range groupSizes {
			p.Outputs = append(p.Outputs, fmt.Sprint("groups of ", size))
			p.Steps = append(p.Steps, device.Reduce{Output: output, Src: frameRef, Scale: scale, Rescale: device.ByScaleOf(0), Group: size})
			definitions = append(definitions, definition{tolerance: sumTolerance, term: func(array, frame int) (int, []float64) {
				return groupOf(frame, size) * f.length * f.parts(), f.reals(array, frame, scale)
			}})
		}
		s.checkSums(t, f, p, definitions...)
	}
}

// reducePowers has the last steps of a psd, which a device may do in one pass, but with groups.
func (s *suite) reducePowers(t *testing.T) {
	r := seeded(44)
	for range 4 {
		for _, size := range groupSizes {
			for _, isMax := range []bool{false, true} {
				f := randomSignals(r, true)
				p, frameRef := f.program("powers")
				powerRef := p.Buffer(device.ShapeOf(f.length), false)
				p.Steps = append(p.Steps,
					device.Pick{Dst: powerRef, Src: frameRef, Value: device.Power},
					device.Reduce{Src: powerRef, Scale: 1, Rescale: device.ByScaleOf(0, 0), Max: isMax, Group: size},
				)
				term := func(array, frame int) (int, []float64) {
					x := f.reals(array, frame, 1)
					powers := make([]float64, f.length)
					for j := range powers {
						powers[j] = x[2*j]*x[2*j] + x[2*j+1]*x[2*j+1]
					}
					return groupOf(frame, size) * f.length, powers
				}
				s.checkSums(t, f, p, definition{isMax: isMax, tolerance: 2*p.Precision.Epsilon() + sumTolerance, term: term})
			}
		}
	}
}

// overlapAdd puts frames together at the hop that they were cut with, and at another.
func (s *suite) overlapAdd(t *testing.T) {
	const scale = -1.7
	r := seeded(45)
	for i := range 40 {
		f := randomSignals(r, i%2 == 0)
		p, frameRef := f.program("same hop", "other hop")
		var definitions []definition
		for output, hop := range []int{f.hop, pick(r, []int{1, 1 + r.IntN(f.length)})} {
			p.Steps = append(p.Steps, device.OverlapAdd{Output: output, Src: frameRef, Scale: scale, Rescale: device.ByScaleOf(0), Hop: hop})
			definitions = append(definitions, definition{tolerance: sumTolerance, term: func(array, frame int) (int, []float64) {
				return frame * hop * f.parts(), f.reals(array, frame, scale)
			}})
		}
		s.checkSums(t, f, p, definitions...)
	}
}
