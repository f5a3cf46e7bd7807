package producer_test

import (
	"testing"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// heavyPSD returns a batch that is one job by its bytes, and has a job's work in every 511 frames.
// Each piece repeats 1 MiB of samples.
func heavyPSD(frames int) *schema.Job {
	const length = 65536
	job, _ := noise(length + frames - 1)
	job.Op = schema.PSD
	job.Params = schema.Params{NPerSeg: length, NOverlap: new(length - 1)}
	return job
}

func TestDetachedBatchIsCutByWorkAsFarAsItFits(t *testing.T) {
	t.Parallel()
	const mebibyte = 1 << 20
	for name, c := range map[string]struct {
		streamBytes         int64
		frames              int
		leastJobs, mostJobs uint64
	}{
		"wholly":     {streamBytes: 256 * mebibyte, frames: 2000, leastJobs: 4, mostJobs: 4},
		"partly":     {streamBytes: 256 * mebibyte, frames: 100_000, leastJobs: 4, mostJobs: 10},
		"not at all": {streamBytes: 24 * mebibyte, frames: 2000, leastJobs: 1, mostJobs: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := addProducer(t, natstest.Start(t, 8*mebibyte), producer.Options{StreamBytes: c.streamBytes})
			_, err := s.detach(heavyPSD(c.frames))
			natstest.Must(t, err)
			if jobs := s.State(natstest.Jobs).Msgs; jobs < c.leastJobs || jobs > c.mostJobs {
				t.Errorf("the batch has %d jobs; want %d to %d", jobs, c.leastJobs, c.mostJobs)
			}
		})
	}
}
