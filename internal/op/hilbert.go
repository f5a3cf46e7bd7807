package op

import (
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/frames"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// hilbert equals scipy.signal.hilbert: the analytic signal, which has the input as its real part and no negative frequencies.
var hilbert = Operation{
	Name:      "hilbert",
	After:     stepsOnSamples,
	RealInput: true,
	Shape:     hilbertShape,
	Axes:      signalAxes,
	Work:      func(t *Task) float64 { return 2 * transformWork(t) },
	Merge:     always(Uncut),
	Program:   hilbertProgram,
}

func hilbertShape(t *Task) error {
	t.dropRoundtrip()
	return complexShape(t)
}

// analyticFactor returns the complex numbers that make a spectrum of so many points one-sided,
// and that scale its inverse transform. They double each bin whose negative twin they remove.
func analyticFactor(points int) []float64 {
	factor := make([]float64, 2*points)
	for bin := 0; 2*bin <= points; bin++ {
		factor[2*bin] = 2 / float64(points)
		if bin == 0 || 2*bin == points {
			factor[2*bin] /= 2
		}
	}
	return factor
}

func hilbertProgram(t *Task, b *program.Builder) (program.Value, error) {
	type key struct {
		points    int
		precision sample.Precision
	}
	n := device.ShapeOf(t.N...)
	c, err := program.Remember(b.Constants, key{t.N[0], t.Precision}, func() (*linearConstants, int, error) {
		const gain = 2
		factor, out := analyticFactor(t.N[0]), program.RandomPhases(t.N[0])
		in, err := circularWeights(b.Constants, factor, out, n, n)
		if err != nil {
			return nil, 0, err
		}
		return newLinearConstants(factor, t.Precision, 1, in, out, gain)
	})
	if err != nil {
		return program.Value{}, err
	}

	b.Begin(t.Precision, t.N[0], frames.Grid{})
	v := b.Load(program.Input, device.Buffer{Shape: n, Complex: true}, 0)
	v.Ref = addCircularFilter(b, v.Ref, c.factor)
	c.checkWhole(b, n, v.Ref)
	return v, nil
}
