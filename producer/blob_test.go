package producer_test

import (
	"bytes"
	"context"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

const inputs, outputs = "FFT_INPUTS_default", "FFT_OUTPUTS_default"

// withoutBlobs returns the job's result from a queue on which it needs no blob.
func withoutBlobs(t *testing.T, job *schema.Job) *schema.Result {
	t.Helper()
	server := natstest.Start(t, 0)
	p, err := producer.New(natstest.Context(t), server.Connect(), producer.Options{})
	natstest.Must(t, err)
	defer p.Close()
	(&fixture{Server: server, t: t}).startWorker()
	r, err := p.Do(natstest.Context(t), job)
	natstest.Must(t, err)
	return r
}

func wantSame(t *testing.T, got, want *schema.Result) {
	t.Helper()
	if got.Status != schema.OK || !bytes.Equal(got.Output.Data, want.Output.Data) {
		t.Errorf("the batch is %s, and its output of %v is the same: %v", got.Status, got.Output.Shape, bytes.Equal(got.Output.Data, want.Output.Data))
	}
}

func TestLargeArraysTravelAsBlobs(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	s.startWorker()
	long, _ := noise(3, 40_000) // each is larger than the streams
	image, _ := noise(150, 200)
	padded, _ := noise(2, 8)
	cut, _ := noise(2, 5000)
	image.Rank = 2
	padded.N = []int{5000}
	cut.N = []int{8}
	for _, job := range []*schema.Job{long, image, padded, cut} {
		r, err := s.Do(natstest.Context(t), job)
		natstest.Must(t, err)
		wantSame(t, r, withoutBlobs(t, job))
		if in, out := s.State(inputs), s.State(outputs); in.Msgs+out.Msgs != 0 || in.LastSeq == 0 || out.LastSeq == 0 {
			t.Errorf("the streams of blobs are at %+v and %+v", in, out)
		}
	}
}

func TestProducersShareFullBlobStreams(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	s.startWorker()
	s.startWorker()
	job, _ := noise(4, 8000) // two of them fill a stream
	want := withoutBlobs(t, job)
	var group errgroup.Group
	for range 5 {
		other := addProducer(t, s.Server, producer.Options{})
		group.Go(func() error {
			r, err := other.Do(natstest.Context(t), job)
			if err == nil {
				wantSame(t, r, want)
			}
			return err
		})
	}
	natstest.Must(t, group.Wait())
	if size := s.Server.Stream(inputs).CachedInfo().Config.MaxBytes; size > 2*streamBytes {
		t.Errorf("the stream of inputs grew to %d bytes", size)
	}
}

func TestLostBlobIsSentAgain(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	job, _ := noise(5000)
	wait := s.start(natstest.Context(t), job)
	s.awaitJobs(1)
	natstest.Must(t, s.Server.Stream(inputs).DeleteMsg(t.Context(), 2))
	s.startWorker()
	r, err := wait()
	natstest.Must(t, err)
	wantSame(t, r, withoutBlobs(t, job))
	if sent := s.State(natstest.Jobs).LastSeq; sent != 2 {
		t.Errorf("the job was sent %d times", sent)
	}
}

func TestCancelRemovesBlobs(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	ctx, cancel := context.WithCancel(natstest.Context(t))
	job, _ := noise(9, 5000)
	wait := s.start(ctx, job)
	s.awaitJobs(1)
	cancel()
	if _, err := wait(); err == nil || s.State(inputs).Msgs+s.State(natstest.Jobs).Msgs != 0 {
		t.Errorf("got %v, with %d chunks left", err, s.State(inputs).Msgs)
	}
}
