package producer

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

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
	return p.detach(ctx, Summary{}, 0, func(int) (*schema.Job, io.Reader, error) { return job, input, nil })
}

// DetachAll is like Detach for several batches, such as a folder's files, which become the members of one.
// They share an id, a line in `fftq batches`, and a share of the workers. See Members.
// It calls open for each number below count, in order, and has read one input when it asks for the next.
// If any member cannot be stored, none is kept.
func (p *Producer) DetachAll(ctx context.Context, summary Summary, count int, open func(number int) (*schema.Job, io.Reader, error)) (id string, err error) {
	if count < 1 {
		return "", fmt.Errorf("a detached batch needs at least one member, and has %d", count)
	}
	return p.detach(ctx, summary, count, open)
}

// detachment is one call of Detach or DetachAll.
type detachment struct {
	producer *Producer
	id       string
	members  int // 0 for Detach
	summary  Summary
	listing  *listing

	sender    *sender       // of the member that is being stored
	claimed   chan struct{} // is closed once that member may store its other jobs
	footprint footprint     // of the members so far
	capacity  capacity
	jobs      atomic.Int64 // stored so far
}

func (p *Producer) detach(ctx context.Context, summary Summary, members int, open func(int) (*schema.Job, io.Reader, error)) (string, error) {
	ctx, fail := p.whileAlive(ctx)
	defer fail(nil)
	d := &detachment{producer: p, id: strings.ToLower(rand.Text()[:26]), members: members, summary: summary}
	batch := queue.BatchKey{Group: queue.DetachedPrefix + d.id}

	err := d.storeMembers(ctx, fail, batch, open)
	if d.listing == nil { // nothing was stored
		return "", err
	}
	d.listing.stop()
	if err == nil {
		record := d.listing.record()
		record.Jobs = int(d.jobs.Load())
		// Results are kept from when they are made, and the jobs may first wait for a worker.
		d.listing.write(ctx, record, d.sender.plan.job.Keep+schema.DefaultKeep)
	}
	if err = p.orCancelled(batch, err); err == nil {
		return d.id, nil
	}
	if err := p.queue.RemoveBatch(ctx, batch, p.queue.SharesResults()); err != nil {
		p.log.Warn("could not withdraw the batch's jobs; their results will expire", zap.Error(err))
	}
	return "", err
}

func (d *detachment) storeMembers(ctx context.Context, fail func(error), batch queue.BatchKey, open func(int) (*schema.Job, io.Reader, error)) error {
	for number := range max(1, d.members) {
		job, input, err := open(number)
		if err != nil {
			return err
		}
		if err := d.planMember(number, job); err != nil {
			return err
		}
		if err := d.checkCapacityBefore(ctx, number); err != nil {
			return err
		}
		if number == 0 {
			d.summary.Op = cmp.Or(d.summary.Op, d.sender.op)
			d.listing = d.producer.newListing(batch, d.sender.routes, d.summary)
			d.listing.start(fail)
		}
		d.storeJobs(ctx, fail, input)
		if err := context.Cause(ctx); err != nil {
			return err
		}
	}
	if d.members > 1 { // others may have been detached since the last look
		return d.checkCapacity(ctx, afterFirstJob)
	}
	return nil
}

// checkCapacityBefore is for a member that has no job stored yet. Looking at the server for each small file of a folder would be slow.
func (d *detachment) checkCapacityBefore(ctx context.Context, number int) error {
	d.claimed = make(chan struct{})
	if number == 0 {
		return d.checkCapacity(ctx, beforeFirstJob)
	}
	close(d.claimed)
	if d.sender.usesBlobs() || time.Since(d.capacity.checked) > time.Second {
		return d.checkCapacity(ctx, afterFirstJob)
	}
	return d.capacity.check(&d.footprint, afterFirstJob)
}

func (d *detachment) checkCapacity(ctx context.Context, when capacityCheck) error {
	if err := d.measureCapacity(ctx); err != nil {
		return err
	}
	return d.capacity.check(&d.footprint, when)
}

// storeJobs stores the present member. Errors go to fail.
func (d *detachment) storeJobs(ctx context.Context, fail func(error), input io.Reader) {
	s := d.sender
	if s.plan.sizes.Arrays > 0 {
		s.eachBundle(ctx, input, fail, d)
		return
	}
	// An empty batch still has one job, whose result tells Collect the shape.
	out := &outgoingJob{route: s.routes[0]}
	out.planned, out.job = s.plan.jobAt(0)
	if err := d.publish(ctx, out); err != nil {
		fail(err)
	}
}

func (d *detachment) chooseWay(context.Context, *route) way { return way{whyStored: whyDetached} }

func (d *detachment) process(ctx context.Context, b *bundle) error { return d.publish(ctx, b.jobs[0]) }

// publish stores one job of a detached batch.
//
// Batches that are detached at the same time may all have found the same free space. So the first
// job, whose meta has the batch's footprint, is stored alone as a claim, and the capacity is checked
// again. Of any two batches, the later sees the other's claim. The other jobs wait until claimed is closed.
func (d *detachment) publish(ctx context.Context, out *outgoingJob) error {
	isClaim := out.planned.First == 0 && d.jobs.Load() == 0
	if !isClaim {
		select {
		case <-d.claimed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if _, err := d.sender.publish(ctx, out, 0); err != nil {
		return err
	}
	d.jobs.Add(1)
	if !isClaim {
		return nil
	}
	if err := d.checkCapacity(ctx, afterFirstJob); err != nil {
		return err
	}
	close(d.claimed)
	return nil
}

// planMember makes the sender of a member, whose jobs each describe it.
func (d *detachment) planMember(number int, job *schema.Job) error {
	job = new(*job)
	job.Output = nil // the caller of Collect writes the output
	description, err := describeBatch(job)
	if err != nil {
		return err
	}
	id := d.id
	if d.members > 0 {
		id = memberID(id, number)
	}
	job.ID = cmp.Or(job.ID, id)
	job.Keep = cmp.Or(job.Keep, schema.DefaultKeep)
	s, err := d.producer.newSender(queue.DetachedPrefix+id, job, len(description))
	if err != nil {
		return err
	}
	for stream, bytes := range s.footprint() {
		d.footprint[stream] += bytes
	}
	s.minBlobKeep = schema.DefaultKeep
	s.meta = jobMeta{
		Batch:     description,
		PerJob:    s.plan.split.UnitsPerJob,
		PerPiece:  s.plan.split.FramesPerPiece,
		Footprint: new(d.footprint),
		Members:   d.members,
	}
	d.sender = s
	return nil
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
