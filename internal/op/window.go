package op

import (
	"math"
	"slices"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/op/window"
	"github.com/fftq/fftq/internal/sample"
)

// A job gives its window by a name, or as values. One flag takes either.
var (
	// WindowName is one of SciPy's windows.
	WindowName = param.New(param.Spec{
		Key: "window", Kind: param.WindowName,
		Group: spectraGroup, Placeholder: "NAME|FILE",
		Help: "One of SciPy's windows, such as hann, flattop or kaiser,8.6, with " + window.SymmetricSuffix + " for MATLAB's; or a file of its values",
	}, window.Window.Check)
	// WindowValues is a window of one length.
	WindowValues = param.New[*sample.Array](param.Spec{Key: "window_values", Kind: param.Signal}, nil)
)

var hann = window.Window{Name: "hann"}

// givenWindowLength returns the length of WindowValues, which is the default of FrameLength. It is 0 if they are absent or no vector.
func givenWindowLength(p param.Values) int {
	values := WindowValues.Of(p)
	if values == nil || len(values.Shape) == 0 || sample.Product(1, values.Shape...) != slices.Max(values.Shape) {
		return 0
	}
	return slices.Max(values.Shape)
}

// checkWindowValues checks their form, if the job has them. They replace the default window.
func (t *Task) checkWindowValues() error {
	values := WindowValues.Of(t.Params)
	if values == nil {
		return nil
	}
	WindowName.Remove(t.Params)
	if givenWindowLength(t.Params) == 0 || values.DType.IsComplex() {
		return badJob("the window is %v of %s; it must be one row or column of real values", values.Shape, values.DType)
	}
	return nil
}

// checkWindow checks that the window can have the frames' length.
func (t *Task) checkWindow() error {
	p := t.Params
	length := FrameLength.Of(p)
	if err := t.checkWindowValues(); err != nil {
		return err
	}
	if given := givenWindowLength(p); given > 0 {
		if given != length {
			return badJob("nperseg is %d, and the window has %d values; leave nperseg out", length, given)
		}
		return nil
	}
	if err := WindowName.Of(p).CheckLength(length); err != nil {
		return badJob("%v", err)
	}
	return nil
}

// windowText names the window in a message.
func (t *Task) windowText() string {
	if WindowValues.In(t.Params) {
		return "that was given"
	}
	return WindowName.Of(t.Params).String()
}

// frameWindow is a window of some length, with the sums that scale a spectrum.
type frameWindow struct {
	constant    *device.Constant
	sum, energy float64
}

func windowOf(t *Task, constants *program.Constants) frameWindow {
	type key struct {
		window window.Window
		given  program.Fingerprint
		length int
	}
	k := key{window: WindowName.Of(t.Params), length: FrameLength.Of(t.Params)}
	if given := WindowValues.Of(t.Params); given != nil {
		k.given = constants.Fingerprint(given)
	}
	w, _ := program.Remember(constants, k, func() (frameWindow, int, error) { // it never fails
		values := t.Window()
		var sum, energy sample.KahanSum
		for _, v := range values {
			sum.Add(v)
			energy.Add(v * v)
		}
		return frameWindow{device.ConstantOf(values), sum.Sum, energy.Sum}, 8 * k.length, nil
	})
	return w
}

// Window returns the values of a frame's window, in a new slice.
func (t *Task) Window() []float64 {
	if given := WindowValues.Of(t.Params); given != nil {
		return realsOf(given)
	}
	return WindowName.Of(t.Params).Values(FrameLength.Of(t.Params))
}

func realsOf(a *sample.Array) []float64 {
	values := make([]float64, sample.Product(1, a.Shape...))
	for i := range values {
		values[i] = real(a.At(i))
	}
	return values
}

// checkWindowRange refuses given values that would take a frame out of single precision's range.
// Unlike the other checks of a job, it reads the samples, so it belongs to writing the program.
func (t *Task) checkWindowRange() error {
	given := WindowValues.Of(t.Params)
	if given == nil {
		return nil
	}
	var peak float64
	for _, v := range realsOf(given) {
		peak = max(peak, math.Abs(v))
	}
	if !(peak >= 1e-6 && peak <= 1e6) {
		return badJob("the largest value of the window is %v; it must be from 1e-6 to 1e6", peak)
	}
	return nil
}
