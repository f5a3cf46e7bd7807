package verify

import (
	"math"
	"math/cmplx"
	"sync"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/program"
)

// decibelError checks a stored row of decibels. logScale is the binary logarithm of what the values were multiplied by first.
func decibelError[T device.Float](c *storeCheck, stored []T, before *device.ChecksumSums, logScale, floor float64) float64 {
	weights := program.Doubles(c.Weights)
	perDecibel := math.Log2(10) / c.step.Decibels
	lowest := T(c.step.Floor)

	var total weightedSum
	var atFloor float64 // a bound on the weights of the values at the floor
	var largest float64 // of the other levels, whatever their signs
	var buffer [block]float64
	for first := 0; first < len(stored); first += block {
		levels := stored[first:min(first+block, len(stored))]
		values := buffer[:len(levels)]
		for i, level := range levels {
			values[i] = float64(level)*perDecibel - logScale
			if level == lowest {
				weight := weights[2*(first+i):]
				atFloor += math.Abs(weight[0]) + math.Abs(weight[1])
				values[i] = math.Inf(-1)
			} else if size := math.Abs(float64(level)); size > largest {
				largest = size
			}
		}
		exp2InPlace(values)
		total.add(dotReal(values, weights[2*first:]))
	}

	difference := cmplx.Abs(total.sum - before.Sum)
	if atFloor > 0 {
		if c.Signed { // nothing is known of a value that was negative
			return 0
		}
		// A value at the floor was anything up to the floor's.
		difference = max(0, difference-atFloor*math.Exp2(float64(lowest)*perDecibel-logScale))
	}
	// Rounding a logarithm changes the value by a fraction that grows with that logarithm.
	magnified := c.sizeOf(before) * (1 + math.Ln2*(largest*perDecibel+math.Abs(logScale)))
	return difference / max(magnified, floor)
}

// An octave, from 1 to 2, is divided into steps of equal ratio.
const (
	stepBits       = 8
	stepsPerOctave = 1 << stepBits
)

var octaveSteps = sync.OnceValue(func() *[stepsPerOctave]float64 {
	var steps [stepsPerOctave]float64
	for i := range steps {
		steps[i] = math.Exp2(float64(i) / stepsPerOctave)
	}
	return &steps
})

// exp2InPlace replaces each x by 2^x. With math.Exp2, checking a row of decibels would take far longer than computing it.
func exp2InPlace(values []float64) {
	const reach = 1000 // in octaves; beyond it, the result may be no normal number
	steps := octaveSteps()
	for i, x := range values {
		if !(math.Abs(x) < reach) {
			values[i] = math.Exp2(x)
			continue
		}
		// Converting a positive number rounds it down.
		step := int((x+reach)*stepsPerOctave+0.5) - reach*stepsPerOctave
		r := (x - float64(step)/stepsPerOctave) * math.Ln2
		// r is so small that these terms of e^r − 1 give every digit.
		rest := r + r*r*(1.0/2+r*(1.0/6+r*(1.0/24)))
		// Adding to a double's exponent multiplies it by whole octaves.
		nearest := math.Float64frombits(math.Float64bits(steps[step&(stepsPerOctave-1)]) + uint64(step>>stepBits)<<52)
		values[i] = nearest + nearest*rest
	}
}
