package op

import "math"

// With scaling amplitude, a tone shows as its peak amplitude. Frames are averaged as
// powers, with scaling spectrum, and the amplitude is then taken of that average.

const amplitude = "amplitude"

// setPowerOrAmplitude declares the output of psd and spectrogram, which has so many bins. The frames must be set.
func (t *Task) setPowerOrAmplitude(bins int) error {
	if scaling.Of(t.Params) != amplitude {
		t.setPower("Power spectral density")
		return t.keepValue(powerValue, "use stft")
	}
	t.Quantity = Quantity{Name: "Amplitude"}
	isReal, points := !t.Input.DType.IsComplex(), t.N[0]
	t.finish = &finishing{terms: bins, rows: 1, apply: func(powers, amplitudes []float64) {
		for i, power := range powers {
			// A real tone's power is half its amplitude squared, except at DC and at half the rate.
			if bin := i % bins; isReal && bin > 0 && 2*bin < points {
				power *= 2
			}
			amplitudes[i] = math.Sqrt(power)
		}
	}}
	return t.keepValue(magnitudeValue, "leave out value, or scaling amplitude")
}
