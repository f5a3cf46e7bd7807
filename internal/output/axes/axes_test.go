package axes

import (
	"slices"
	"testing"

	"github.com/fftq/fftq/schema"
)

func input(dtype schema.DType, shape ...int) schema.Array {
	return schema.Array{DType: dtype, Shape: shape}
}

func TestFreqs(t *testing.T) {
	type params = schema.Params
	for name, c := range map[string]struct {
		job  schema.Job
		want []float64
	}{
		"even":              {schema.Job{Input: input(schema.Float32, 4)}, []float64{100, 105, 90, 95}},
		"odd":               {schema.Job{Input: input(schema.Float32, 5)}, []float64{100, 104, 108, 92, 96}},
		"odd shifted":       {schema.Job{Input: input(schema.Float32, 5), Params: params{Shift: true}}, []float64{92, 96, 100, 104, 108}},
		"shifted then cut":  {schema.Job{Input: input(schema.Float32, 5), Params: params{Shift: true, Bins: &schema.Bins{From: 1, To: 3}}}, []float64{96, 100}},
		"one-sided":         {schema.Job{Op: schema.RFFT, Input: input(schema.Float32, 5)}, []float64{100, 104, 108}},
		"one-sided shifted": {schema.Job{Op: schema.RFFT, Input: input(schema.Float32, 5), Params: params{Shift: true}}, []float64{108, 100, 104}},
		"rank 2":            {schema.Job{Rank: 2, Input: input(schema.Float32, 3, 2)}, []float64{100, 90}},
		"padded psd":        {schema.Job{Op: schema.PSD, Input: input(schema.Complex64, 9), Params: params{NPerSeg: 2, NFFT: 4}}, []float64{100, 105, 90, 95}},
		"inverse":           {schema.Job{Op: schema.IFFT, Input: input(schema.Complex64, 4)}, nil},
		"filters":           {schema.Job{Input: input(schema.Float32, 4), Params: params{Filters: new(input(schema.Float32, 2, 4))}}, nil},
	} {
		if got := (&Batch{Job: &c.job, Rate: 20, Center: 100}).Freqs(); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestTimesAndLags(t *testing.T) {
	for name, c := range map[string]struct {
		op     schema.Op
		params schema.Params
		want   []float64
	}{
		"spectrogram":  {schema.Spectrogram, schema.Params{NPerSeg: 3}, []float64{0.75, 2.25}},
		"centred stft": {schema.STFT, schema.Params{NPerSeg: 3, Center: true}, []float64{0, 1, 2}},
		"full":         {schema.Correlate, schema.Params{Kernel: new(input(schema.Float32, 3))}, []float64{-2, -1, 0, 1, 2, 3, 4, 5}},
		"valid":        {schema.Correlate, schema.Params{Kernel: new(input(schema.Float32, 4)), Mode: "valid"}, []float64{0, 1, 2}},
	} {
		o, err := (&Batch{Job: &schema.Job{Op: c.op, Input: input(schema.Float32, 6), Params: c.params}, Rate: 2}).Output(0)
		if err != nil {
			t.Fatal(err)
		}
		var got []float64
		for i := range o.Axes[0].Len {
			got = append(got, o.Axes[0].At(i))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
