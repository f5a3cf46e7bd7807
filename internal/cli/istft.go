package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/fftq/fftq/internal/input/recording"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/schema"
)

// useFraming gives an istft the parameters of the stft that it reads, where no flag has set them. framing may be nil.
func (f *workFlags) useFraming(job *schema.Job, framing *recording.Framing) error {
	switch {
	case job.Op != schema.ISTFT:
		return nil
	case f.Input.Start.given || f.Input.Duration.given || f.Input.Length != 0:
		return errors.New("--start, --duration and --length count samples, and istft reads frames; give them to the stft")
	case framing == nil:
		return nil
	case framing.Shifted:
		return errors.New("its bins do not begin at zero frequency; istft needs an stft that was written without --shift, --bins or --band")
	}
	params := &job.Params
	length := len(framing.Window)
	hasWindow := params.WindowValues != nil || params.Window != schema.Window{}
	if length == 0 && !hasWindow {
		return errors.New("it does not hold the window of its stft; give that with --window")
	}
	if params.WindowValues == nil {
		params.NPerSeg = cmp.Or(params.NPerSeg, length)
	}
	if !hasWindow && params.NPerSeg == length {
		params.WindowValues = &schema.Array{DType: schema.Float64, Shape: []int{length}, Data: sample.Encode(framing.Window, sample.Double)}
	}
	params.NOverlap = cmp.Or(params.NOverlap, &framing.Overlap)
	params.NFFT = cmp.Or(params.NFFT, framing.Points)
	params.Center = params.Center || framing.Centered
	return nil
}

// noteLostSamples says what an istft cannot bring back.
func noteLostSamples(job *schema.Job, note func(string)) {
	if job.Op != schema.ISTFT {
		return
	}
	sizes, err := job.Sizes()
	if err != nil {
		return
	}
	if !job.Input.DType.IsComplex() {
		note("its values are real, so they have no phase; istft needs an stft that was written without --value or --db")
	}
	if uncovered := op.TaskOf(sizes).UncoveredSamples(); uncovered > 0 {
		const remedy = "an stft with --center and overlapping frames keeps them"
		note(fmt.Sprintf("the windows add up to zero at %d of the %d samples, so those are given as 0; %s", uncovered, sizes.Out[0], remedy))
	}
}
