package producer

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// footprint is the bytes that a whole detached batch takes in each stream.
// It is stored in the jobs' metas, so the order of the streams is fixed.
type footprint [streamCount]float64

// The streams, as indexes of a footprint.
const (
	jobStream = iota
	inputStream
	resultStream
	outputStream
	streamCount
)

// footprint estimates what the batch will take. It is a little too large.
func (s *sender) footprint() *footprint {
	// The last job may be smaller than the others, so it counts as a fraction.
	splitPlan := s.plan.split
	jobs := float64(splitPlan.Units()) / float64(max(1, splitPlan.JobAt(0).Units))
	overhead := float64(splitPlan.Jobs()+1) * float64(s.overheadBytes)

	var f footprint
	f[jobStream] = overhead + jobs*float64(s.params.inlineBytes)
	if s.params.largeBytes > 0 {
		f[inputStream] = float64(s.params.place.Footprint(s.params.largeBytes).InBlobStream)
	}
	if s.longWindow != nil {
		f[inputStream] += float64(s.params.place.Footprint(len(s.longWindow)).InBlobStream)
	}
	for _, input := range s.inputs {
		f[jobStream] += jobs * float64(input.footprint().InMessage)
		f[inputStream] += jobs * float64(input.footprint().InBlobStream)
	}
	f[resultStream] = overhead + jobs*float64(s.output.footprint().InMessage)
	f[outputStream] = jobs * float64(s.output.footprint().InBlobStream)
	return &f
}

// growthOver returns the most that a footprint takes beyond another in any one stream.
func (f *footprint) growthOver(other *footprint) float64 {
	var most float64
	for i := range f {
		most = max(most, f[i]-other[i])
	}
	return most
}

// otherFootprints returns what the other detached batches take or will take, by their ids.
func (d *detachment) otherFootprints(ctx context.Context) (map[string]footprint, error) {
	metas, err := d.producer.detachedMetas(ctx, queue.DetachedPrefix+">")
	others := map[string]footprint{}
	for id, meta := range metas {
		if id == d.id || meta.Footprint == nil {
			continue
		}
		if !meta.hasJobs {
			meta.Footprint[jobStream] = 0
			meta.Footprint[inputStream] = 0
		}
		others[id] = *meta.Footprint
	}
	return others, err
}

// streamUsage returns how full the streams are. It leaves the entries of the blob streams that the batch does not need empty.
func (s *sender) streamUsage(ctx context.Context) (usage [streamCount]queue.Usage, err error) {
	q := s.producer.queue
	usage[jobStream], usage[resultStream], err = q.Usage(ctx)
	if err != nil {
		return usage, err
	}
	own := s.footprint()
	if own[inputStream] > 0 {
		usage[inputStream], err = q.Inputs.Prepare(ctx, s.tag, s.inputBytes()+s.params.largeBytes+len(s.longWindow))
		if err != nil {
			return usage, err
		}
	}
	if own[outputStream] > 0 {
		usage[outputStream], err = q.Outputs.Prepare(ctx, s.tag, s.output.maxBytes)
	}
	return usage, err
}

// capacity is what a detached batch has found of the space in the streams.
type capacity struct {
	others  map[string]footprint
	usage   [streamCount]queue.Usage
	checked time.Time
}

// measureCapacity looks at the other detached batches, and at the streams that the present member needs.
func (d *detachment) measureCapacity(ctx context.Context) error {
	others, err := d.otherFootprints(ctx)
	if err != nil {
		return err
	}
	usage, err := d.sender.streamUsage(ctx)
	if err != nil {
		return err
	}
	d.capacity.others = others
	d.capacity.checked = time.Now()
	for i, stream := range usage {
		if stream.Stream != "" {
			d.capacity.usage[i] = stream
		}
	}
	return nil
}

// capacityCheck says when a batch's capacity is checked.
type capacityCheck int

const (
	beforeFirstJob capacityCheck = iota // all that the streams hold belongs to others, and counts
	afterFirstJob                       // only the footprints of other detached batches count
)

// check refuses a batch that, with the other detached ones, would take a stream past half full.
func (c *capacity) check(own *footprint, when capacityCheck) error {
	var worst queue.Usage
	var worstBytes float64
	for i, stream := range c.usage {
		var bytes float64
		for _, other := range c.others {
			bytes += other[i]
		}
		if when == beforeFirstJob {
			bytes = max(bytes, float64(stream.Used))
		}
		bytes += own[i]
		if stream.Stream != "" && bytes > float64(stream.Size)/2 && bytes > worstBytes {
			worst, worstBytes = stream, bytes
		}
	}
	if worst.Stream == "" {
		return nil
	}
	return overHalfError(worst, worstBytes, slices.Sorted(maps.Keys(c.others)))
}

// overHalfError says that a stream would hold too many bytes, and what would help.
func overHalfError(stream queue.Usage, bytes float64, otherIDs []string) error {
	const (
		mebibyte = 1 << 20
		margin   = 1.01 // with larger streams the batch is cut differently, which changes its footprint
		idsShown = 5
	)
	message := fmt.Sprintf(
		"detached batches may fill only half a stream, and this one would take %s to %.1f of its %.1f MiB; give --stream-bytes %.0fMiB, or do not detach",
		stream.Stream, bytes/mebibyte, float64(stream.Size)/mebibyte, math.Ceil(2*bytes/mebibyte*margin))
	if len(otherIDs) > 0 {
		shown := otherIDs[:min(len(otherIDs), idsShown)]
		message += fmt.Sprintf(", or collect or purge some of the %d already there: %s", len(otherIDs), strings.Join(shown, " "))
	}
	return &schema.Error{Code: schema.TooLarge, Message: message}
}
