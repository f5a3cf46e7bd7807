package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"regexp"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
)

// NewAttachedName returns what the tags of a producer that waits for its results begin with.
// Each tag is that name, a dot and a number. Once such a producer is gone, nobody needs its messages.
func NewAttachedName() string { return "attached." + rand.Text()[:26] }

var attachedName = regexp.MustCompile(`^attached\.[A-Z2-7]{26}\b`)

const (
	sweepInterval = 2 * time.Second
	// goneAfter is how long a producer shows no sign of life before its messages are removed.
	// If it is only suspended, it sends its jobs again when it wakes.
	goneAfter = 10 * time.Second
)

// signOfLife is what a consumer's state says about its reader.
type signOfLife struct {
	pulling          bool
	delivered, acked uint64
}

// sweeper is the state of RemoveAbandoned.
type sweeper struct {
	queue *Queue
	// suspects are the producers that have messages in a full stream, by name.
	suspects map[string]suspect
}

type suspect struct {
	last  signOfLife
	since time.Time // when it last showed life, or was first seen
}

// RemoveAbandoned keeps removing what killed producers have left, whenever that could hold up others.
// It returns when ctx ends, or with ErrDenied if this user may not look at producers' consumers.
func (q *Queue) RemoveAbandoned(ctx context.Context) error {
	q.sweeps.Store(true)
	s := &sweeper{queue: q}
	for pause(ctx, sweepInterval) == nil {
		if err := s.sweep(ctx); errors.Is(err, ErrDenied) {
			return err
		}
	}
	return nil
}

func (s *sweeper) sweep(ctx context.Context) error {
	earlier := s.suspects
	s.suspects = map[string]suspect{} // so an error starts every count again
	names, err := s.namesInFullStreams(ctx)
	if err != nil {
		return err
	}
	for name := range names {
		now, err := s.lookForLife(ctx, name)
		if err != nil {
			return err
		}
		known, wasSeen := earlier[name]
		if !wasSeen || now.pulling || now != known.last {
			known = suspect{last: now, since: time.Now()}
		}
		s.suspects[name] = known
		if time.Since(known.since) < goneAfter {
			continue
		}
		s.queue.config.Log.Warn("removing the jobs and results of a producer that is gone", zap.String("queue", s.queue.Name), zap.String("tag", name))
		if err := s.queue.Withdraw(ctx, name+".*"); err != nil {
			return err
		}
	}
	return nil
}

// namesInFullStreams returns the producers that have messages in a stream that is at least 40% full.
func (s *sweeper) namesInFullStreams(ctx context.Context) (map[string]bool, error) {
	q := s.queue
	names := map[string]bool{}
	streams := []*stream{q.jobs, q.Inputs.stream}
	if !q.SharesResults() { // shared results stay after their producer has gone, and Withdraw leaves them
		streams = append(streams, q.results, q.Outputs.stream)
	}
	for _, stream := range streams {
		found, err := q.lookUp(ctx, stream)
		if err != nil {
			return nil, err
		}
		// One blob may fill a little under half its stream, and then leave no space for a larger one.
		if found == nil || fullness(found) < 0.4 {
			continue
		}
		subjects, err := q.countBySubjectOnce(ctx, stream, "attached.>")
		if err != nil {
			return nil, err
		}
		for subject := range subjects {
			if name := attachedName.FindString(subject); name != "" {
				names[name] = true
			}
		}
	}
	return names, nil
}

func (s *sweeper) lookForLife(ctx context.Context, name string) (signOfLife, error) {
	q := s.queue
	before := q.conn.LastError()
	info, err := q.consumerInfo(ctx, q.results, resultsConsumer(name+".*"))
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		return signOfLife{}, nil
	}
	if err != nil {
		if denial := lastDenial(q.conn, before); denial != nil {
			return signOfLife{}, denial
		}
		return signOfLife{}, err
	}
	return signOfLife{pulling: info.NumWaiting > 0, delivered: info.Delivered.Consumer, acked: info.AckFloor.Consumer}, nil
}
