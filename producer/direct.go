package producer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/transport/direct"
	"github.com/fftq/fftq/internal/transport/flow"
	"github.com/fftq/fftq/schema"
)

// notDirectError says why a bundle could not go directly. Its jobs are then stored.
type notDirectError struct {
	why string
	// lasting means that the next bundle would probably fail too.
	lasting bool
}

func (e *notDirectError) Error() string { return e.why }

// completeDirectly sends a bundle directly and delivers its result. If that fails, it stores the bundle's jobs.
func (b *batch) completeDirectly(ctx context.Context, bundle *bundle) error {
	err := b.tryDirectly(ctx, bundle)
	failure, failed := errors.AsType[*notDirectError](err)
	if !failed || ctx.Err() != nil {
		return err
	}
	r := bundle.route
	if failure.lasting {
		r.direct.pause.begin(time.Now(), failure.why)
	}
	bundle.way.trial.end()
	bundle.announced.Cancel()
	b.sender.producer.log.Debug("storing jobs that could not go directly", zap.String("why", failure.why))

	group, ctx := errgroup.WithContext(ctx)
	for _, out := range bundle.jobs {
		group.Go(func() error {
			slot, err := r.window.Acquire(ctx, b.sender.jobWeight(b.sender.windowBytes))
			if err != nil {
				return err
			}
			defer slot.Cancel()
			return b.complete(ctx, out, 1, failure.why)
		})
	}
	return group.Wait()
}

// directAttempt is the one sending of a bundle as a direct job.
type directAttempt struct {
	*attempt
	job       *directJob
	sizes     schema.Sizes
	announced *flow.Slot
	output    []byte // nil until it has been received
}

// tryDirectly publishes a bundle's job, hands its samples over, and delivers its result.
func (b *batch) tryDirectly(ctx context.Context, bundle *bundle) error {
	r := bundle.route
	d := &directAttempt{job: b.sender.directJobOf(bundle), announced: bundle.announced}
	var err error
	if d.sizes, err = d.job.job.Sizes(); err != nil {
		return err
	}
	if why := r.direct.pause.cause(); why != "" && bundle.way.trial == nil { // it has failed during the wait
		return &notDirectError{why: why}
	}

	d.attempt = b.begin(r, d.job.planned.First, 0)
	defer b.end(ctx, d.attempt)
	if err := b.announce(ctx, d); err != nil {
		return err
	}
	offer, err := d.awaitOffer(ctx)
	if err != nil {
		return err
	}
	began := time.Now()
	if err := b.exchange(ctx, d, offer, bundle.way.trial); err != nil {
		b.leftDirectJobs.Store(true)
		r.direct.noteBreak(began, err.Error())
		return err
	}
	b.bundleSize.record(len(bundle.jobs), time.Since(began))
	r.direct.noteSuccess()

	part, err := d.awaitPart(ctx, offer)
	if err != nil {
		return err
	}
	return b.deliverBundle(ctx, bundle, d, part)
}

// outputBytes returns the range of the output's size. Only a table of peaks has more than one.
func (d *directAttempt) outputBytes() (least, most int) {
	task := op.TaskOf(d.sizes)
	most = task.Arrays * task.MaxResultBytes()
	if task.Peaks != nil {
		return 0, most
	}
	return most, most
}

// announce stores the job, without its samples.
func (b *batch) announce(ctx context.Context, d *directAttempt) error {
	s := b.sender
	job, err := s.prepare(ctx, &d.job.job, d.first, d.number)
	if err != nil {
		return err
	}
	if err := d.route.queue.PublishJob(ctx, s.tag, s.messageID(d.first, d.number), schema.AppendJob(nil, job)); err != nil {
		return err
	}
	d.stored.Store(true)
	return nil
}

// awaitOffer waits for a worker to take the job.
func (d *directAttempt) awaitOffer(ctx context.Context) (*direct.Offer, error) {
	select {
	case offer := <-d.offer:
		return offer, nil
	case result := <-d.result:
		return nil, explainRefusal(result)
	case <-d.lost:
		return nil, &notDirectError{why: errJobLost.Error()}
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// explainRefusal turns a result that has come with no offer before it into a reason to store the jobs.
// If the fault lies with the jobs, the stored ones then fail with the error that they would have had anyway.
func explainRefusal(result *schema.Result) error {
	worker := result.Run.Worker
	switch {
	case result.Error == nil:
		return &notDirectError{why: fmt.Sprintf("worker %q answered without the samples", worker), lasting: true}
	case result.Error.Code == schema.Unsupported:
		return &notDirectError{why: fmt.Sprintf("worker %q is too old for direct transfers", worker), lasting: true}
	}
	return &notDirectError{why: fmt.Sprintf("worker %q: %s", worker, result.Error.Message), lasting: result.Run.Attempt == 1}
}

// exchange connects to the worker, sends the inputs and receives the output, if there is one.
func (b *batch) exchange(ctx context.Context, d *directAttempt, offer *direct.Offer, trial *trial) error {
	e, err := b.sender.producer.dialer.Accept(ctx, offer, d.route.queue.IsEncrypted())
	if errors.Is(err, direct.ErrUnreachable) {
		return &notDirectError{why: fmt.Sprintf("%v; see --direct of `fftq worker`", err), lasting: true}
	}
	if err != nil {
		return &notDirectError{why: fmt.Sprintf("the worker at %s has gone away: %v", offer.Address, err)}
	}
	defer e.End()
	trial.succeed()

	err = d.sendInputs(ctx, e, offer.Address)
	if err == nil {
		d.announced.DoneWithin(announcedTime)
		least, most := d.outputBytes()
		d.output, err = e.Receive(least, most, func(bytes int) []byte { return b.sender.outputMemory(d, bytes) })
	}
	if err != nil && !errors.Is(err, direct.ErrNoOutput) {
		return &notDirectError{why: fmt.Sprintf("a transfer with the worker at %s broke: %v", offer.Address, err)}
	}
	return nil
}

func (d *directAttempt) sendInputs(ctx context.Context, e *direct.Exchange, address string) error {
	if d.job.samples == nil {
		return nil
	}
	if err := e.AwaitRequest(); err != nil {
		return err
	}
	defer d.route.direct.awaitTurn(ctx, address, d.job.bytes)()
	if err := e.Send(d.job.samples); err != nil {
		return err
	}
	return e.AwaitReceipt()
}

// outputMemory returns the memory that a direct output is read into. A caller may keep a part's output, so none is reused.
func (s *sender) outputMemory(d *directAttempt, bytes int) []byte {
	if s.destination != nil && !s.plan.split.AveragesPieces() {
		return s.destination(&d.job.planned, bytes)
	}
	return make([]byte, bytes)
}

// awaitPart waits for the result, and joins it with the output that has been received.
func (d *directAttempt) awaitPart(ctx context.Context, offer *direct.Offer) (Part, error) {
	result, err := d.awaitResult(ctx)
	switch {
	case errors.Is(err, errJobLost):
		return Part{}, &notDirectError{why: err.Error()}
	case err != nil:
		return Part{}, err
	case result.Error != nil:
		return Part{}, &notDirectError{why: fmt.Sprintf("worker %q: %s", result.Run.Worker, result.Error.Message)}
	}
	if err := checkResult(&d.job.job, result); err != nil {
		return Part{}, err
	}
	// The result vouches only for the output of its own transfer.
	isInFile := result.Output.File != nil
	if result.Key != offer.Key || !isInFile && (d.output == nil || !result.Output.Direct) {
		return Part{}, &notDirectError{why: fmt.Sprintf("worker %q sent a result for another transfer", result.Run.Worker)}
	}
	part := Part{Output: result.Output, Metrics: result.Metrics, Run: result.Run, Way: wayDirect}
	part.Output.Data = d.output
	part.Output.Direct = false
	return part, checkPeaks(&d.job.job, &part)
}

// deliverBundle delivers whole arrays as one part, and pieces as one part each.
func (b *batch) deliverBundle(ctx context.Context, bundle *bundle, d *directAttempt, part Part) error {
	b.delivering.Lock()
	defer b.delivering.Unlock()
	if d.job.planned.Span == nil {
		return b.deliverLocked(ctx, &d.job.planned, part)
	}
	for i, out := range bundle.jobs {
		if err := b.deliverLocked(ctx, &out.planned, pieceOf(part, i, op.TaskOf(d.sizes).Peaks != nil)); err != nil {
			return err
		}
	}
	return nil
}
