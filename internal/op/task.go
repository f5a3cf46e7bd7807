package op

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/fftq/fftq/internal/op/bands"
	"github.com/fftq/fftq/internal/op/frames"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/peaks"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// Job is the keys of a schema.Job that decide its output. A zero value stands for the default.
// The inputs have no data.
type Job struct {
	Op        string
	Input     sample.Array
	Inputs    map[string]sample.Array
	Rank      int
	N         []int
	Norm      string
	Precision sample.Precision
	Params    param.Values

	Roundtrip, Checksum bool // the checks that are asked for
}

// Task is a job that has been checked, with its defaults filled in and its shapes worked out.
type Task struct {
	Op        *Operation
	Input     sample.Array
	Rank      int
	Norm      string
	Precision sample.Precision
	Params    param.Values

	Roundtrip, Checksum bool // the checks that the operation can make, of those asked for

	Batch  []int // the output's batch axes
	Arrays int   // their product
	In     []int // the shape of one input array
	// InputArrays is Arrays, unless all pairs of channels are compared. Batch then has one more
	// axis than the input, for the reference, and array i reads the input's array i mod InputArrays.
	InputArrays int
	// Paired are the other inputs, in the order of their names. Each has Period arrays.
	// Array i of the main input goes with their array i mod Period.
	Paired []PairedInput
	Period int

	N            []int       // the transform's lengths; nil for a convolution or a matrix product
	PaddedBytes  int         // of one array or frame, as the transform reads it
	InterimBytes int         // of what one array holds between two stages, if that grows with its length
	Grid         frames.Grid // zero unless the operation works on frames. It counts along the first axis of In.
	Group        int         // if not 0, each row of the output averages so many frames
	IsPiece      bool        // the job has a span, so it is a piece of a longer signal
	Out          []int       // the shape of one output array
	OutType      sample.DType
	Quantity     Quantity
	Merge        Merge
	// Peaks, if not nil, says that the job's output is a table of the peaks in what Out and OutType describe.
	Peaks *peaks.Rule

	hasRate     bool
	outPerFrame int          // how much each frame of Grid adds to the first axis of Out; 0 means 1
	ownType     sample.DType // OutType before the steps after the operation
	ownBins     int          // likewise, the last length of Out
	ownValue    string       // the choice of value that the operation makes by itself, if it makes one
	finish      *finishing   // nil if an average is the operation's output as it is
	bank        *bands.Bank  // for the step bands
}

// Quantity says what an operation's output values are, before the steps after it.
type Quantity struct {
	Name     string // for a plot's scale; "" if the values have no name of their own
	IsPower  bool   // they are in the square of the samples' unit
	PerHertz bool
	IsRatio  bool // they have no unit
}

// maxLength keeps sums of lengths from overflowing.
const maxLength = math.MaxInt / 8

// exclusive lists the parameters that do not go together.
var exclusive = [][2]*param.Spec{
	{WindowName.Spec, WindowValues.Spec},
	{band.Spec, bins.Spec},
	{Bands.Spec, band.Spec}, {Bands.Spec, bins.Spec}, {Bands.Spec, shift.Spec}, {Bands.Spec, filters.Spec},
	{NewRate.Spec, up.Spec}, {NewRate.Spec, down.Spec},
}

// Check finds what is wrong with the job's operation and parameters, whatever its input is. An error is an *Error.
func (j *Job) Check() error {
	o := Find(j.Op)
	if o == nil {
		return unsupported("%v", param.OneOf("op", j.Op, Names(nil)...))
	}
	keys := slices.Sorted(maps.Keys(j.Params))
	for _, key := range keys {
		if !o.Takes(key) {
			takers := Names(func(other *Operation) bool { return other.Takes(key) })
			return badJob("%s takes no %s, which is for %s", o.Name, key, strings.Join(takers, ", "))
		}
	}
	for _, key := range keys {
		use, _ := o.Use(key)
		if err := use.Check(j.Params[key]); err != nil {
			return badJob("%v", err)
		}
	}
	for _, pair := range exclusive {
		if a, b := pair[0].Key, pair[1].Key; j.Params[a] != nil && j.Params[b] != nil {
			return badJob("the job has both %s and %s; give one", a, b)
		}
	}
	return checkStepsAfter(j.Params)
}

// Resolve works out the task of a job that has passed Check. The task takes over the job's Params. An error is an *Error.
func (j *Job) Resolve() (*Task, error) {
	o, rank, shape := Find(j.Op), cmp.Or(j.Rank, 1), j.Input.Shape
	axes := rank // of one array
	if o.ReadsFrames {
		axes = 2
	}
	switch {
	case len(shape) < rank:
		return nil, badJob("input.shape %v has %d axes; rank %d needs at least %d", shape, len(shape), rank, rank)
	case len(shape) < axes:
		return nil, badJob("input.shape is %v; %s needs [frames, bins], as stft gives", shape, o.Name)
	}
	t := &Task{
		Op:        o,
		Input:     j.Input,
		Rank:      rank,
		N:         j.N,
		Norm:      j.Norm,
		Precision: cmp.Or(j.Precision, j.Input.DType.Precision()),
		Params:    j.Params,
		Roundtrip: j.Roundtrip,
		Checksum:  j.Checksum,
		Batch:     shape[:len(shape)-axes],
		In:        shape[len(shape)-axes:],
		IsPiece:   Span.In(j.Params),
		hasRate:   SampleRate.In(j.Params),
	}
	t.Arrays = sample.Product(1, t.Batch...)
	t.InputArrays = t.Arrays
	if err := t.checkInput(); err != nil {
		return nil, err
	}
	if err := t.fillDefaults(); err != nil {
		return nil, err
	}
	if err := t.pairInputs(j.Inputs); err != nil {
		return nil, err
	}
	if err := t.Op.Shape(t); err != nil {
		return nil, err
	}
	t.Merge = t.Op.Merge(t)
	if err := t.shapeStepsAfter(); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Task) checkInput() error {
	name := t.Op.Name
	switch {
	case t.Op.RealInput && t.Input.DType.IsComplex():
		remedy := "I/Q is an analytic signal already"
		if t.Op.IsTransform {
			remedy = "use fft"
		}
		return badJob("%s needs real input, and input.dtype is %s; %s", name, t.Input.DType, remedy)
	case t.Op.IsTransform:
		return nil
	case t.Op.TakesImages && t.Rank > 2:
		return badJob("%s takes a rank of 1 or 2, and rank is %d", name, t.Rank)
	case t.Rank > 1 && !t.Op.TakesImages || t.N != nil || t.Norm != "" && t.Norm != backward:
		takers := Names(func(o *Operation) bool { return o.IsTransform })
		what := "rank, n or norm"
		if t.Op.TakesImages {
			what = "n or norm"
		}
		return badJob("%s takes no %s, which are for %s", name, what, strings.Join(takers, ", "))
	case slices.Min(t.In) < 1 || sample.Product(1, t.In...) > maxLength:
		return badJob("%s cannot work on arrays of %d samples", name, sample.Product(1, t.In...))
	}
	return nil
}

func (t *Task) fillDefaults() error {
	if t.Params == nil {
		t.Params = param.Values{}
	}
	if length := givenWindowLength(t.Params); length > 0 && t.Op.Takes(FrameLength.Key) {
		FrameLength.Fill(t.Params, length)
	}
	for _, use := range t.Op.Params {
		switch _, given := t.Params[use.Key]; {
		case given:
		case use.Required:
			return badJob("%s needs a %s", t.Op.Name, use.Key)
		case use.Default != nil:
			t.Params[use.Key] = use.Default
		}
	}
	return nil
}

// Stages writes the task for a device. The arrays among its parameters must have their data.
func (t *Task) Stages(constants *program.Constants) ([]*program.Stage, error) {
	if err := t.checkWindowRange(); err != nil {
		return nil, err
	}
	b := &program.Builder{Constants: constants, Roundtrip: t.Roundtrip, Checksum: t.Checksum, Gain: gain.Of(t.Params)}
	value, err := t.Op.Program(t, b)
	if err != nil {
		return nil, err
	}
	steps := t.Params
	if t.givesUnfinishedTerms() {
		steps = nil
	}
	if err := t.addStepsAfter(b, value, steps); err != nil {
		return nil, err
	}
	first := b.Stages()[0]
	first.RowWork += t.Op.Work(t) / float64(max(1, first.Grid.Count))
	return b.Stages(), nil
}

// Carrier holds a task inside schema.Sizes, which embeds it. So fftq's own
// packages can reach the task, and it does not become part of the public API.
type Carrier struct{ task *Task }

// Carry returns a carrier of the task.
func Carry(t *Task) Carrier { return Carrier{t} }

func (c Carrier) carried() *Task { return c.task }

// TaskOf returns the task in a schema.Sizes.
func TaskOf(sizes interface{ carried() *Task }) *Task { return sizes.carried() }
