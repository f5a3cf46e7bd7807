package op_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/schema"
)

func sizesOf(t *testing.T, job *schema.Job) schema.Sizes {
	t.Helper()
	sizes, err := job.Sizes()
	if err != nil {
		t.Fatal(err)
	}
	return sizes
}

func TestAxes(t *testing.T) {
	const rate, centre = 8.0, 433e6
	iq := formOf(schema.Complex64, 40)
	for name, c := range map[string]struct {
		job  *schema.Job
		axis int
		want []float64
	}{
		"a band includes its ends": {
			jobOn(schema.PSD, params{NPerSeg: 8, Band: &schema.Band{Low: centre - 2, High: centre + 1}, FC: new(centre)}, iq),
			0, []float64{centre - 2, centre - 1, centre, centre + 1},
		},
		"a band may have no upper end": {
			jobOn(schema.RFFT, params{Band: &schema.Band{Low: 2.5, High: math.Inf(1)}}, reals(8)), 0, []float64{3, 4},
		},
		"bands have their centres": {jobOn(schema.PSD, params{Bands: "0:1,1:4"}), 0, []float64{0.5, 2.5}},
		"a row is at the mean time of its frames, also if it is short": {
			jobOn(schema.Spectrogram, params{NPerSeg: 8, NOverlap: new(0), Integrate: 2.2}, iq), 0, []float64{1, 3, 4.5},
		},
		"one row may have all frames": {
			jobOn(schema.Spectrogram, params{NPerSeg: 8, NOverlap: new(0), Integrate: 1e100}, iq), 0, []float64{2.5},
		},
		"resampled times": {jobOn(schema.Resample, params{Rate: 2}, reals(9)), 0, []float64{0, 0.5, 1}},
		"lags of an image": {
			ofRank(2, jobOn(schema.Correlate, params{Kernel: reals(2, 3)}, reals(4, 2))), 1, []float64{-2, -1, 0, 1},
		},
	} {
		c.job.Params.FS = rate
		var fc float64
		if c.job.Params.FC != nil {
			fc = *c.job.Params.FC
		}
		axis := op.TaskOf(sizesOf(t, c.job)).Axes(rate, fc)[c.axis]
		var got []float64
		for i := range axis.Len {
			got = append(got, axis.At(i))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestRateBecomesUpAndDown(t *testing.T) {
	for _, c := range []struct {
		from, to float64
		up, down int
	}{
		{44100, 48000, 160, 147},
		{2.4e6, 48000, 1, 50},
		{2.048e6, 44100, 441, 20480},
		{0.3, 0.1, 1, 3},
		{8000, 8000, 1, 1},
		{1, op.MaxRateFactor, op.MaxRateFactor, 1},
		{op.MaxRateFactor, 1, 1, op.MaxRateFactor},
		{1, math.Pi, 208341, 66317}, // the last convergent that is allowed
	} {
		got := sizesOf(t, jobOn(schema.Resample, params{FS: c.from, Rate: c.to})).Params
		if got.Up != c.up || got.Down != c.down || got.Rate != 0 {
			t.Errorf("from %v to %v: got %d/%d and the rate %v, want %d/%d", c.from, c.to, got.Up, got.Down, got.Rate, c.up, c.down)
		}
	}
}

// A periodic Hann window is 0 only at its first sample.
func TestUncoveredSamples(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 300 {
		length, frames, centred := 2+r.IntN(20), 2+r.IntN(60), r.IntN(2) == 0
		hop := 1 + r.IntN(length)
		covered := make([]bool, (frames-1)*hop+length)
		for frame := range frames {
			for j := 1; j < length; j++ {
				covered[frame*hop+j] = true
			}
		}
		if centred {
			covered = covered[length/2 : len(covered)-length/2]
		}
		want := len(slices.DeleteFunc(covered, func(is bool) bool { return is }))

		p := params{NPerSeg: length, NOverlap: new(length - hop), Center: centred}
		if got := op.TaskOf(sizesOf(t, jobOn(schema.ISTFT, p, reals(frames, length)))).UncoveredSamples(); got != want {
			t.Fatalf("%d frames of %d, %d apart, centred %t: got %d, want %d", frames, length, hop, centred, got, want)
		}
	}
}
