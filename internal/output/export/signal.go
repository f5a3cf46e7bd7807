package export

import (
	"fmt"
	"io"

	"github.com/fftq/fftq/internal/input/strided"
	"github.com/fftq/fftq/internal/output/axes"
)

// This file has what WAV and SigMF have in common.

// checkSignal refuses an output that is no signal. name is the format's.
func checkSignal(o *axes.Output, name string) error {
	switch {
	case !o.IsSignal():
		return fmt.Errorf("%s holds samples in time, and the output of this %s is not that; write a .npz, .npy or .csv file", name, o.Task.Op.Name)
	case o.Sizes.Arrays == 0:
		return fmt.Errorf("%s needs a channel, and the input has no arrays; write a .npy file", name)
	}
	return nil
}

// interleave writes each array as a channel: the first sample of each, then the second of each, and so on.
func interleave(w io.Writer, o *axes.Output, data io.ReaderAt) error {
	channels := o.Sizes.Arrays
	sampleBytes := o.Sizes.OutType.Size()
	length := o.Last().Len
	blockLen := min(length, blockBytes/sampleBytes/channels)
	byChannel := make([]byte, blockLen*sampleBytes*channels)
	block := make([]byte, len(byChannel))

	for first := 0; first < length; first += blockLen {
		n := min(blockLen, length-first)
		channelBytes := n * sampleBytes
		for channel := range channels {
			offset := channel*o.Sizes.OutBytes + first*sampleBytes
			if _, err := data.ReadAt(byChannel[channel*channelBytes:][:channelBytes], int64(offset)); err != nil {
				return err
			}
		}
		interleaved := block[:channels*channelBytes]
		strided.Copy(interleaved, byChannel, []strided.Axis{{Len: n, Stride: sampleBytes}, {Len: channels, Stride: channelBytes}}, sampleBytes)
		if _, err := w.Write(interleaved); err != nil {
			return err
		}
	}
	return nil
}
