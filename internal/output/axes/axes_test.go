package axes

import (
	"cmp"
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

func outputOf(t *testing.T, b Batch, op schema.Op, p schema.Params, shape ...int) *Output {
	t.Helper()
	p.FS = b.Rate
	b.Job = &schema.Job{Op: op, Params: p, Input: input(schema.Float32, shape...)}
	o, err := b.Output(2)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestTimesCountFromTheRecordingsStart(t *testing.T) {
	type params = schema.Params
	late := Batch{Rate: 2, FirstSample: 10}
	live := Batch{Rate: 2, FirstSample: 10, Every: 3}
	kernel := new(input(schema.Float32, 4))
	for name, c := range map[string]struct {
		output *Output
		want   []float64
	}{
		"frames":              {outputOf(t, late, schema.Spectrogram, params{NPerSeg: 2}, 6), []float64{5.5, 6.5, 7.5}},
		"a short last row":    {outputOf(t, late, schema.Spectrogram, params{NPerSeg: 2, Integrate: 2}, 6), []float64{6, 7.5}},
		"intervals":           {outputOf(t, live, schema.PSD, params{}, 6), []float64{5, 8}},
		"lags":                {outputOf(t, late, schema.Correlate, params{Kernel: kernel, Mode: "valid"}, 6), []float64{10, 11, 12}},
		"resampled":           {outputOf(t, late, schema.Resample, params{Down: 2}, 6), []float64{5, 6, 7}},
		"resampled, no rate":  {outputOf(t, Batch{FirstSample: 10}, schema.Resample, params{Up: 2}, 2), []float64{10, 10.5, 11, 11.5}},
		"inverse of spectrum": {outputOf(t, late, schema.IFFT, params{}, 2), []float64{0, 0.5}},
	} {
		axis := cmp.Or(c.output.Times(), c.output.Last())
		var got []float64
		for i := range axis.Len {
			got = append(got, axis.At(i))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestNamesOfAllPairs(t *testing.T) {
	o := outputOf(t, Batch{Channels: []string{"force", ""}}, schema.CSD, schema.Params{Reference: schema.AllChannels}, 2, 3, 8)
	for array, want := range map[int][2]string{
		0:  {"force[0] vs force[0]", "force[0] vs force[0]"},
		4:  {"array 4 vs force[1]", "2[1] vs force[1]"},
		8:  {"force[2] vs array 5", "force[2] vs 2[2]"},
		11: {"array 5 vs array 5", "2[2] vs 2[2]"},
	} {
		if got := [2]string{o.Name(array), o.Channel(array)}; got != want {
			t.Errorf("array %d: got %q, want %q", array, got, want)
		}
	}
}

func TestValueUnit(t *testing.T) {
	type params = schema.Params
	g := Batch{Rate: 8000, Unit: "g"}
	for _, c := range []struct {
		batch  Batch
		op     schema.Op
		params params
		want   string
	}{
		{g, schema.PSD, params{}, "g²/Hz"},
		{g, schema.CSD, params{DB: true}, "dB re 1 g²/Hz"},
		{g, schema.PSD, params{Scaling: "spectrum"}, "g²"},
		{g, schema.PSD, params{Scaling: "amplitude", DB: true}, "dB re 1 g"},
		{g, schema.PSD, params{Bands: "octave,1"}, "g²"},
		{g, schema.PSD, params{Bands: "mel,4"}, "g²/Hz"},
		{g, schema.STFT, params{Value: "power"}, "g²"},
		{g, schema.STFT, params{Scaling: "density"}, "g/√Hz"},
		{g, schema.CSD, params{Value: "phase"}, "rad"},
		{g, schema.Hilbert, params{}, "g"},
		{g, schema.Coherence, params{}, ""},
		{g, schema.Transfer, params{DB: true}, "dB"},
		{Batch{Rate: 1, Unit: "m/s²"}, schema.PSD, params{}, "(m/s²)²/Hz"},
		{Batch{Unit: "g"}, schema.PSD, params{}, "g²/(cycle/sample)"},
		{Batch{Rate: 1}, schema.PSD, params{DB: true}, ""},
	} {
		if got := outputOf(t, c.batch, c.op, c.params, 256).ValueUnit(); got != c.want {
			t.Errorf("%s with %+v: got %q, want %q", c.op, c.params, got, c.want)
		}
	}
}
