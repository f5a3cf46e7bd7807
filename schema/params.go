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
	FS float64 `param:"fs"` // the sample rate; default 1

	// For PSD, CSD, Spectrogram and STFT.
	Window   Window `param:"window"`   // default hann, but tukey,0.25 for Spectrogram
	NPerSeg  int    `param:"nperseg"`  // default 256
	NOverlap *int   `param:"noverlap"` // default half of NPerSeg, but an eighth for Spectrogram
	NFFT     int    `param:"nfft"`     // default NPerSeg
	Detrend  string `param:"detrend"`  // constant (default), linear or none; not for STFT
	Scaling  string `param:"scaling"`  // density (default) or spectrum; not for STFT
	Average  string `param:"average"`  // mean (default), or for PSD max; only for PSD and CSD
	Center   bool   `param:"center"`   // reflect half a frame at each end; only for STFT

	// Reference is, for CSD, the channel that every channel is compared with. Channels are the
	// input's first axis, and count from 1. The default is the first, unless the job has Inputs["reference"].
	Reference int `param:"reference"`

	Kernel *Array `param:"kernel"` // for Convolve and Correlate: [taps]
	Mode   string `param:"mode"`   // full (default), same or valid
	Matrix *Array `param:"matrix"` // for Matmul: [the input's length, the output's]

	// Span, if not nil, picks the frames of a spectrum or the outputs of a convolution. It is
	// how a long signal is cut into several jobs. The output of a PSD or a CSD with one is in double precision.
	Span *Span `param:"span"`

	// The steps after the operation, in their order.
	Value   string   `param:"value"`    // complex (default), magnitude (default with DB), power or phase
	Shift   bool     `param:"shift"`    // as numpy.fft.fftshift
	Bins    *Bins    `param:"bins"`     // default all
	Filters *Array   `param:"filters"`  // [filters, bins], real
	DB      bool     `param:"db"`       // 10·log₁₀ of a power or a cross spectrum, 20·log₁₀ of a magnitude
	DBFloor *float64 `param:"db_floor"` // default −1000
}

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

// Arrays returns those of Kernel, Matrix and Filters that are not nil, as pointers to the fields.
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

// withDefaults returns the parameters with what package op has filled in. It changes no array.
func (p *Params) withDefaults(values param.Values) Params {
	filled := *p
	for _, f := range scalarFields {
		if value, ok := values[f.spec.Key]; ok {
			param.SetField(f.in(&filled), value)
		}
	}
	return filled
}
