package schema

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/internal/wire"
)

// Sizes is what follows from a job's keys, with the defaults filled in. If the job
// finds peaks, what it says of the output is about the values in which they are sought.
type Sizes struct {
	Batch     []int // the input's batch axes; with the Reference AllChannels, the first of them twice
	Arrays    int   // their product
	In        []int // the shape of one input array
	N         []int // the transform's lengths; nil for a convolution or a matrix product
	Out       []int // the shape of one output array
	OutType   DType
	Precision Precision
	Verify    Verify // the checks that the operation can make of those asked for
	Params    Params // Span is set for every spectrum and convolution

	// Bytes for one array: of its input, of its output, and of its metrics.
	InBytes, OutBytes, MetricBytes int

	taskCarrier
}

// taskCarrier lets fftq's own packages call op.TaskOf on a Sizes. The alias keeps the field unexported.
type taskCarrier = op.Carrier

// OutShape returns the shape of the whole output.
func (s *Sizes) OutShape() []int { return slices.Concat(s.Batch, s.Out) }

// Sizes checks every key of the job but its input's data, which need not be
// there yet. An error is an *Error.
func (j *Job) Sizes() (Sizes, error) {
	if err := j.checkKeys(); err != nil {
		return Sizes{}, err
	}
	job := j.forOp()
	if err := cmp.Or(refusal(job.Check()), j.checkForms()); err != nil {
		return Sizes{}, err
	}
	task, err := job.Resolve()
	if err != nil {
		return Sizes{}, refusal(err)
	}
	if task.Peaks != nil && j.Output != nil {
		return Sizes{}, errorf(BadJob, "a table of peaks has no fixed size, so the job cannot name a file for its output")
	}
	s := Sizes{
		Batch:       task.Batch,
		Arrays:      task.Arrays,
		In:          task.In,
		N:           task.N,
		Out:         task.Out,
		OutType:     DType(task.OutType),
		Precision:   Precision(task.Precision),
		Verify:      verifyOf(task),
		Params:      j.Params.withDefaults(task.Params),
		InBytes:     task.InBytes(),
		OutBytes:    task.OutBytes(),
		MetricBytes: task.MetricBytes(),
		taskCarrier: op.Carry(task),
	}
	if sample.Product(s.Arrays, s.OutBytes) == math.MaxInt {
		return Sizes{}, errorf(TooLarge, "the output, shape %v of %s, overflows a 64-bit size", s.OutShape(), s.OutType)
	}
	return s, nil
}

// forOp converts the job for package op.
func (j *Job) forOp() *op.Job {
	job := &op.Job{
		Op:        string(j.Op),
		Input:     j.Input.form(),
		Inputs:    map[string]sample.Array{},
		Rank:      j.Rank,
		N:         j.N,
		Norm:      string(j.Norm),
		Precision: sample.Precision(j.Precision),
		Params:    j.Params.values(),
		Roundtrip: j.Verify.Roundtrip(),
		Checksum:  j.Verify.Checksum(),
	}
	for name, input := range j.otherInputs() {
		job.Inputs[name] = input.form()
	}
	return job
}

func verifyOf(task *op.Task) Verify {
	switch {
	case task.Roundtrip && task.Checksum:
		return VerifyFull
	case task.Roundtrip:
		return VerifyRoundtrip
	case task.Checksum:
		return VerifyChecksum
	}
	return VerifyOff
}

// otherInputs yields the entries of Inputs that are not nil, in the order of their names.
func (j *Job) otherInputs() iter.Seq2[string, *Array] {
	return func(yield func(string, *Array) bool) {
		if len(j.Inputs) == 0 {
			return
		}
		for _, name := range slices.Sorted(maps.Keys(j.Inputs)) {
			if input := j.Inputs[name]; input != nil && !yield(name, input) {
				return
			}
		}
	}
}

// checkKeys checks the keys that every operation has.
func (j *Job) checkKeys() error {
	switch {
	case len(j.ID) > maxIDBytes:
		return errorf(BadJob, "id has %d bytes; at most %d are allowed", len(j.ID), maxIDBytes)
	case j.Rank < 0 || j.Rank > maxRank:
		return errorf(BadJob, "rank is %d; use 1 to %d", j.Rank, maxRank)
	case j.Tolerance != nil && !(*j.Tolerance >= 0):
		return errorf(BadJob, "tolerance is %v; use a number that is 0 or more", *j.Tolerance)
	case j.Keep < 0 || j.Keep > maxKeep:
		return errorf(BadJob, "keep is %v; use 1 second to 100 years", j.Keep)
	}
	if j.Output != nil {
		if err := j.Output.check("output"); err != nil {
			return err
		}
	}
	return cmp.Or(
		refusal(param.OneOf("norm", j.Norm, Backward, Ortho, Forward)),
		refusal(param.OneOf("precision", j.Precision, Single, Double)),
		refusal(param.OneOf("verify", j.Verify, VerifyFull, VerifyRoundtrip, VerifyChecksum, VerifyOff)),
		checkMeta(j.Meta),
	)
}

// checkForms checks every array of the job, but not its data.
func (j *Job) checkForms() error {
	for key, a := range j.Params.keyedArrays() {
		if err := a.checkForm("params." + key); err != nil {
			return err
		}
	}
	for name, input := range j.otherInputs() {
		if err := input.checkForm("inputs." + name); err != nil {
			return err
		}
	}
	return j.Input.checkForm("input")
}

func checkMeta(meta wire.Value) error {
	if len(meta) == 0 {
		return nil
	}
	if len(meta) > maxMetaBytes {
		return errorf(TooLarge, "meta has %d bytes; at most %d are allowed", len(meta), maxMetaBytes)
	}
	c := wire.NewCursor(meta)
	if _, err := c.Next(1); err != nil || c.Left() > 0 || meta.Kind() != wire.Map {
		return errorf(BadJob, "meta must be one msgpack map, nested less than %d deep", wire.MaxDepth)
	}
	return nil
}
