package op

import (
	"math"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/frames"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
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

	noverlap = param.New[int](param.Spec{
		Key: "noverlap", Kind: param.Integer,
		Group: spectraGroup, Placeholder: "N", Help: "Samples that frames share",
	}, nil)
	nfft = param.New[int](param.Spec{
		Key: "nfft", Kind: param.Count,
		Group: spectraGroup, Placeholder: "N", Help: "Pad each frame with zeros to this length",
	}, nil)
	scaling = param.New[string](param.Spec{
		Key: "scaling", Kind: param.Choice, Choices: []string{density, "spectrum", amplitude},
		Group: spectraGroup, Placeholder: "NAME", Help: "A power per hertz, a power per bin, or a tone's peak amplitude",
	}, nil)
)

const defaultFrameLength = 256

// trends maps the choices of Detrend to a device's. An operation that does not take it has "".
var trends = map[string]device.Trend{"constant": device.Mean, "linear": device.Line, NoDetrend: device.NoTrend, "": device.NoTrend}

// framing is how one operation cuts frames.
type framing struct {
	overlapDivisor int  // the default overlap is the frame's length divided by this
	shrink         bool // a signal shorter than a frame is one frame of its own length, as in SciPy
	center         bool // half a frame is reflected at each end
}

// fillFrameLengths fills in and checks noverlap and nfft. It returns nfft.
func (t *Task) fillFrameLengths(overlapDivisor int) (points int, err error) {
	p := t.Params
	length := FrameLength.Of(p)
	overlap := noverlap.Fill(p, length/overlapDivisor)
	points = nfft.Fill(p, length)
	switch {
	case points > maxLength:
		return 0, tooLarge("frames of %d points overflow a 64-bit size", points)
	case overlap >= length:
		return 0, badJob("noverlap is %d; it must be below nperseg, which is %d for %d samples", overlap, length, t.In[0])
	case points < length:
		return 0, badJob("nfft is %d; it must be at least nperseg, which is %d", points, length)
	}
	return points, nil
}

// setFrames sets the task's N and Grid, and returns the number of bins in a frame's spectrum.
func (t *Task) setFrames(f framing) (bins int, err error) {
	p, samples := t.Params, t.In[0]
	SampleRate.Fill(p, 1)
	if f.shrink && !WindowValues.In(p) {
		FrameLength.Set(p, min(FrameLength.Of(p), samples))
	}
	if err := t.checkWindow(); err != nil {
		return 0, err
	}
	points, err := t.fillFrameLengths(f.overlapDivisor)
	if err != nil {
		return 0, err
	}
	length := FrameLength.Of(p)
	hop := length - noverlap.Of(p)
	reach := 0 // how far frames go beyond each end
	if f.center {
		reach = length / 2
	}
	if reach >= samples || samples+2*reach < length {
		return 0, badJob("%d samples are too few for frames of %d; give a smaller nperseg, or a shorter window", samples, length)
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
	if scaling.Of(t.Params) == density && !filters.In(t.Params) && !Bands.In(t.Params) {
		t.Quantity.Name = densityName
		t.Quantity.PerHertz = true
	}
}

// binAxes is the Axes of an operation that gives [bins].
func binAxes(t *Task, rate float64) []Axis {
	return spectrumAxes(t.N, rate, t.Input.DType.IsComplex())
}

// frameAndBinAxes is the Axes of an operation that gives [frames, bins]. A frame's
// time is that of its middle, and the time of a group of frames is the mean of theirs.
func frameAndBinAxes(t *Task, rate float64) []Axis {
	g := t.Grid
	group := min(max(1, t.Group), g.Count)
	times := sampleTimes(divideUp(g.Count, group), rate)
	times.step = float64(g.Hop * group)
	times.origin = float64(g.Start) + float64(g.Length)/2
	if g.Reflect { // the middle of a centred frame of odd length is a sample
		times.origin = float64(g.Start + g.Length/2)
	}
	times.origin += float64(g.Hop*(group-1)) / 2
	missing := times.Len*group - g.Count // from the last group
	times.lastShort = float64(missing) / 2 / float64(group)
	return append([]Axis{times}, binAxes(t, rate)...)
}

// framesWork is the work of transforming every frame of one input.
func framesWork(t *Task) float64 { return float64(t.Grid.Count) * transformWork(t) }

// frameSpectrum is the spectrum of each frame of an input.
type frameSpectrum struct {
	program.Value
	frameIndex int // of the windowed frame's program.Measurement, if the job asks for checksums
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
	y.frameIndex, _ = b.CheckFrames(x.Ref, y.Ref, weights, 0)
	return y, nil
}

// addScaledSpectrum is addSpectrum for a spectrum whose square is a power, as scaling defines it.
func addScaledSpectrum(t *Task, b *program.Builder, input string) (frameSpectrum, error) {
	p, w := t.Params, windowOf(t, b.Constants)
	divisor := math.Abs(w.sum)
	if scaling.Of(p) == density {
		divisor = math.Sqrt(SampleRate.Of(p) * w.energy)
	}
	// A density needs only the window's energy. A window that is given as values may well add up to zero.
	needsSum := scaling.Of(p) != density || !WindowValues.In(p)
	if !(divisor > 0) || needsSum && !(math.Abs(w.sum) > 1e-9) {
		return frameSpectrum{}, badJob("the window %s of %d samples adds up to zero; give a larger nperseg", t.windowText(), t.Grid.Length)
	}
	y, err := addSpectrum(t, b, input)
	y.Scale /= divisor
	if !t.Input.DType.IsComplex() {
		y.HalfOf = t.N[0]
	}
	return y, err
}
