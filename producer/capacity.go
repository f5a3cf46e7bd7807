package producer

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/vmihailenco/msgpack/v5"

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
	for _, input := range s.inputs {
		f[jobStream] += jobs * float64(input.footprint().InMessage)
		f[inputStream] += jobs * float64(input.footprint().InBlobStream)
	}
	f[resultStream] = overhead + jobs*float64(s.output.footprint().InMessage)
	f[outputStream] = jobs * float64(s.output.footprint().InBlobStream)
	return &f
}

// otherFootprints returns what the other detached batches take or will take, by their ids.
func (s *sender) otherFootprints(ctx context.Context) (map[string]footprint, error) {
	others := map[string]footprint{}
	add := func(tag string, encodedMeta []byte, hasJobs bool) {
		id := strings.TrimPrefix(tag, queue.DetachedPrefix)
		if _, known := others[id]; known || tag == s.tag {
			return
		}
		var meta jobMeta
		if err := msgpack.Unmarshal(encodedMeta, &meta); err != nil || meta.Footprint == nil {
			return
		}
		if !hasJobs {
			meta.Footprint[jobStream] = 0
			meta.Footprint[inputStream] = 0
		}
		others[id] = *meta.Footprint
	}
	addJob := func(tag string, message []byte) {
		job, _ := schema.DecodeJob(message) // even a bad job has its meta, if that can be read
		add(tag, job.Meta, true)
	}
	addResult := func(tag string, message []byte) {
		if result, err := schema.DecodeResult(message); err == nil {
			add(tag, result.Meta, false)
		}
	}
	err := s.producer.queue.OnePerTag(ctx, queue.DetachedPrefix+"*", addJob, addResult)
	return others, err
}

// streamUsage returns how full the streams are. It leaves the entries of the blob streams that the batch does not need empty.
func (s *sender) streamUsage(ctx context.Context) (usage [streamCount]queue.Usage, err error) {
	q := s.producer.queue
	usage[jobStream], usage[resultStream], err = q.Usage(ctx)
	if err != nil {
		return usage, err
	}
	if s.meta.Footprint[inputStream] > 0 {
		usage[inputStream], err = q.Inputs.Prepare(ctx, s.tag, s.inputBytes()+s.params.largeBytes)
		if err != nil {
			return usage, err
		}
	}
	if s.meta.Footprint[outputStream] > 0 {
		usage[outputStream], err = q.Outputs.Prepare(ctx, s.tag, s.output.maxBytes)
	}
	return usage, err
}

// capacityCheck says when a batch's capacity is checked.
type capacityCheck int

const (
	beforeFirstJob capacityCheck = iota // all that the streams hold belongs to others, and counts
	afterFirstJob                       // only the footprints of other detached batches count
)

// checkCapacity refuses a batch that, with the other detached ones, would take a stream past half full.
func (s *sender) checkCapacity(ctx context.Context, when capacityCheck) error {
	others, err := s.otherFootprints(ctx)
	if err != nil {
		return err
	}
	usage, err := s.streamUsage(ctx)
	if err != nil {
		return err
	}
	var worst queue.Usage
	var worstBytes float64
	for i, stream := range usage {
		var bytes float64
		for _, other := range others {
			bytes += other[i]
		}
		if when == beforeFirstJob {
			bytes = max(bytes, float64(stream.Used))
		}
		bytes += s.meta.Footprint[i]
		if stream.Stream != "" && bytes > float64(stream.Size)/2 && bytes > worstBytes {
			worst, worstBytes = stream, bytes
		}
	}
	if worst.Stream == "" {
		return nil
	}
	return overHalfError(worst, worstBytes, slices.Sorted(maps.Keys(others)))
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
