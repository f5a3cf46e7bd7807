package devicetest

import (
	"slices"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/schema"
)

// breaking changes the steps of one type.
func breaking[S device.Step](s *suite, change func(*S)) fault {
	return s.rewriting(func(step device.Step) device.Step {
		found, ok := step.(S)
		if !ok {
			return step
		}
		change(&found)
		return found
	})
}

func reverseMatrix(step *device.MatMul) {
	words := slices.Clone(device.View[uint32](step.Matrix.Data))
	slices.Reverse(words)
	step.Matrix = &device.Constant{Data: device.Bytes(words)}
}

// flippingOneBit damages the output of each launch that begins in the first array of a packed input.
func (s *suite) flippingOneBit(input *schema.Array) fault {
	arrayBytes := len(input.Data) / input.Shape[0]
	return func(l *device.Launch) (time.Duration, error) {
		took, err := s.device.Run(l)
		in := l.Inputs[0]
		if schema.DType(in.DType) == input.DType && len(input.Data)-len(in.Data) < arrayBytes {
			l.Outputs[0][0] ^= 1
		}
		return took, err
	}
}

// overTolerance returns the statuses of a job in which just these arrays fail their checks.
func overTolerance(arrays ...int) statuses {
	bad := statuses{}
	for _, array := range arrays {
		bad[array] = schema.OverTolerance
	}
	return bad
}

func (s *suite) operationChecksCanFail(t *testing.T) {
	const length = 512
	r := seeded(24)
	// The second array is silent, and so comes out right from wrong arithmetic.
	samples := slices.Concat(noise(r, length), make([]complex128, length), noise(r, length))
	input := arrayOf(schema.Complex64, []int{3, length}, samples...)
	loud := overTolerance(0, 2)
	wrongSign := s.rewriting(flipSign)
	wrongMatrix := breaking(s, reverseMatrix)

	for _, op := range append([]schema.Op{schema.FFT}, operations...) {
		job := operationOn(r, op, &input)
		job.Params.Center = false
		if op == schema.FFT {
			job.Params.Value = "magnitude"
		}
		check := func(name string, f fault, bad statuses) {
			t.Run(string(op)+"/"+name, func(t *testing.T) { s.checkOperation(t, s.faulty(f), job, bad) })
		}
		check("does nothing", doNothing, overTolerance(0, 1, 2))
		check("damages one bit", s.flippingOneBit(&input), overTolerance(0))
		switch op {
		case schema.Matmul:
			check("wrong matrix", wrongMatrix, loud)
		case schema.Convolve, schema.Correlate:
			job.Params.Kernel = noiseArray(r, schema.Float32, 30)
			check("flips the sign", wrongSign, loud)
			check("off by one", breaking(s, func(p *device.Pick) { p.First-- }), loud)
		case schema.PSD:
			check("does not square", breaking(s, func(p *device.Pick) { p.Value = device.Magnitude }), loud)
			fallthrough
		default:
			check("flips the sign", wrongSign, loud)
			sizes, _ := job.Sizes() // it has run
			job.Params.Filters = noiseArray(r, schema.Float32, 5, sizes.Out[len(sizes.Out)-1])
			check("wrong filters", wrongMatrix, loud)
		}
	}
}
