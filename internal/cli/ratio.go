package cli

import (
	"cmp"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/schema"
)

// fitRatio is for a transfer function or a coherence. It keeps its first bin from being 0/0, and notes if it can only be 1.
func (f *jobFlags) fitRatio(job *schema.Job, note func(string)) {
	sizes, err := job.Sizes()
	if err != nil {
		return
	}
	task := op.TaskOf(sizes)
	if !task.Quantity.IsRatio {
		return
	}

	// Under a flat window, as in a hammer test, taking away a frame's mean empties the first bin and changes no other.
	if sizes.Params.Window.Name == "boxcar" && sizes.Params.NFFT == sizes.Params.NPerSeg {
		job.Params.Detrend = cmp.Or(job.Params.Detrend, op.NoDetrend)
	}

	_, referenceFile := f.params.reference() // a live job does not have it yet
	switch {
	case referenceFile == "" && task.Period == task.InputArrays:
		note("its one channel is compared with itself, which gives 1 at every frequency; give --reference FILE")
	case task.Grid.Count == 1:
		note("it fills only one frame, so nothing is averaged, and the coherence is 1 whatever the signals are; a smaller --nperseg gives more frames")
	}
}
