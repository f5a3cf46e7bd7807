package op

import (
	"math"
	"math/cmplx"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/frames"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/op/window"
	"github.com/fftq/fftq/internal/sample"
)

// resample equals scipy.signal.resample_poly, after moving the frequency tune to zero.
// In the task's Grid, each frame is the samples that give up outputs, and frames are down apart.
var resample = Operation{
	Name: "resample",
	Params: []param.Use{
		NewRate.Optional(), up.Derived("1"), down.Derived("1"), tune.Optional(),
		WindowName.Default(window.Window{Name: "kaiser", Symmetric: true, Parameter: 5}),
		WindowValues.Optional(),
		Span.Optional(), Position.Optional(),
	},
	After:   stepsOnSamples,
	Shape:   resampleShape,
	Axes:    resampleAxes,
	Work:    func(t *Task) float64 { return float64(t.Out[0]) * float64(polyphaseOf(t).taps) },
	Merge:   always(Concatenate),
	Program: resampleProgram,
}

const resamplingGroup = "Resampling"

var (
	// NewRate is another way to write up and down.
	NewRate = param.New(param.Spec{
		Key: "rate", Kind: param.Hertz,
		Group: resamplingGroup, Placeholder: "HZ", Help: "The new sample rate",
	}, between("rate", "a rate", 1e-100, 1e100))
	up = param.New[int](param.Spec{
		Key: "up", Kind: param.Count,
		Group: resamplingGroup, Placeholder: "N", Help: "In place of --rate: multiply the rate by this",
	}, nil)
	down = param.New[int](param.Spec{
		Key: "down", Kind: param.Count,
		Group: resamplingGroup, Placeholder: "N", Help: "In place of --rate: divide the rate by this",
	}, nil)
	tune = param.New(param.Spec{
		Key: "tune", Kind: param.Hertz,
		Group: resamplingGroup, Placeholder: "HZ", Help: "Move this frequency to zero first",
	}, between("tune", "a frequency", -1e100, 1e100))

	// Position is the number that a piece's first sample has in its whole signal. It sets the phase of the tuning.
	Position = param.New[int](param.Spec{Key: "position", Kind: param.Integer}, func(position int) error {
		if position > maxPosition {
			return badJob("position is %d; at most %d is allowed", position, maxPosition)
		}
		return nil
	})
)

// maxPosition keeps the number of every sample exact as a double.
const maxPosition = 1 << 52

// NeedsPosition reports whether the job of a piece must have a Position.
func (t *Task) NeedsPosition() bool { return tune.In(t.Params) }

// tuning returns the frequency that is moved to zero, in cycles per sample.
func (t *Task) tuning() float64 {
	return (tune.Of(t.Params) - CenterFrequency.Of(t.Params)) / t.rate()
}

func resampleShape(t *Task) error {
	p, samples := t.Params, t.In[0]
	if err := t.setRatioOfRates(); err != nil {
		return err
	}
	if err := t.checkWindowValues(); err != nil {
		return err
	}
	if tune.In(p) && math.Abs(t.tuning()) > 0.5 {
		center := CenterFrequency.Of(p)
		return badJob("tune is %.12g, and the input has only %.12g to %.12g Hz; give its centre frequency as fc", tune.Of(p), center-t.rate()/2, center+t.rate()/2)
	}
	f := polyphaseOf(t)
	if !WindowValues.In(p) {
		if err := f.checkWindow(); err != nil {
			return err
		}
	}
	if sample.Product(samples, f.up) > maxLength {
		return tooLarge("%d samples times %d overflow a 64-bit size", samples, f.up)
	}

	whole := frames.Grid{Start: -f.lead(), Hop: f.down, Length: f.frameLength(), Count: divideUp(samples, f.down), Samples: samples}
	if err := t.setGrid(whole, whole.Start, whole.Start+samples-1); err != nil {
		return err
	}
	// The output ends where the input does.
	left := samples - (t.Grid.Start + f.lead())
	t.Out = []int{min(t.Grid.Count*f.up, divideUp(left*f.up, f.down))}
	t.outPerFrame = f.up
	t.PaddedBytes = sample.Product(t.Precision.Real().Size(), whole.Length)
	t.OutType = t.Precision.DType(t.Input.DType.IsComplex() || tune.In(p))
	if tune.In(p) {
		t.InterimBytes = sample.Product(3*sample.Complex128.Size(), t.Out[0]) // as stored, in double precision, and turned
	}
	t.dropRoundtrip()
	return nil
}

func resampleAxes(t *Task, rate float64) []Axis {
	newRate, _ := t.Tuning(rate, 0)
	times := sampleTimes(t.Out[0], newRate)
	if rate == 0 { // the unit stays one sample of the input
		times.step = float64(down.Of(t.Params))
		times.divisor = float64(up.Of(t.Params))
	}
	return []Axis{times}
}

// resampleBlocks returns the rows of a device. Each has many frames of the task's grid, so that few samples are read twice.
func resampleBlocks(t *Task, f polyphase) frames.Grid {
	const mostOutputs = 1 << 16
	wanted := max(4096, 8*f.taps)
	perBlock := max(1, min(wanted/f.down, mostOutputs/f.up, t.Grid.Count))
	blocks := t.Grid
	blocks.Hop = perBlock * f.down
	blocks.Length += (perBlock - 1) * f.down
	blocks.Count = divideUp(t.Grid.Count, perBlock)
	return blocks
}

func resampleProgram(t *Task, b *program.Builder) (program.Value, error) {
	f := polyphaseOf(t)
	blocks := resampleBlocks(t, f)
	outputs := blocks.Hop / f.down * f.up
	c, err := f.constants(t, b.Constants, blocks.Length, outputs)
	if err != nil {
		return program.Value{}, err
	}

	block := device.Buffer{Shape: device.ShapeOf(blocks.Length), Complex: t.ownType.IsComplex()}
	b.Begin(t.Precision, max(f.taps, 16), blocks)
	x := b.Frame(program.Input, block, device.NoTrend, nil)
	tuned := x.Ref
	if c.oscillator != nil {
		tuned = b.NewBuffer(block.Shape, true)
		b.Add(device.Multiply{Dst: tuned, Src: x.Ref, By: c.oscillator})
	}
	y := x
	y.Ref = b.NewBuffer(device.ShapeOf(outputs), block.Complex)
	b.Add(device.Resample{Dst: y.Ref, Src: tuned, Up: f.up, Down: f.down, Offset: f.offset(), Taps: f.taps, Phases: c.factor})
	b.CheckFrames(x.Ref, y.Ref, c.weights, c.gain)
	if c.oscillator == nil {
		return y, nil
	}

	// Every block was tuned as if it began at sample 0. The host turns its few outputs to the phase at its true start.
	b.Store(y, program.Decibels{})
	signal := device.Buffer{Shape: device.ShapeOf(t.ownBins), Complex: true}
	b.Stage().Host = &program.HostStep{Result: signal, Run: func(stored [][]float64, result []float64) {
		for block := range blocks.Count {
			turn := oscillatorAt(t.tuning(), Position.Of(t.Params)+blocks.Start+block*blocks.Hop)
			for i := 2 * block * outputs; i < min(2*(block+1)*outputs, len(result)); i += 2 {
				v := turn * complex(stored[0][i], stored[0][i+1])
				result[i], result[i+1] = real(v), imag(v)
			}
		}
	}}
	return continueSignal(t, b, 16, signal), nil
}

// oscillatorAt returns e^(−2πi·frequency·n). It keeps the digits that rounding the
// product would drop, so that the phase is still exact after hours of samples.
func oscillatorAt(frequency float64, n int) complex128 {
	cycles := float64(frequency * float64(n)) // the conversion forbids a fused multiply-add
	dropped := math.FMA(frequency, float64(n), -cycles)
	return cmplx.Rect(1, -2*math.Pi*(cycles-math.Round(cycles)+dropped))
}
