package op

import (
	"maps"
	"slices"
	"strings"

	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/sample"
)

// Input declares an input that an operation reads beside the main one. A job
// gives it in its inputs, by this name, or else it is a channel of the main input.
type Input struct {
	Name    string
	Channel param.Param[int] // picks that channel, from 1, or each in turn; by default the first
}

// PairedInput is such an input in one task. Its arrays are as long as the main input's.
type PairedInput struct {
	Input
	DType sample.DType
	// IsChannel says that its arrays are some of the main input's, from array FirstArray on.
	IsChannel  bool
	FirstArray int
}

// PairedArray returns the array of a paired input that goes with one of the task's. For a channel, it is an array of the main input.
func (t *Task) PairedArray(input PairedInput, array int) int {
	channel := array / max(1, t.InputArrays) // 0 unless all pairs are compared
	return input.FirstArray + channel*t.Period + array%t.Period
}

// ComparesAllPairs reports whether each channel in turn is the reference.
func (t *Task) ComparesAllPairs() bool { return reference.Channel.Of(t.Params) == param.AllChannels }

// InputNames returns the names of all operations' paired inputs, once each.
func InputNames() []string {
	var names []string
	for _, o := range table {
		for _, input := range o.Paired {
			names = append(names, input.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// pairInputs sets the task's Paired and Period.
func (t *Task) pairInputs(given map[string]sample.Array) error {
	if len(given) == 0 && len(t.Op.Paired) == 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.ContainsFunc(t.Op.Paired, func(input Input) bool { return input.Name == name }) {
			return badJob("%s takes no input named %s", t.Op.Name, param.Quote(name))
		}
	}
	for i, input := range t.Op.Paired {
		var arrays int
		var err error
		if array, ok := given[input.Name]; ok {
			arrays, err = t.pairWithArray(input, array)
		} else {
			arrays, err = t.pairWithChannel(input)
		}
		if err != nil {
			return err
		}
		if i > 0 && arrays != t.Period {
			return badJob("inputs.%s has %d arrays, and inputs.%s has %d; they must have as many", input.Name, arrays, t.Paired[0].Name, t.Period)
		}
		t.Period = arrays
	}
	slices.SortFunc(t.Paired, func(a, b PairedInput) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

func (t *Task) pairWithArray(input Input, a sample.Array) (arrays int, err error) {
	name := "inputs." + input.Name
	if input.Channel.In(t.Params) {
		return 0, badJob("the job has both params.%s and %s; give one", input.Channel.Key, name)
	}
	if a.DType.IsComplex() != t.Input.DType.IsComplex() {
		return 0, badJob("%s is of %s and input is of %s; both must be real, or both complex", name, a.DType, t.Input.DType)
	}
	batchAxes := len(a.Shape) - len(t.In)
	if batchAxes < 0 || !slices.Equal(a.Shape[batchAxes:], t.In) {
		return 0, badJob("%s.shape is %v; it must end in %v, as the input's does", name, a.Shape, t.In)
	}
	arrays = sample.Product(1, a.Shape[:batchAxes]...)
	if t.Arrays > 0 && (arrays == 0 || t.Arrays%arrays != 0) {
		return 0, badJob("%s has %d arrays; their number must divide the input's %d", name, arrays, t.Arrays)
	}
	t.Paired = append(t.Paired, PairedInput{Input: input, DType: a.DType})
	return max(arrays, 1), nil
}

// pairWithChannel takes the first axis as the channels. An input of one array is one channel.
func (t *Task) pairWithChannel(input Input) (arrays int, err error) {
	channels := 1
	if len(t.Batch) > 0 {
		channels = max(t.Batch[0], 1) // an empty batch has an empty result
	}
	channel := input.Channel.Fill(t.Params, 1)
	if channel > channels {
		return 0, badJob("%s is %d; the input, of shape %v, has the channels 1 to %d", input.Channel.Key, channel, t.Input.Shape, channels)
	}
	arrays = t.Arrays / channels
	if channel == param.AllChannels {
		channel = 1
		t.Batch = append([]int{channels}, t.Batch...)
		if len(t.Batch) == 1 { // the one array is also the one channel
			t.Batch = []int{1, 1}
		}
		t.Arrays = sample.Product(channels, t.Arrays)
	}
	t.Paired = append(t.Paired, PairedInput{Input: input, DType: t.Input.DType, IsChannel: true, FirstArray: (channel - 1) * arrays})
	return max(arrays, 1), nil
}
