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

// room is the bytes that a whole detached batch takes in each stream.
type room [4]float64

// The streams.
const (
	inJobs = iota
	inInputs
	inResults
	inOutputs
)

func (s *sender) takes() *room {
	var r room
	parts := float64(s.units()) / float64(max(1, min(s.perPart, s.units())))
	r[inJobs], r[inResults] = (parts+1)*float64(s.overhead), (parts+1)*float64(s.overhead)
	if s.params.bytes > 0 {
		r[inInputs] = float64(s.queue.Inputs.Stored(s.tag, s.params.bytes))
	}
	if s.inputIsBlob() {
		r[inInputs] += parts * float64(s.queue.Inputs.Stored(s.tag, s.inBytes))
	} else {
		r[inJobs] += parts * float64(s.inBytes)
	}
	if s.outputIsBlob() {
		r[inOutputs] = parts * float64(s.queue.Outputs.Stored(s.tag, s.outBytes))
	} else {
		r[inResults] += parts * float64(s.outBytes)
	}
	return &r
}

// others returns what the other detached batches take or will take, by their ids.
func (s *sender) others(ctx context.Context) (map[string]room, error) {
	others := map[string]room{}
	note := func(tag string, meta []byte, queued bool) {
		var m partMeta
		id := strings.TrimPrefix(tag, queue.DetachedPrefix)
		if _, known := others[id]; !known && tag != s.tag && msgpack.Unmarshal(meta, &m) == nil && m.Takes != nil {
			if !queued {
				m.Takes[inJobs], m.Takes[inInputs] = 0, 0
			}
			others[id] = *m.Takes
		}
	}
	return others, s.queue.Samples(ctx, queue.DetachedPrefix+"*", func(tag string, message []byte) {
		job, _ := schema.DecodeJob(message) // it has its meta if that can be read
		note(tag, job.Meta, true)
	}, func(tag string, message []byte) {
		if result, err := schema.DecodeResult(message); err == nil {
			note(tag, result.Meta, false)
		}
	})
}

// checkRoom refuses a batch that, with the other detached ones, would take a stream
// past half full. Before the batch has begun, all that the streams hold counts.
func (s *sender) checkRoom(ctx context.Context, before bool) error {
	others, err := s.others(ctx)
	if err != nil {
		return err
	}
	var fills [4]queue.Fill
	if fills[inJobs], fills[inResults], err = s.queue.Fill(ctx); err == nil && s.meta.Takes[inInputs] > 0 {
		fills[inInputs], err = s.queue.Inputs.Fill(ctx, s.tag, s.inBytes+s.params.bytes)
	}
	if err == nil && s.meta.Takes[inOutputs] > 0 {
		fills[inOutputs], err = s.queue.Outputs.Fill(ctx, s.tag, s.outBytes)
	}
	var worst queue.Fill
	var most float64
	for i, fill := range fills {
		var total float64
		for _, other := range others {
			total += other[i]
		}
		if before {
			total = max(total, float64(fill.Used))
		}
		if total += s.meta.Takes[i]; fill.Stream != "" && total > float64(fill.Size)/2 && total > most {
			worst, most = fill, total
		}
	}
	if err != nil || worst.Stream == "" {
		return err
	}
	const mebibyte = 1 << 20
	message := fmt.Sprintf("detached batches may fill only half a stream, and this one would take %s to %.1f of its %.1f MiB; give --stream-bytes %.0fMiB, or do not detach",
		worst.Stream, most/mebibyte, float64(worst.Size)/mebibyte, math.Ceil(2*most/mebibyte*1.01)) // larger streams mean other parts
	if ids := slices.Sorted(maps.Keys(others)); len(ids) > 0 {
		message += fmt.Sprintf(", or collect or purge some of the %d already there: %s", len(ids), strings.Join(ids[:min(len(ids), 5)], " "))
	}
	return &schema.Error{Code: schema.TooLarge, Message: message}
}
