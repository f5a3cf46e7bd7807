package op

import (
	"iter"
	"math"
	"slices"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/frames"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// istft is the inverse of stft. It transforms each frame back, multiplies it by the window
// again, adds the frames up where they overlap, and divides by the sum of the squared windows.
//
// The task's Grid counts the input's frames as its samples. Each of its own frames is the run
// of input frames that reach into one hop of the output. So a long input is cut as a convolution is.
var istft = Operation{
	Name:        "istft",
	Params:      stftParams,
	After:       stepsOnSamples,
	ReadsFrames: true,
	Shape:       istftShape,
	Axes:        func(t *Task, rate float64) []Axis { return []Axis{sampleTimes(t.Out[0], rate)} },
	Work:        func(t *Task) float64 { return float64(t.In[0]) * transformWork(t) },
	Merge:       always(Concatenate),
	Program:     istftProgram,
}

// synthesis says where the frames of an istft lie in its output.
type synthesis struct {
	length, hop int
	pad         int // the samples that center has added at each end
	back, ahead int // how many earlier and later frames reach into the hop that has a frame's number
}

func synthesisOf(p param.Values) synthesis {
	s := synthesis{length: FrameLength.Of(p), hop: FrameLength.Of(p) - noverlap.Of(p)}
	if center.Of(p) {
		s.pad = s.length / 2
	}
	s.back = (s.length - 1 - s.pad) / s.hop
	s.ahead = divideUp(s.pad, s.hop)
	return s
}

// start returns where the output of a grid begins in the sum of the job's frames.
func (s synthesis) start(g frames.Grid) int { return s.pad + (g.Start+s.back)*s.hop }

func istftShape(t *Task) error {
	p := t.Params
	count, bins := t.In[0], t.In[1]
	if err := t.checkWindow(); err != nil {
		return err
	}
	points, err := t.fillFrameLengths(2)
	if err != nil {
		return err
	}
	if bins != points && bins != points/2+1 {
		return badJob("the input has %d bins, and frames of %d points have %d or %d; give the nperseg, noverlap, nfft, window and center of its stft",
			bins, points, points/2+1, points)
	}

	s := synthesisOf(p)
	covered := sample.Product(s.hop, count-1)
	if covered > maxLength {
		return tooLarge("%d frames, %d samples apart, overflow a 64-bit size", count, s.hop)
	}
	end := covered + s.length - s.pad
	if end <= s.pad {
		return badJob("one centred frame holds none of its signal; give more frames")
	}
	whole := frames.Grid{Start: -s.back, Hop: 1, Length: s.back + 1 + s.ahead, Count: divideUp(end-s.pad, s.hop), Samples: count}
	if err := t.setGrid(whole, whole.Start, whole.Start+whole.Count-1); err != nil {
		return err
	}

	t.N = []int{points}
	t.PaddedBytes = sample.Product(t.Precision.Real().Size(), points)
	t.outPerFrame = s.hop
	t.Out = []int{min(t.Grid.Count*s.hop, end-s.start(t.Grid))}
	t.OutType = t.Precision.DType(bins != points/2+1)
	t.InterimBytes = sample.Product(2*sample.Complex128.Size(), covered+s.length) // the sums, and the host's result
	t.dropRoundtrip()
	return nil
}

// istftConstants are the factors before and after the inverse transform, and the weights that check them.
type istftConstants struct {
	*linearConstants                  // its factor is for the bins
	window           *device.Constant // complex, and padded to the transform's length
}

// newIstftConstants takes a half spectrum as one with no negative frequencies. The real part
// of its inverse is the real signal. So both kinds of input take the same complex steps.
func newIstftConstants(t *Task, constants *program.Constants, window []float64) (istftConstants, int, error) {
	s, points := synthesisOf(t.Params), t.N[0]
	factor := analyticFactor(points)
	if t.ownType.IsComplex() {
		for bin := range points {
			factor[2*bin] = 1 / float64(points)
		}
	}
	padded := make([]float64, 2*points)
	var peak float64
	for j, w := range window {
		padded[2*j] = w
		peak = max(peak, math.Abs(w))
	}

	out := program.OverlapWeights(program.RandomPhases(s.hop), s.length)
	windowed := slices.Clone(out)
	multiplyComplex(windowed, padded)
	in, err := constants.FFT(windowed, device.ShapeOf(s.length), device.ShapeOf(points), true)
	if err != nil {
		return istftConstants{}, 0, err
	}
	multiplyComplex(in, factor)

	linear, bytes, err := newLinearConstants(factor, t.Precision, 1, in, out, 2*peak/math.Sqrt(float64(points)))
	c := istftConstants{linear, &device.Constant{Data: sample.Encode(padded, t.Precision)}}
	return c, bytes + len(c.window.Data), err
}

func istftProgram(t *Task, b *program.Builder) (program.Value, error) {
	s, window := synthesisOf(t.Params), windowOf(t, b.Constants).constant
	count, bins, points := t.In[0], t.In[1], t.N[0]
	type key struct {
		window            *device.Constant
		hop, bins, points int
		precision         sample.Precision
	}
	c, err := program.Remember(b.Constants, key{window, s.hop, bins, points, t.Precision}, func() (istftConstants, int, error) {
		return newIstftConstants(t, b.Constants, program.Doubles(window))
	})
	if err != nil {
		return program.Value{}, err
	}

	n := device.ShapeOf(points)
	b.Begin(t.Precision, points, frames.Grid{Hop: bins, Length: bins, Count: count, Samples: count * bins})
	x := b.Frame(program.Input, device.Buffer{Shape: n, Complex: true}, device.NoTrend, nil)
	scaled, back, windowed := b.NewBuffer(n, true), b.NewBuffer(n, true), b.NewBuffer(n, true)
	frame := b.NewBuffer(device.ShapeOf(s.length), true)
	b.Add(
		device.Multiply{Dst: scaled, Src: x.Ref, By: c.factor},
		device.Transform{Dst: back, Src: scaled, Inverse: true},
		device.Multiply{Dst: windowed, Src: back, By: c.window},
		device.Pick{Dst: frame, Src: windowed},
	)
	sum := program.Sum{Complex: true}
	if _, index := b.CheckFrames(x.Ref, frame, c.weights, c.gain); t.Checksum {
		sum.Overlap = &program.OverlapSum{Index: index, Weights: program.Doubles(c.weights.Out)[:2*s.hop]}
	}
	b.Add(device.OverlapAdd{Output: b.NewSum(sum), Src: frame, Scale: x.Scale, Rescale: x.Rescale, Hop: s.hop})

	output := device.Buffer{Shape: device.ShapeOf(t.ownBins), Complex: t.ownType.IsComplex()}
	b.Stage().Host = &program.HostStep{Result: output, Run: func(sums [][]float64, result []float64) {
		parts := realsIn(output.Complex)
		added := sums[0][2*s.start(t.Grid):]
		for i, factor := range t.inverseWindowSums(program.Doubles(window)) {
			for part := range parts {
				result[parts*i+part] = factor * added[2*i+part]
			}
		}
	}}
	return continueSignal(t, b, points, output), nil
}

// inverseWindowSums yields, for each sample of an istft's output, the reciprocal of the squared windows' sum there.
// That is 0 where the sum is under 10⁻¹⁰ of the window's largest square, since dividing would give mostly rounding noise.
func (t *Task) inverseWindowSums(window []float64) iter.Seq2[int, float64] {
	s, count := synthesisOf(t.Params), t.In[0]
	var least float64
	for _, w := range window {
		least = max(least, 1e-10*w*w)
	}
	at := func(position int) float64 {
		var sum float64
		for frame := min(position/s.hop, count-1); frame >= 0 && position-frame*s.hop < s.length; frame-- {
			w := window[position-frame*s.hop]
			sum += w * w
		}
		if sum <= least {
			return 0
		}
		return 1 / sum
	}

	return func(yield func(int, float64) bool) {
		// Away from the ends, each hop has the same sums as the one before.
		lastHop := make([]float64, s.hop)
		for i := range t.ownBins {
			position := s.start(t.Grid) + i
			if repeats := i >= s.hop && position >= s.length+s.hop && position < count*s.hop; !repeats {
				lastHop[i%s.hop] = at(position)
			}
			if !yield(i, lastHop[i%s.hop]) {
				return
			}
		}
	}
}

// UncoveredSamples returns how many samples of an istft's output are 0 because no window reaches them. It is 0 for another operation.
func (t *Task) UncoveredSamples() int {
	if !t.Op.ReadsFrames {
		return 0
	}
	// One more frame in the middle only repeats a hop, so two short inputs are enough to count by.
	s, window := synthesisOf(t.Params), t.Window()
	uncovered := func(count int) (samples int) {
		short := *t
		short.In = []int{count, t.In[1]}
		short.ownBins = (count-1)*s.hop + s.length - 2*s.pad
		for _, factor := range short.inverseWindowSums(window) {
			if factor == 0 {
				samples++
			}
		}
		return samples
	}
	enough := min(t.In[0], 2*(s.back+s.ahead+2))
	atEnough := uncovered(enough)
	return atEnough + (t.In[0]-enough)*(uncovered(enough+1)-atEnough)
}
