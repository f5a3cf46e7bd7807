package schema

import (
	"iter"
	"reflect"
	"slices"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/param"
)

// Params are an operation's own parameters, by SciPy's names. A field's zero
// value stands for its default. One that the operation does not take is refused.
type Params struct {
	FS   float64  `param:"fs"`   // the sample rate; default 1
	FC   *float64 `param:"fc"`   // the centre frequency, on whose scale Band, Bands and Tune are measured; default 0
	Gain float64  `param:"gain"` // what the samples are multiplied by; default 1

	// For the operations on frames.
	Window   Window `param:"window"`   // default hann, but tukey,0.25 for Spectrogram and kaiser,5 for Resample's filter
	NPerSeg  int    `param:"nperseg"`  // default 256
	NOverlap *int   `param:"noverlap"` // default half of NPerSeg, but an eighth for Spectrogram
	NFFT     int    `param:"nfft"`     // default NPerSeg
	Detrend  string `param:"detrend"`  // constant (default), linear or none; STFT has no default, and ISTFT takes none
	Scaling  string `param:"scaling"`  // density (default), spectrum, or for PSD and Spectrogram amplitude; STFT has no default
	Average  string `param:"average"`  // mean (default), max or median, as far as the operation has them
	Center   bool   `param:"center"`   // reflect half a frame at each end; only for STFT and ISTFT

	// WindowValues takes the place of Window, and sets NPerSeg. For Resample, they are the filter's taps.
	WindowValues *Array `param:"window_values"`
	// Integrate is, for Spectrogram, the seconds of frames that are averaged into each row.
	Integrate float64 `param:"integrate"`

	// Reference is, for CSD, Coherence and Transfer, the channel that every channel is compared with. Channels are the
	// input's first axis, and count from 1. The default is the first, unless the job has Inputs["reference"].
	// With AllChannels, the output has one more axis in front, for the reference.
	Reference int `param:"reference"`
	// WithCoherence makes the output of a Transfer [2, bins]. The second row is the coherence.
	WithCoherence bool `param:"with_coherence"`

	Kernel *Array `param:"kernel"` // for Convolve and Correlate: [taps], or [rows, columns] with a Rank of 2
	Mode   string `param:"mode"`   // full (default), same or valid
	Matrix *Array `param:"matrix"` // for Matmul: [the input's length, the output's]

	// For Resample. Give Rate, or else Up and Down.
	Rate float64  `param:"rate"`
	Up   int      `param:"up"`
	Down int      `param:"down"`
	Tune *float64 `param:"tune"` // the frequency that is moved to zero first

	// Span, if not nil, picks the frames of a spectrum or the outputs of a convolution. It is how a long
	// signal is cut into several jobs. The output of an average with one is a term that the client finishes.
	Span *Span `param:"span"`
	// Position is, for a Resample with Tune, the number of the input's first sample in its whole signal.
	Position *int `param:"position"`

	// The steps after the operation, in their order.
	Value   string   `param:"value"`    // complex (default), magnitude (default with DB or peaks), power or phase
	Shift   bool     `param:"shift"`    // as numpy.fft.fftshift
	Bins    *Bins    `param:"bins"`     // default all
	Band    *Band    `param:"band"`     // in place of Shift and Bins
	Filters *Array   `param:"filters"`  // [filters, bins], real
	Bands   string   `param:"bands"`    // in place of Shift, Bins, Band and Filters: "mel,80", "octave,3" or "20:200,200:2k"
	DB      bool     `param:"db"`       // 10·log₁₀ of a power or a cross spectrum, 20·log₁₀ of a magnitude
	DBFloor *float64 `param:"db_floor"` // default −1000

	// With Peaks or Threshold, the output is a table of the peaks along its last axis, as Float64 [peaks, 3].
	// A row has the number of an array, the peak's index among that array's values in C order, and its value.
	Peaks     int      `param:"peaks"`      // keep so many of the highest in each array or row
	Threshold *float64 `param:"threshold"`  // keep those that reach this value
	Distance  int      `param:"distance"`   // drop a peak that has a higher one fewer than so many elements away
	PeakLimit int      `param:"peak_limit"` // fail as TooLarge if the table has more rows; package producer sets this by itself
}

// AllChannels is the Reference that makes each channel in turn the reference.
const AllChannels = param.AllChannels

// Band is the frequencies from Low to High, in Hz. Either may be infinite.
type Band struct{ Low, High float64 }

// Span is Count frames, the first of which begins at sample Start. An output of
// a convolution is a frame as long as the kernel, and the next begins one sample
// later. Samples outside the input are reflected with Center, and 0 in a convolution.
type Span struct{ Start, Count int }

// Bins is the bins from From up to To. A To of 0 means the end.
type Bins struct{ From, To int }

// paramField ties a parameter of the operations' table to its field in Params.
type paramField struct {
	spec  *param.Spec
	index int
}

func (f paramField) in(p *Params) reflect.Value { return reflect.ValueOf(p).Elem().Field(f.index) }

// The fields of Params, each list in the order of the struct. On the wire, the arrays come last.
var scalarFields, arrayFields, paramKeys = listParamFields()

func listParamFields() (scalars, arrays []paramField, keys []string) {
	specs := op.Params()
	for field := range reflect.TypeFor[Params]().Fields() {
		spec := specs[slices.IndexFunc(specs, func(s *param.Spec) bool { return s.Key == param.KeyOf(field) })]
		if spec.Kind.IsArray() {
			arrays = append(arrays, paramField{spec, field.Index[0]})
		} else {
			scalars = append(scalars, paramField{spec, field.Index[0]})
		}
	}
	for _, f := range slices.Concat(scalars, arrays) {
		keys = append(keys, f.spec.Key)
	}
	return scalars, arrays, keys
}

// Arrays returns those of WindowValues, Kernel, Matrix and Filters that are not nil, as pointers to the fields.
func (p *Params) Arrays() []**Array {
	var arrays []**Array
	for _, f := range arrayFields {
		if field := f.in(p); !field.IsNil() {
			arrays = append(arrays, field.Addr().Interface().(**Array))
		}
	}
	return arrays
}

// keyedArrays yields the arrays that are not nil, each with its key.
func (p *Params) keyedArrays() iter.Seq2[string, *Array] {
	return func(yield func(string, *Array) bool) {
		for _, f := range arrayFields {
			if a := f.in(p).Interface().(*Array); a != nil && !yield(f.spec.Key, a) {
				return
			}
		}
	}
}

// scalars yields the other parameters that are not at their defaults, in the types that package op has for them.
func (p *Params) scalars() iter.Seq2[*param.Spec, any] {
	return func(yield func(*param.Spec, any) bool) {
		if *p == (Params{}) {
			return
		}
		for _, f := range scalarFields {
			if field := f.in(p); !field.IsZero() && !yield(f.spec, reflect.Indirect(field).Convert(f.spec.Type()).Interface()) {
				return
			}
		}
	}
}

// values converts the parameters for package op.
func (p *Params) values() param.Values {
	values := param.Values{}
	for spec, value := range p.scalars() {
		values[spec.Key] = value
	}
	for key, a := range p.keyedArrays() {
		array := a.form()
		array.Data = a.Data
		values[key] = &array
	}
	return values
}

// withDefaults returns the parameters with what package op has filled in or replaced. It changes no array.
func (p *Params) withDefaults(values param.Values) Params {
	filled := *p
	for _, f := range scalarFields {
		if value, ok := values[f.spec.Key]; ok {
			param.SetField(f.in(&filled), value)
		} else {
			f.in(&filled).SetZero()
		}
	}
	return filled
}
