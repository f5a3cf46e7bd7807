package op

import (
	"math"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/frames"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/op/window"
	"github.com/fftq/fftq/internal/sample"
)

// This file has what the operations on windowed frames have in common.

const spectraGroup = "Spectra"

// NoDetrend is the choice of Detrend that leaves frames as they are.
const NoDetrend = "none"

const density = "density"

var (
	// FrameLength is SciPy's nperseg.
	FrameLength = param.New[int](param.Spec{
		Key: "nperseg", Kind: param.Count,
		Group: spectraGroup, Placeholder: "N", Help: "Samples in a frame",
	}, nil)
	// Detrend is what is taken away from each frame.
	Detrend = param.New[string](param.Spec{
		Key: "detrend", Kind: param.Choice, Choices: []string{"constant", "linear", NoDetrend}, IfFalse: NoDetrend,
		Group: spectraGroup, Placeholder: "NAME", Help: "What to take from each frame (I/Q recordings: nothing unless asked)",
	}, nil)

	windowName = param.New(param.Spec{
		Key: "window", Kind: param.WindowName,
		Group: spectraGroup, Placeholder: "NAME", Help: window.Names() + "; add " + window.SymmetricSuffix + " for MATLAB's",
	}, window.Window.Check)
	noverlap = param.New[int](param.Spec{
		Key: "noverlap", Kind: param.Integer,
		Group: spectraGroup, Placeholder: "N", Help: "Samples that frames share",
	}, nil)
	nfft = param.New[int](param.Spec{
		Key: "nfft", Kind: param.Count,
		Group: spectraGroup, Placeholder: "N", Help: "Pad each frame with zeros to this length",
	}, nil)
	scaling = param.New[string](param.Spec{
		Key: "scaling", Kind: param.Choice, Choices: []string{density, "spectrum"},
		Group: spectraGroup, Placeholder: "NAME", Help: "Whether a power is per hertz or per bin",
	}, nil)
)

const defaultFrameLength = 256

var hann = window.Window{Name: "hann"}

// trends maps the choices of Detrend to a device's. An operation that does not take it has "".
var trends = map[string]device.Trend{"constant": device.Mean, "linear": device.Line, NoDetrend: device.NoTrend, "": device.NoTrend}

// framing is how one operation cuts frames.
type framing struct {
	overlapDivisor int  // the default overlap is the frame's length divided by this
	shrink         bool // a signal shorter than a frame is one frame of its own length, as in SciPy
	center         bool // half a frame is reflected at each end
}

// setFrames sets the task's N and Grid, and returns the number of bins in a frame's spectrum.
func (t *Task) setFrames(f framing) (bins int, err error) {
	p, samples := t.Params, t.In[0]
	SampleRate.Fill(p, 1)
	if f.shrink {
		FrameLength.Set(p, min(FrameLength.Of(p), samples))
	}
	length := FrameLength.Of(p)
	overlap := noverlap.Fill(p, length/f.overlapDivisor)
	points := nfft.Fill(p, length)
	hop := length - overlap
	reach := 0 // how far frames go beyond each end
	if f.center {
		reach = length / 2
	}
	switch {
	case points > maxLength:
		return 0, tooLarge("frames of %d points overflow a 64-bit size", points)
	case hop < 1:
		return 0, badJob("noverlap is %d; it must be below nperseg, which is %d for %d samples", overlap, length, samples)
	case points < length:
		return 0, badJob("nfft is %d; it must be at least nperseg, which is %d", points, length)
	case reach >= samples || samples+2*reach < length:
		return 0, badJob("%d samples are too few for frames of %d; give a smaller nperseg", samples, length)
	}

	whole := frames.Grid{
		Start: -reach, Hop: hop, Length: length, Count: (samples+2*reach-length)/hop + 1,
		Samples: samples, Reflect: f.center,
	}
	if err := t.setGrid(whole, -reach, samples+reach-length); err != nil {
		return 0, err
	}
	t.N = []int{points}
	t.PaddedBytes = sample.Product(t.Precision.Real().Size(), points)
	if t.Input.DType.IsComplex() {
		return points, nil
	}
	return points/2 + 1, nil
}

// setPower declares that the output is a power or a product of spectra. densityName is what it is called per hertz.
func (t *Task) setPower(densityName string) {
	t.Quantity = Quantity{IsPower: true}
	if scaling.Of(t.Params) == density && !filters.In(t.Params) {
		t.Quantity.Name = densityName
		t.Quantity.PerHertz = true
	}
}

// keepPower refuses every value but the power.
func (t *Task) keepPower() error {
	if v := value.Fill(t.Params, powerValue); v != powerValue {
		return badJob("%s gives a power, so value cannot be %s; use stft", t.Op.Name, param.Quote(v))
	}
	t.setPower("Power spectral density")
	return nil
}

// binAxes is the Axes of an operation that gives [bins].
func binAxes(t *Task, rate float64) []Axis {
	return spectrumAxes(t.N, rate, t.Input.DType.IsComplex())
}

// frameAndBinAxes is the Axes of an operation that gives [frames, bins]. A frame's time is that of its middle.
func frameAndBinAxes(t *Task, rate float64) []Axis {
	g := t.Grid
	times := sampleTimes(g.Count, rate)
	times.step = float64(g.Hop)
	times.origin = float64(g.Start) + float64(g.Length)/2
	if g.Reflect { // the middle of a centred frame of odd length is a sample
		times.origin = float64(g.Start + g.Length/2)
	}
	return append([]Axis{times}, binAxes(t, rate)...)
}

// framesWork is the work of transforming every frame of one input.
func framesWork(t *Task) float64 { return float64(t.Grid.Count) * transformWork(t) }

// windowValues is a window of some length, with the sums that scale a spectrum.
type windowValues struct {
	constant    *device.Constant
	sum, energy float64
}

func windowOf(t *Task, constants *program.Constants) windowValues {
	type key struct {
		window window.Window
		length int
	}
	k := key{windowName.Of(t.Params), t.Grid.Length}
	w, _ := program.Remember(constants, k, func() (windowValues, int, error) { // it never fails
		values := k.window.Values(k.length)
		var sum, energy sample.KahanSum
		for _, v := range values {
			sum.Add(v)
			energy.Add(v * v)
		}
		return windowValues{device.ConstantOf(values), sum.Sum, energy.Sum}, 8 * k.length, nil
	})
	return w
}

// frameSpectrum is the spectrum of each frame of an input.
type frameSpectrum struct {
	program.Value
	checksum int // the index of its checksum, if the job asks for checksums
}

// addSpectrum cuts an input into frames, and transforms them with all checks.
func addSpectrum(t *Task, b *program.Builder, input string) (frameSpectrum, error) {
	transform := program.Transform{N: device.ShapeOf(t.N...), Real: !t.Input.DType.IsComplex()}
	in, _ := transform.Buffers()
	x := b.Frame(input, in, trends[Detrend.Of(t.Params)], windowOf(t, b.Constants).constant)
	y := frameSpectrum{Value: b.Transform(transform, x)}
	if !t.Checksum {
		return y, nil
	}
	weights, err := b.Constants.Weights(transform)
	if err != nil {
		return y, err
	}
	y.checksum = b.AddChecksum(device.Checksum{In: x.Ref, InWeights: weights.In, Out: y.Ref, OutWeights: weights.Out}, program.Checksum{})
	return y, nil
}

// addScaledSpectrum is addSpectrum for a spectrum whose square is a power, as scaling defines it.
func addScaledSpectrum(t *Task, b *program.Builder, input string) (frameSpectrum, error) {
	p, w := t.Params, windowOf(t, b.Constants)
	if !(math.Abs(w.sum) > 1e-9) {
		return frameSpectrum{}, badJob("the window %s of %d samples adds up to zero; give a larger nperseg", windowName.Of(p), t.Grid.Length)
	}
	y, err := addSpectrum(t, b, input)
	y.Scale = 1 / math.Abs(w.sum)
	if scaling.Of(p) == density {
		y.Scale = 1 / math.Sqrt(SampleRate.Of(p)*w.energy)
	}
	if !t.Input.DType.IsComplex() {
		y.HalfOf = t.N[0]
	}
	return y, err
}
