package op

import (
	"math"
	"math/cmplx"
)

// A job has one Position for all its arrays. Where they follow one another in a recording,
// the producer rotates each output to the phase that the tuning has at that array's start.

// ShowsTunedPhase reports whether the output depends on Position. A magnitude or a power does not.
func (t *Task) ShowsTunedPhase() bool {
	return tune.In(t.Params) && (t.OutType.IsComplex() || value.Of(t.Params) == phaseValue)
}

// Retune rotates some of an array's output, as if the job's Position had been later by `samples`.
// The task must show its tuned phase, and seek no peaks.
func (t *Task) Retune(output []byte, samples int) {
	rotation := oscillatorAt(t.tuning(), samples)
	if rotation == 1 {
		return
	}
	precision := t.OutType.Precision()
	count := len(output) / t.OutType.Size()
	if t.OutType.IsComplex() {
		for i := range count {
			rotated := rotation * complex(precision.Number(output, 2*i), precision.Number(output, 2*i+1))
			precision.SetNumber(output, 2*i, real(rotated))
			precision.SetNumber(output, 2*i+1, imag(rotated))
		}
		return
	}
	angle := cmplx.Phase(rotation)
	for i := range count {
		phase := precision.Number(output, i) + angle
		precision.SetNumber(output, i, math.Remainder(phase, 2*math.Pi))
	}
}
