package axes

// NeedsRetuning reports whether Length has cut a tuned signal. Workers start the tuning again
// in each array, so Retune must follow, to let its phase run on from one to the next.
func (o *Output) NeedsRetuning() bool { return o.Length != 0 && o.Task.ShowsTunedPhase() }

// Retune gives some of the output's packed bytes, which begin at an offset, the phase that they have in the whole recording.
func (o *Output) Retune(data []byte, offset int) {
	for len(data) > 0 {
		array := offset / o.Sizes.OutBytes
		length := min(len(data), (array+1)*o.Sizes.OutBytes-offset)
		o.Task.Retune(data[:length], o.startOf(array))
		data = data[length:]
		offset += length
	}
}
