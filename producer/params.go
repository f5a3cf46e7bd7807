package producer

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/split"
	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// paramStore looks after a batch's kernel, matrix or filters. A small one goes
// in every job. A large one is stored once, as a blob that all the jobs name.
type paramStore struct {
	inlineBytes int // of the small ones together
	largeBytes  int // of the large ones together

	queue *queue.Queue
	tag   string
	place place.Place

	mu sync.Mutex
	// stored maps each large array to the array that names its blob, or to nil while it has none.
	stored map[*schema.Array]*schema.Array
}

func newParamStore(q *queue.Queue, tag string, params *schema.Params, plan *split.Plan) *paramStore {
	s := &paramStore{
		inlineBytes: plan.InlineBytes,
		largeBytes:  plan.LargeBytes,
		queue:       q,
		tag:         tag,
		place:       paramsPlace(q, tag),
		stored:      map[*schema.Array]*schema.Array{},
	}
	for _, key := range plan.LargeParams {
		s.stored[param.Field(params, key).Interface().(*schema.Array)] = nil
	}
	return s
}

// store makes a job's params name the blobs, and writes those that are not stored yet.
// The blobs stay for the whole batch, so it makes the stream large enough for a job's inputBytes beside them.
func (s *paramStore) store(ctx context.Context, params *schema.Params, keep time.Duration, inputBytes int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, field := range params.Arrays() {
		original := *field
		stored, isLarge := s.stored[original]
		if !isLarge {
			continue
		}
		if stored == nil {
			if _, err := s.queue.Inputs.Prepare(ctx, s.tag, s.largeBytes+inputBytes); err != nil {
				return err
			}
			stored = new(*original)
			if err := s.place.Store(ctx, stored, keep); err != nil {
				return err
			}
			s.stored[original] = stored
		}
		*field = stored
	}
	return nil
}

// lost returns those of a stored job's params that the server no longer holds.
func (s *paramStore) lost(ctx context.Context, params *schema.Params) []*schema.Array {
	var lost []*schema.Array
	for _, field := range params.Arrays() {
		array := *field
		if inputPlaces(s.queue, s.tag).Of(array).IsLost(ctx, array) {
			lost = append(lost, array)
		}
	}
	return lost
}

// forgetLost makes the next call of store write the job's lost params again.
// A blob that is still whole stays, because workers may be fetching it for other jobs.
func (s *paramStore) forgetLost(ctx context.Context, params *schema.Params) {
	lost := s.lost(ctx, params)
	s.mu.Lock()
	defer s.mu.Unlock()
	for original, stored := range s.stored {
		if slices.Contains(lost, stored) {
			s.place.Remove(ctx, stored) // some of its chunks may be left
			s.stored[original] = nil
		}
	}
}
