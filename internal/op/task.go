package op

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/fftq/fftq/internal/op/frames"
	"github.com/fftq/fftq/internal/op/param"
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

	Batch  []int // the input's batch axes
	Arrays int   // their product
	In     []int // the shape of one input array
	// Paired are the other inputs, in the order of their names. Each has Period arrays.
	// Array i of the main input goes with their array i mod Period.
	Paired []PairedInput
	Period int

	N           []int       // the transform's lengths; nil for a convolution or a matrix product
	PaddedBytes int         // of one array or frame, as the transform reads it
	Grid        frames.Grid // zero unless the operation works on frames
	IsPiece     bool        // the job has a span, so it is a piece of a longer signal
	Out         []int       // the shape of one output array
	OutType     sample.DType
	Quantity    Quantity
	Merge       Merge

	ownType sample.DType // OutType before the steps after the operation
}

// Quantity says what an operation's output values are, before the steps after it.
type Quantity struct {
	Name     string // for a plot's scale; "" if the values have no name of their own
	IsPower  bool   // they are in the square of the samples' unit
	PerHertz bool
}

// maxLength keeps sums of lengths from overflowing.
const maxLength = math.MaxInt / 8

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
	return checkStepsAfter(j.Params)
}

// Resolve works out the task of a job that has passed Check. The task takes over the job's Params. An error is an *Error.
func (j *Job) Resolve() (*Task, error) {
	rank, shape := cmp.Or(j.Rank, 1), j.Input.Shape
	if len(shape) < rank {
		return nil, badJob("input.shape %v has %d axes; rank %d needs at least %d", shape, len(shape), rank, rank)
	}
	t := &Task{
		Op:        Find(j.Op),
		Input:     j.Input,
		Rank:      rank,
		N:         j.N,
		Norm:      j.Norm,
		Precision: cmp.Or(j.Precision, j.Input.DType.Precision()),
		Params:    j.Params,
		Roundtrip: j.Roundtrip,
		Checksum:  j.Checksum,
		Batch:     shape[:len(shape)-rank],
		In:        shape[len(shape)-rank:],
		IsPiece:   Span.In(j.Params),
	}
	t.Arrays = sample.Product(1, t.Batch...)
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
	if err := t.shapeStepsAfter(); err != nil {
		return nil, err
	}
	t.Merge = t.Op.Merge(t)
	return t, nil
}

func (t *Task) checkInput() error {
	name := t.Op.Name
	switch {
	case t.Op.RealInput && t.Input.DType.IsComplex():
		return badJob("%s needs real input, and input.dtype is %s; use fft", name, t.Input.DType)
	case t.Op.TakesRank:
		return nil
	case t.Rank > 1 || t.N != nil || t.Norm != "" && t.Norm != backward:
		takers := Names(func(o *Operation) bool { return o.TakesRank })
		return badJob("%s takes no rank, n or norm, which are for %s", name, strings.Join(takers, ", "))
	case t.In[0] < 1 || t.In[0] > maxLength:
		return badJob("%s cannot work on arrays of %d samples", name, t.In[0])
	}
	return nil
}

func (t *Task) fillDefaults() error {
	if t.Params == nil {
		t.Params = param.Values{}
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

// InBytes returns the size of one array of the main input.
func (t *Task) InBytes() int { return sample.Product(t.Input.DType.Size(), t.In...) }

// OutBytes returns the size of one array's output.
func (t *Task) OutBytes() int { return sample.Product(t.OutType.Size(), t.Out...) }

// MetricBytes returns the size of one array's metrics: its status, and a double for each error.
func (t *Task) MetricBytes() int {
	bytes := 1
	if t.Roundtrip {
		bytes += 16
	}
	if t.Checksum {
		bytes += 8
	}
	return bytes
}

// Stages writes the task for a device. The arrays among its parameters must have their data.
func (t *Task) Stages(constants *program.Constants) ([]*program.Stage, error) {
	b := &program.Builder{Constants: constants, Roundtrip: t.Roundtrip, Checksum: t.Checksum}
	value, err := t.Op.Program(t, b)
	if err != nil {
		return nil, err
	}
	if err := addStepsAfter(b, value, t.Params); err != nil {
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
