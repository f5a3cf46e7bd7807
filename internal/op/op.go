// Package op declares fftq's operations, one in each file, and the table that
// lists them. The codec, validation, flags, help, axes, the producer's planner and
// the engine all read that table, and none of them knows an operation by name.
//
// Package schema imports this one, so nothing here imports schema.
package op

import (
	"cmp"
	"slices"

	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
)

// table lists the operations, in the order of the help. The first is the default.
var table = []*Operation{
	&fft,
	&ifft,
	&rfft,
	&irfft,
	&psd,
	&spectrogram,
	&stft,
	&istft,
	&csd,
	&coherence,
	&transfer,
	&convolve,
	&correlate,
	&resample,
	&hilbert,
	&matmul,
}

// Operation declares everything about one operation. Every function must be set.
type Operation struct {
	Name   string
	Params []param.Use // its own
	After  []param.Use // those of the steps after it that it allows

	IsTransform bool    // it takes the job's n and norm, and a rank up to 3
	TakesImages bool    // it takes a rank of 2. With neither of these, it works along the last axis.
	ReadsFrames bool    // one input array is [frames, bins]
	RealInput   bool    // it refuses complex input
	Paired      []Input // what it reads beside the main input

	// Shape checks the parameters against the input, and fills in the defaults that depend on it.
	// It sets the task's Out and OutType, and its N, Grid and Quantity where it has them.
	Shape func(t *Task) error
	// Axes says what the elements of one output array stand for. rate is in Hz, or 0 if it is unknown.
	Axes func(t *Task, rate float64) []Axis
	// Work estimates the work on one array, in units of N log₂ N.
	Work func(t *Task) float64
	// Merge says whether a long signal can be cut, and how the pieces' outputs come together.
	Merge func(t *Task) Merge
	// Program writes the device's steps and their checks. The steps after the operation start from the value that it returns.
	Program func(t *Task, b *program.Builder) (program.Value, error)
}

// Merge is how the outputs of a signal's pieces make the signal's. Pieces are whole frames of the task's Grid.
type Merge int

// The ways to merge.
const (
	Uncut       Merge = iota + 1 // an array is never cut
	Concatenate                  // one after another
	Mean                         // a mean, weighted by their frames
	Maximum                      // the largest value of each bin
	Median                       // the median of each bin over all frames, which the pieces therefore return
)

// Averages reports whether frames are combined: all of them, or each of the task's groups.
func (m Merge) Averages() bool { return m == Mean || m == Maximum || m == Median }

// always is the Merge of an operation whose parameters do not change it.
func always(m Merge) func(*Task) Merge { return func(*Task) Merge { return m } }

// All returns the operations. The caller must not change them.
func All() []*Operation { return table }

// Find returns the operation of that name, the default one for "", or nil if there is none.
func Find(name string) *Operation {
	name = cmp.Or(name, table[0].Name)
	for _, o := range table {
		if o.Name == name {
			return o
		}
	}
	return nil
}

// Names returns the names of the operations for which a condition holds. nil holds for all.
func Names(condition func(*Operation) bool) []string {
	var names []string
	for _, o := range table {
		if condition == nil || condition(o) {
			names = append(names, o.Name)
		}
	}
	return names
}

// Use returns how the operation takes a parameter, if it does.
func (o *Operation) Use(key string) (param.Use, bool) {
	for _, uses := range [][]param.Use{o.Params, o.After, inputParams} {
		if i := slices.IndexFunc(uses, func(u param.Use) bool { return u.Key == key }); i >= 0 {
			return uses[i], true
		}
	}
	return param.Use{}, false
}

// Takes reports whether the operation takes a parameter.
func (o *Operation) Takes(key string) bool {
	_, ok := o.Use(key)
	return ok
}

// Params returns the parameters of all operations, once each. Those of the steps after an operation come last.
func Params() []*param.Spec {
	var specs []*param.Spec
	add := func(uses []param.Use) {
		for _, u := range uses {
			if !slices.Contains(specs, u.Spec) {
				specs = append(specs, u.Spec)
			}
		}
	}
	add(inputParams)
	for _, o := range table {
		add(o.Params)
	}
	for _, o := range table {
		add(o.After)
	}
	return specs
}
