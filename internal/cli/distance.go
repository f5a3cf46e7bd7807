package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/output/axes"
)

// distance is how far apart peaks must be. At most one of its fields is set.
type distance struct {
	elements       int
	seconds, hertz float64
}

func (d *distance) UnmarshalText(text []byte) error {
	*d = distance{}
	written := string(text)
	if _, err := strconv.ParseFloat(written, 64); err == nil { // it has no unit, so it must be whole
		d.elements, _ = strconv.Atoi(written)
	} else if duration, err := time.ParseDuration(written); err == nil {
		d.seconds = duration.Seconds()
	} else {
		d.hertz, _ = param.ParseHertz(written)
	}
	if d.elements < 1 && !isPositive(d.seconds) && !isPositive(d.hertz) {
		return fmt.Errorf("%q is not a count like 20, a time like 1ms, or a frequency like 50Hz", text)
	}
	return nil
}

// along returns the distance in elements of an axis. It rounds up, as scipy.signal.find_peaks does. rate is the input's, or 0.
func (d distance) along(axis *op.Axis, rate float64) (int, error) {
	isTime := axis.Kind == op.Time || axis.Kind == op.Lag
	isFrequency := axis.Kind == op.Frequency && axis.Listed == nil
	var elements float64
	switch {
	case d.seconds == 0 && d.hertz == 0:
		return d.elements, nil
	case !isTime && !isFrequency:
		return 0, errors.New("this output is not evenly spaced in time or frequency, so give --distance as a count")
	case isTime && d.hertz != 0:
		return 0, errors.New("these peaks lie along time, so give --distance as a time like 1ms, or as a count")
	case isFrequency && d.seconds != 0:
		return 0, errors.New("these peaks lie along frequency, so give --distance as a frequency like 50Hz, or as a count")
	case rate == 0:
		return 0, errors.New("--distance needs the sample rate; give --fs, or a count")
	case isFrequency:
		elements = d.hertz / axis.Step()
	case axis.Unit == "": // it counts in samples
		elements = d.seconds * rate / axis.Step()
	default:
		elements = d.seconds / axis.Step()
	}
	const roundingError = 1e-12 // which must not make 48 into 49
	return int(min(math.Ceil(elements*(1-roundingError)), 1<<53)), nil
}

// fitPeaks sets what a search for peaks needs from the output's axis.
func (f *jobFlags) fitPeaks(b *axes.Batch) error {
	output, err := b.Output(0)
	if err != nil || output.Task.Peaks == nil {
		return err
	}
	params, axis := &b.Job.Params, output.Last()
	// A peak is higher than its neighbours in frequency. But a shift would change which bins --bins means.
	if axis.Kind == op.Frequency && axis.IsWrapped() && params.Bins == nil {
		params.Shift = true
	}
	params.Distance, err = f.Distance.along(axis, b.Rate)
	return err
}
