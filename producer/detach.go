package producer

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/op/split"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// Detach stores the batch, as Stream would read it, and returns its id for
// Collect. It needs no worker. The results are kept for job.Keep.
//
// The whole batch and its results must wait in the streams. So that others can
// still work, one that would take a stream past half full is refused as too_large.
func (p *Producer) Detach(ctx context.Context, job *schema.Job, input io.Reader) (id string, err error) {
	return p.detach(ctx, job.Op, 0, func(int) (*schema.Job, io.Reader, error) { return job, input, nil })
}

// DetachAll is like Detach for several batches, such as a folder's files, which become the members of one.
// They share an id, a line in `fftq batches`, which shows op, and a share of the workers. See Members.
// It calls open for each number below count, in order, and has read one input when it asks for the next.
// If any member cannot be stored, none is kept.
func (p *Producer) DetachAll(ctx context.Context, op schema.Op, count int, open func(number int) (*schema.Job, io.Reader, error)) (id string, err error) {
	if count < 1 {
		return "", fmt.Errorf("a detached batch needs at least one member, and has %d", count)
	}
	return p.detach(ctx, op, count, open)
}

// detachment is one call of Detach or DetachAll.
type detachment struct {
	producer *Producer
	id       string
	members  int // 0 for Detach
	op       schema.Op
	listing  *listing

	sender   *sender       // of the member that is being stored
	claimed  chan struct{} // is closed once that member may store its other jobs
	earlier  footprint     // of the members before it
	capacity capacity
	jobs     atomic.Int64 // stored so far
}

func (p *Producer) detach(ctx context.Context, op schema.Op, members int, open func(int) (*schema.Job, io.Reader, error)) (string, error) {
	ctx, fail := p.whileAlive(ctx)
	defer fail(nil)
	d := &detachment{producer: p, id: strings.ToLower(rand.Text()[:26]), members: members, op: cmp.Or(op, schema.FFT)}
	batch := queue.BatchKey{Group: queue.DetachedPrefix + d.id}

	err := d.storeMembers(ctx, fail, batch, open)
	if d.listing == nil { // nothing was stored
		return "", err
	}
	d.listing.stop()
	if err == nil {
		d.recordAsStored(ctx)
	}
	err = p.orCancelled(batch, err)
	if err == nil {
		return d.id, nil
	}
	if err := p.queue.RemoveBatch(ctx, batch, p.queue.SharesResults()); err != nil {
		p.log.Warn("could not withdraw the batch's jobs; their results will expire", zap.Error(err))
	}
	return "", err
}

// recordAsStored writes the batch's last record. Without it, an earlier one would show the batch as abandoned.
func (d *detachment) recordAsStored(ctx context.Context) {
	l := d.listing
	record := l.record()
	record.Jobs = int(d.jobs.Load())
	if !l.hasRecords {
		l.write(ctx, record)
		return
	}
	if err := d.producer.queue.CorrectRecord(ctx, l.batch, record, l.lifetime); err != nil {
		d.producer.log.Warn("the batch is stored, but `fftq batches` may show it as abandoned or incomplete", zap.Error(err))
	}
}

func (d *detachment) storeMembers(ctx context.Context, fail func(error), batch queue.BatchKey, open func(int) (*schema.Job, io.Reader, error)) error {
	for number := range max(1, d.members) {
		job, input, err := open(number)
		if err != nil {
			return err
		}
		if err := d.planMember(ctx, number, job); err != nil {
			return err
		}
		if number == 0 {
			d.listing = d.producer.newListing(batch, d.sender.routes, Summary{Op: d.op})
			// Results are kept from when they are made, and the jobs may first wait for a worker.
			// If this producer is killed, only its record shows that the batch is not whole.
			d.listing.lifetime = d.sender.plan.job.Keep + schema.DefaultKeep
			d.listing.start(fail)
		}
		d.storeJobs(ctx, fail, input)
		d.earlier = *d.sender.meta.Footprint
		if err := context.Cause(ctx); err != nil {
			return err
		}
	}
	if d.members > 1 { // others may have been detached since the last look
		return d.checkCapacity(ctx, afterFirstJob)
	}
	return nil
}

// planMember chooses the sender of a member that fits in the streams.
func (d *detachment) planMember(ctx context.Context, number int, job *schema.Job) error {
	byBytes, err := d.newSender(number, job, math.Inf(1))
	if err != nil {
		return err
	}
	d.claimed = make(chan struct{})
	if number > 0 {
		close(d.claimed)
		d.sender = byBytes
		// Looking at the server for each small file of a folder would be slow.
		if byBytes.usesBlobs() || time.Since(d.capacity.checked) > time.Second {
			return d.checkCapacity(ctx, afterFirstJob)
		}
		return d.capacity.check(byBytes.meta.Footprint, afterFirstJob)
	}
	if byWork := d.cutByWork(job, byBytes); byWork != nil {
		d.sender = byWork
		if d.checkCapacity(ctx, beforeFirstJob) == nil {
			return nil
		}
	}
	d.sender = byBytes
	return d.checkCapacity(ctx, beforeFirstJob)
}

// cutByWork returns a sender of shorter jobs than byBytes has, or nil. Pieces repeat their overlap, and each piece
// of an average returns a whole spectrum. So a batch is cut by work only as far as that takes little space.
func (d *detachment) cutByWork(job *schema.Job, byBytes *sender) *sender {
	if d.members > 1 { // the growth would add up
		return nil
	}
	const streamsPerGrowth = 32
	maxGrowth := float64(byBytes.limits.Stream / streamsPerGrowth)
	for work := float64(split.JobWork); ; work *= 2 {
		s, err := d.newSender(0, job, work)
		if err != nil || s.plan.split.Jobs() <= byBytes.plan.split.Jobs() {
			return nil
		}
		if s.meta.Footprint.growthOver(byBytes.meta.Footprint) <= maxGrowth {
			return s
		}
	}
}

func (d *detachment) checkCapacity(ctx context.Context, when capacityCheck) error {
	if err := d.measureCapacity(ctx); err != nil {
		return err
	}
	return d.capacity.check(d.sender.meta.Footprint, when)
}

// storeJobs stores the present member. Errors go to fail.
func (d *detachment) storeJobs(ctx context.Context, fail func(error), input io.Reader) {
	if err := d.storeLongWindow(ctx); err != nil {
		fail(err)
		return
	}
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

// newSender returns a sender whose jobs each describe their member.
func (d *detachment) newSender(number int, job *schema.Job, maxJobWork float64) (*sender, error) {
	job = new(*job)
	job.Output = nil // the caller of Collect writes the output
	description, longWindow, err := describeBatch(job)
	if err != nil {
		return nil, err
	}
	id := d.id
	if d.members > 0 {
		id = memberID(id, number)
	}
	job.ID = cmp.Or(job.ID, id)
	job.Keep = cmp.Or(job.Keep, schema.DefaultKeep)
	descriptionBytes := len(description)
	if longWindow != nil {
		descriptionBytes += windowKeyBytes
	}
	s, err := d.producer.newSender(queue.DetachedPrefix+id, job, descriptionBytes, maxJobWork)
	if err != nil {
		return nil, err
	}
	s.longWindow = longWindow
	total := s.footprint()
	for stream, bytes := range d.earlier {
		total[stream] += bytes
	}
	s.minBlobKeep = schema.DefaultKeep
	s.meta = jobMeta{
		Batch:     description,
		PerJob:    s.plan.split.UnitsPerJob,
		PerPiece:  s.plan.split.FramesPerPiece,
		Footprint: total,
		Members:   d.members,
	}
	return s, nil
}
