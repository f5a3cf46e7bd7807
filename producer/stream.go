package producer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/fftq/fftq/internal/op/split"
	"github.com/fftq/fftq/schema"
)

// streamKeep is the default Keep of a batch whose producer waits for it. It is short, so that a
// dead client's results soon expire. A live client sends a job again if its result has expired.
const streamKeep = 300 * time.Second

// Stream computes the batch that job describes, reading its packed samples from
// input instead of job.Input.Data. It calls deliver once for each part, in any
// order, but never twice at the same time. A long signal is cut into pieces
// where its operation allows; any other array too large for a message travels as a blob.
//
// Unless the Transport is Stored, a large batch's samples go directly to the workers that can be
// reached. An input that is an *io.SectionReader is read by several goroutines at once, which is faster.
//
// If job.Input.File has the Path and Offset of the same samples on this machine,
// and no Share, and that file lies in a share, workers read it and input is not
// used. Likewise they write to job.Output, which must be a file of the output's
// size, named .fftq-*.tmp, if it lies in a writable share; see Part.
//
// The arrays in job.Inputs have their samples in Data, or name a File as job.Input does. If
// such an array has no Data, and its file lies in no share, Stream reads the file and sends the samples.
// An operation that compares channels reads one of them many times. Unless
// workers read its file or input is an *io.SectionReader, Stream copies input up to the end of that channel to a temporary file.
//
// It waits for workers for as long as ctx lasts. If it fails, it withdraws the
// jobs still queued. A job that failed gives a *schema.Error; a flagged array is no error.
// A batch that someone has cancelled gives ErrCancelled.
func (p *Producer) Stream(ctx context.Context, job *schema.Job, input io.Reader, deliver func(Part) error) error {
	s, err := p.newSender(p.newTag(), job, 0, split.JobWork)
	if err != nil {
		return err
	}
	return s.stream(ctx, input, deliver)
}

var errDone = errors.New("the batch is done")

// stream sends the batch's jobs and delivers their results.
func (s *sender) stream(ctx context.Context, input io.Reader, deliver func(Part) error) error {
	if s.plan.sizes.Arrays == 0 {
		return nil
	}
	job := &s.plan.job
	job.ID = cmp.Or(job.ID, s.tag)
	job.Keep = cmp.Or(job.Keep, streamKeep)

	running, fail := s.producer.whileAlive(ctx)
	defer fail(nil)
	if err := s.producer.knownCancellation(s.batchKey()); err != nil {
		return err
	}
	listing, finish := s.listCall(fail)
	b := &batch{sender: s, listing: listing, fail: fail, attempts: map[int]*attempt{}, delivered: newAssembly(s.plan.split)}
	b.deliver = func(part Part) error {
		listing.count(&part)
		return deliver(part)
	}
	defer b.delivered.close()
	b.bundleSize = s.producer.bundleSizeFor(s.plan.split)
	s.producer.batches.Store(s.tag, b)
	defer s.producer.batches.Delete(s.tag)

	// The watcher starts late, because most batches are done before they need one.
	watcherDone := make(chan struct{})
	watcher := time.AfterFunc(watchInterval, func() {
		b.watch(running)
		close(watcherDone)
	})
	s.eachBundle(running, input, fail, b)
	fail(errDone)
	if !watcher.Stop() {
		<-watcherDone
	}

	whole := b.delivered.whole()
	// A worker that died may have left a blob that no result names, or a direct job that was done another way.
	if !whole || s.usesBlobs() || b.leftDirectJobs.Load() {
		s.withdraw(running)
	}
	if whole {
		return finish(nil)
	}
	cause := context.Cause(running)
	if isJobFailure(cause) {
		listing.countStatus(schema.Failed)
	}
	if errors.Is(cause, context.Cause(ctx)) { // the caller gave up
		cause = b.delivered.missing(cause)
	}
	return finish(cause)
}

// isJobFailure reports whether an error is that of a job that failed.
func isJobFailure(err error) bool {
	_, failed := errors.AsType[*schema.Error](err)
	return failed
}
