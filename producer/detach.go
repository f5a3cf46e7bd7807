package producer

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// Detach stores the batch, as Stream would read it, and returns its id for
// Collect. It needs no worker. The results are kept for job.Keep.
//
// The whole batch and its results must wait in the streams. So that others can
// still work, one that would take a stream past half full is refused as too_large.
func (p *Producer) Detach(ctx context.Context, job *schema.Job, input io.Reader) (id string, err error) {
	id = strings.ToLower(rand.Text()[:26])
	s, err := p.newDetachedSender(id, job)
	if err != nil {
		return "", err
	}
	ctx, fail := p.whileAlive(ctx)
	defer fail(nil)
	if err := s.checkCapacity(ctx, beforeFirstJob); err != nil {
		return "", err
	}

	d := &detachment{sender: s, claimed: make(chan struct{})}
	if s.plan.sizes.Arrays == 0 {
		// An empty batch still has one job, whose result tells Collect the shape.
		out := &outgoingJob{route: s.routes[0]}
		out.planned, out.job = s.plan.jobAt(0)
		if err := d.publish(ctx, out); err != nil {
			fail(err)
		}
	} else {
		s.eachBundle(ctx, input, fail, d)
	}
	if err := context.Cause(ctx); err != nil {
		s.withdraw(ctx)
		return "", err
	}
	return id, nil
}

// detachment is one call of Detach.
type detachment struct {
	sender  *sender
	claimed chan struct{}
}

func (d *detachment) chooseWay(context.Context, *route) way { return way{whyStored: whyDetached} }

func (d *detachment) process(ctx context.Context, b *bundle) error { return d.publish(ctx, b.jobs[0]) }

// publish stores one job of a detached batch.
//
// Batches that are detached at the same time may all have found the same free space. So the first
// job, whose meta has the batch's footprint, is stored alone as a claim, and the capacity is checked
// again. Of any two batches, the later sees the other's claim. The other jobs wait until claimed is closed.
func (d *detachment) publish(ctx context.Context, out *outgoingJob) error {
	s := d.sender
	if out.planned.First == 0 {
		if _, err := s.publish(ctx, out, 0); err != nil {
			return err
		}
		if err := s.checkCapacity(ctx, afterFirstJob); err != nil {
			return err
		}
		close(d.claimed)
		return nil
	}
	select {
	case <-d.claimed:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	_, err := s.publish(ctx, out, 0)
	return err
}

// newDetachedSender returns a sender whose jobs each describe the batch.
func (p *Producer) newDetachedSender(id string, job *schema.Job) (*sender, error) {
	job = new(*job)
	job.Output = nil // the caller of Collect writes the output
	description, err := describeBatch(job)
	if err != nil {
		return nil, err
	}
	job.ID = cmp.Or(job.ID, id)
	job.Keep = cmp.Or(job.Keep, schema.DefaultKeep)
	s, err := p.newSender(queue.DetachedPrefix+id, job, len(description))
	if err != nil {
		return nil, err
	}
	s.minBlobKeep = schema.DefaultKeep
	s.meta = jobMeta{Batch: description, PerJob: s.plan.split.UnitsPerJob, PerPiece: s.plan.split.FramesPerPiece, Footprint: s.footprint()}
	return s, nil
}

// maxDescriptionBytes leaves 1 KiB of a job's meta for its other keys.
const maxDescriptionBytes = 15 << 10

// describeBatch encodes the batch as one job, without the samples that Collect does not need.
func describeBatch(job *schema.Job) ([]byte, error) {
	described := place.CopyJob(job)
	for _, input := range place.Inputs(described) {
		input.Data = nil
		input.File = nil
	}
	sizes, err := described.Sizes()
	if err != nil {
		return nil, err
	}
	task := op.TaskOf(sizes)
	for key, value := range task.Params {
		if array, isArray := value.(*sample.Array); isArray && !task.NeedsSamplesOf(key) { // Collect takes the deferred steps
			param.SetField(param.Field(&described.Params, key), &schema.Array{DType: schema.DType(array.DType), Shape: array.Shape})
		}
	}
	description := schema.AppendJob(nil, described)
	if len(description) > maxDescriptionBytes {
		return nil, &schema.Error{Code: schema.TooLarge, Message: fmt.Sprintf(
			"a detached batch has %d bytes for its channels' names, its meta, and the filters or the window that are needed after its average; these need %d, so do not detach",
			maxDescriptionBytes, len(description))}
	}
	return description, nil
}
