package axes

import (
	"fmt"
	"slices"
	"strconv"
)

// Name returns the name of an array, counted in C order. That is its channel's name, and its
// number within the channel if the channel has several arrays. An array with no such name is "array 7".
// If all pairs of channels are compared, it is "CHANNEL vs REFERENCE".
func (o *Output) Name(array int) string { return o.nameBy(o.inputName, array) }

// Channel is like Name, but a channel with no name goes by its number, from 1, as in --reference.
func (o *Output) Channel(array int) string { return o.nameBy(o.inputChannel, array) }

// Named reports whether any channel has a name.
func (o *Output) Named() bool {
	return slices.ContainsFunc(o.Channels, func(name string) bool { return name != "" })
}

// Reference returns the array of the input that an array of the output was compared with.
// ok is false if there is none, or if the reference is a recording of its own.
func (o *Output) Reference(array int) (reference int, ok bool) {
	if len(o.Task.Paired) == 0 || !o.Task.Paired[0].IsChannel {
		return 0, false
	}
	return o.Task.PairedArray(o.Task.Paired[0], array), true
}

func (o *Output) nameBy(nameOfInput func(int) string, array int) string {
	if !o.Task.ComparesAllPairs() {
		return nameOfInput(array)
	}
	reference, _ := o.Reference(array)
	return nameOfInput(array%o.Task.InputArrays) + " vs " + nameOfInput(reference)
}

// inputName is Name for an array of the input.
func (o *Output) inputName(array int) string {
	if o.givenName(array/o.arraysPerChannel()) == "" {
		return fmt.Sprintf("array %d", array)
	}
	return o.inputChannel(array)
}

func (o *Output) inputChannel(array int) string {
	each := o.arraysPerChannel()
	name := o.givenName(array / each)
	if name == "" {
		name = strconv.Itoa(array/each + 1)
	}
	if each == 1 {
		return name
	}
	return fmt.Sprintf("%s[%d]", name, array%each)
}

func (o *Output) givenName(channel int) string {
	if channel >= len(o.Channels) {
		return ""
	}
	return o.Channels[channel]
}

func (o *Output) arraysPerChannel() int {
	if len(o.Sizes.Batch) == 0 {
		return 1
	}
	return o.Task.InputArrays / o.Sizes.Batch[0]
}
