package op

import (
	"encoding/binary"
	"math"
	"math/cmplx"

	"github.com/fftq/fftq/internal/sample"
)

// A job has one Position for all its arrays. Where they follow one another in a recording,
// the producer turns each output to the phase that the tuning has at that array's start.

// ShowsTunedPhase reports whether the output depends on Position. A magnitude or a power does not.
func (t *Task) ShowsTunedPhase() bool {
	return tune.In(t.Params) && (t.OutType.IsComplex() || value.Of(t.Params) == phaseValue)
}

// Retune changes some of an array's output to what it would be with a Position that is so many samples later.
// The task must show its tuned phase, and seek no peaks.
func (t *Task) Retune(output []byte, samples int) {
	turn := oscillatorAt(t.tuning(), samples)
	if turn == 1 {
		return
	}
	numbers := packedNumbers{bytes: output, isSingle: t.OutType.Precision() == sample.Single}
	count := len(output) / t.OutType.Size()
	if t.OutType.IsComplex() {
		for i := range count {
			turned := turn * complex(numbers.at(2*i), numbers.at(2*i+1))
			numbers.set(2*i, real(turned))
			numbers.set(2*i+1, imag(turned))
		}
		return
	}
	angle := cmplx.Phase(turn)
	for i := range count {
		numbers.set(i, math.Remainder(numbers.at(i)+angle, 2*math.Pi))
	}
}

// packedNumbers are floats in a message, where they may not be aligned.
type packedNumbers struct {
	bytes    []byte
	isSingle bool
}

func (p packedNumbers) at(i int) float64 {
	if p.isSingle {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(p.bytes[4*i:])))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(p.bytes[8*i:]))
}

func (p packedNumbers) set(i int, number float64) {
	if p.isSingle {
		binary.LittleEndian.PutUint32(p.bytes[4*i:], math.Float32bits(float32(number)))
		return
	}
	binary.LittleEndian.PutUint64(p.bytes[8*i:], math.Float64bits(number))
}
