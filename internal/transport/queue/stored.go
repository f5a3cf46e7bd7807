package queue

import (
	"context"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// lookUp returns the stream, or nil if there is none. The handle is new, since its Info writes to it.
func (q *Queue) lookUp(ctx context.Context, s *stream) (jetstream.Stream, error) {
	found, err := q.js.Stream(ctx, s.name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, nil
	}
	return found, err
}

// list counts the messages under each subject that matches a pattern, both less
// the stream's prefix. The answer is the leader's, so it is up to date.
func (q *Queue) list(ctx context.Context, s *stream, pattern string) (map[string]int, error) {
	ctx, cancel := context.WithTimeout(ctx, requestWait)
	defer cancel()
	found, err := q.lookUp(ctx, s)
	if found == nil {
		return nil, err
	}
	info, err := found.Info(ctx, jetstream.WithSubjectFilter(s.prefix+pattern))
	if err != nil {
		return nil, err
	}
	if c := info.Cluster; c != nil && len(c.Replicas) > 0 && c.Leader == "" {
		return nil, nats.ErrTimeout // with no leader any replica answers, however far behind
	}
	counts := map[string]int{}
	for subject, count := range info.State.Subjects {
		counts[strings.TrimPrefix(subject, s.prefix)] = int(count)
	}
	return counts, nil
}

// listSurely is list, tried until it has an answer.
func (q *Queue) listSurely(ctx context.Context, s *stream, pattern string) (counts map[string]int, err error) {
	err = q.retry(ctx, func() error {
		counts, err = q.list(ctx, s, pattern)
		return err
	})
	return counts, err
}

// Stored counts the jobs with this tag, those being worked on too, and then its
// results. In that order none is missed: a job leaves only after its result is stored.
func (q *Queue) Stored(ctx context.Context, tag string) (jobs, results int, err error) {
	queued, err := q.listSurely(ctx, q.jobs, tag)
	if err != nil {
		return 0, 0, err
	}
	answered, err := q.listSurely(ctx, q.results, tag)
	return queued[tag], answered[tag], err
}

// get reads one message, or returns nil if there is none. Any replica may answer.
func (q *Queue) get(ctx context.Context, s *stream, read func(context.Context, jetstream.Stream) (*jetstream.RawStreamMsg, error)) (m *jetstream.RawStreamMsg, err error) {
	wait := requestWait
	err = q.retry(ctx, func() error {
		if s.current.Load() == nil || err != nil {
			if err = q.ensure(ctx, s); err != nil {
				return err
			}
		}
		waiting, cancel := context.WithTimeout(ctx, wait)
		defer cancel()
		wait = min(2*wait, time.Minute) // the link may be slow
		if m, err = read(waiting, s.current.Load()); errors.Is(err, jetstream.ErrMsgNotFound) {
			m, err = nil, nil
		}
		return err
	})
	return m, err
}

func (q *Queue) last(ctx context.Context, s *stream, subject string) (*jetstream.RawStreamMsg, error) {
	return q.get(ctx, s, func(ctx context.Context, from jetstream.Stream) (*jetstream.RawStreamMsg, error) {
		return from.GetLastMsgForSubject(ctx, s.prefix+subject)
	})
}

// ResultAfter returns the tag's first result beyond a position, which starts at
// 0, and that result's position. It returns nil if there is none, and removes nothing.
func (q *Queue) ResultAfter(ctx context.Context, tag string, position uint64) ([]byte, uint64, error) {
	m, err := q.get(ctx, q.results, func(ctx context.Context, from jetstream.Stream) (*jetstream.RawStreamMsg, error) {
		return from.GetMsg(ctx, position+1, jetstream.WithGetMsgSubject(q.results.prefix+tag))
	})
	if m == nil {
		return nil, position, err
	}
	return m.Data, m.Sequence, nil
}

// OnePerTag passes on one stored job of each tag that matches a pattern, and then one stored result of each.
func (q *Queue) OnePerTag(ctx context.Context, pattern string, job, result func(tag string, message []byte)) error {
	for _, s := range []*stream{q.jobs, q.results} {
		tags, err := q.listSurely(ctx, s, pattern)
		if err != nil {
			return err
		}
		for tag := range tags {
			switch m, err := q.last(ctx, s, tag); {
			case err != nil:
				return err
			case m != nil && s == q.jobs:
				job(tag, m.Data)
			case m != nil:
				result(tag, m.Data)
			}
		}
	}
	return nil
}

// NearlyFullStream returns the name of a stream in which results may be waiting for room, or "".
func (q *Queue) NearlyFullStream(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, requestWait)
	defer cancel()
	for _, s := range []*stream{q.results, q.Outputs.stream} {
		if found, _ := q.lookUp(ctx, s); found != nil {
			if info := found.CachedInfo(); info.Config.MaxBytes > 0 && int64(info.State.Bytes) > info.Config.MaxBytes/4*3 {
				return s.name
			}
		}
	}
	return ""
}

// Usage is how full a stream is, in bytes.
type Usage struct {
	Stream     string
	Used, Size int
}

// Usage returns how full the streams of jobs and of results are.
func (q *Queue) Usage(ctx context.Context) (jobs, results Usage, err error) {
	if jobs, err = q.fill(ctx, q.jobs); err == nil {
		results, err = q.fill(ctx, q.results)
	}
	return jobs, results, err
}

func (q *Queue) fill(ctx context.Context, s *stream) (Usage, error) {
	if err := q.retry(ctx, func() error { return q.ensure(ctx, s) }); err != nil {
		return Usage{}, err
	}
	state := s.current.Load()
	return Usage{s.name, int(min(state.CachedInfo().State.Bytes, math.MaxInt)), state.bytes}, nil
}

// purge removes the messages whose subject matches a pattern.
func (q *Queue) purge(ctx context.Context, s *stream, pattern string) error {
	ctx, cancel := context.WithTimeout(ctx, requestWait)
	defer cancel()
	found, err := q.lookUp(ctx, s)
	if found == nil {
		return err
	}
	return found.Purge(ctx, jetstream.WithPurgeSubject(s.prefix+pattern))
}

// tidyWait outlasts the election of a leader.
const tidyWait = 15 * time.Second

// tidy purges. Once ctx has ended it still tries, but only briefly, and only if the server is there.
func (q *Queue) tidy(ctx context.Context, s *stream, pattern string) error {
	patient, cancel := context.WithTimeout(ctx, tidyWait)
	defer cancel()
	err := q.retry(patient, func() error {
		if !q.conn.IsConnected() {
			return nats.ErrDisconnected
		}
		return q.purge(patient, s, pattern)
	})
	if err != nil && ctx.Err() != nil {
		return q.onTheWayOut(func(ctx context.Context) error { return q.purge(ctx, s, pattern) })
	}
	return err
}

// onTheWayOut tries once, unless the server is gone or has just let such a try
// time out. A machine that is switched off would make each of them wait in turn.
func (q *Queue) onTheWayOut(f func(context.Context) error) error {
	if last := q.unanswered.Load(); !q.conn.IsConnected() || last != nil && time.Since(*last) < requestWait {
		return nats.ErrDisconnected
	}
	ctx, cancel := context.WithTimeout(context.Background(), requestWait)
	defer cancel()
	err := f(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		q.unanswered.Store(new(time.Now()))
	}
	return err
}

// Withdraw removes the jobs, the results and the blobs whose tag matches a
// pattern, also after ctx has ended. Results that may have other readers stay.
func (q *Queue) Withdraw(ctx context.Context, pattern string) error {
	err := q.tidy(ctx, q.jobs, pattern)
	if err == nil {
		err = q.Inputs.Remove(ctx, pattern, "*")
	}
	if err != nil || q.SharesResults() {
		return err
	}
	if err := q.tidy(ctx, q.results, pattern); err != nil {
		return err
	}
	return q.Outputs.Remove(ctx, pattern, "*")
}

// SharesResults reports whether the stream of results is no work queue, so that a result may have several readers.
func (q *Queue) SharesResults() bool { return q.results.current.Load().shared }
