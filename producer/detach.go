package producer

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"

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
	s, err := p.newDetached(queue.DetachedPrefix+id, job)
	if err != nil {
		return "", err
	}
	s.job.ID, s.job.Keep = cmp.Or(job.ID, id), cmp.Or(job.Keep, schema.DefaultKeep)
	ctx, fail := p.whileAlive(ctx)
	defer fail(nil)
	if err := s.checkRoom(ctx, true); err != nil {
		return "", err
	}
	// Others may have found the same room. The first part claims it, and of any two batches the later sees the other's claim.
	claimed := make(chan struct{})
	publish := func(part *parcel) error {
		if part.first > 0 {
			select {
			case <-claimed:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		_, err := s.publish(ctx, part, fmt.Sprint(part.first))
		if err == nil && part.first == 0 {
			if err = s.checkRoom(ctx, false); err == nil {
				close(claimed)
			}
		}
		return err
	}
	if s.sizes.Arrays == 0 {
		err = publish(&parcel{cut: s.cutAt(0), route: s.routes[0]}) // its result tells Collect the shape
	}
	s.eachPart(ctx, input, fail, publish)
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		fail(err)
		s.withdraw(ctx)
		return "", err
	}
	return id, nil
}

// newDetached returns a sender whose parts each describe the batch.
func (p *Producer) newDetached(tag string, job *schema.Job) (*sender, error) {
	job = new(*job)
	job.Output = nil // that is for Collect's caller to write
	described := *job
	described.Input.Data, described.Input.File = nil, nil
	for _, a := range described.Params.Arrays() {
		if a != &described.Params.Filters || job.Params.Average != "max" { // see filtersLast
			*a = &schema.Array{DType: (*a).DType, Shape: (*a).Shape}
		}
	}
	description := schema.AppendJob(nil, &described)
	const most = 15 << 10 // of the 16 KiB of a meta
	if len(description) > most {
		return nil, &schema.Error{Code: schema.TooLarge, Message: fmt.Sprintf(
			"a detached batch has %d bytes for its channels' names, its meta and the filters of a maximum, and these need %d; do not detach", most, len(description))}
	}
	s, err := p.newSender(tag, job, len(description))
	if err == nil {
		s.leastWait = schema.DefaultKeep
		s.meta = partMeta{Batch: description, PerPart: s.perPart, PerPiece: s.perPiece, Takes: s.takes()}
	}
	return s, err
}
