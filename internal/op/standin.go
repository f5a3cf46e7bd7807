package op

import "github.com/fftq/fftq/internal/sample"

const standInLength = 1 << 28

// StandInInput returns the form of an input that every sound job of the operation
// accepts: it has many channels, three axes, and very long arrays. A job that is
// refused with it, and with each array's param.Spec.StandIn, is wrong whatever its files hold.
func (o *Operation) StandInInput() sample.Array {
	input := sample.Array{DType: sample.Complex64, Shape: []int{1 << 24, 2, standInLength}}
	if o.RealInput {
		input.DType = sample.Float32
	}
	return input
}
