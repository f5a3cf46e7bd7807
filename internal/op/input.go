package op

import (
	"cmp"
	"math"

	"github.com/fftq/fftq/internal/op/param"
)

// These parameters say what the input's samples stand for, so every operation takes them.
var (
	// SampleRate is in Hz. Its flag, and that of CenterFrequency, is among those for inputs.
	SampleRate = param.New(param.Spec{Key: "fs", Kind: param.Number}, between("fs", "a rate", 1e-100, 1e100))
	// CenterFrequency is the frequency that zero stands for. Parameters in hertz are measured on that scale.
	CenterFrequency = param.New(param.Spec{Key: "fc", Kind: param.Number}, between("fc", "a frequency", -1e100, 1e100))

	gain = param.New(param.Spec{
		Key: "gain", Kind: param.Number,
		Group: "Input", Placeholder: "G", Help: "Multiply the samples by this, such as a sensor's units per volt",
	}, between("gain", "a factor", 1e-30, 1e30))
)

var inputParams = []param.Use{SampleRate.Optional(), CenterFrequency.Optional(), gain.Optional()}

// between returns the check of a number that has a range. It refuses NaN too.
func between(key, what string, least, most float64) func(float64) error {
	return func(value float64) error {
		if math.IsNaN(value) || value < least || value > most {
			return badJob("%s is %v; use %s from %.4g to %.4g", key, value, what, least, most)
		}
		return nil
	}
}

// rate returns the job's sample rate, which is 1 by default.
func (t *Task) rate() float64 { return cmp.Or(SampleRate.Of(t.Params), 1) }

// UsesCenter reports whether a job with this parameter needs CenterFrequency. Other jobs leave it out, so that older workers take them.
func UsesCenter(key string) bool { return key == band.Key || key == Bands.Key || key == tune.Key }
