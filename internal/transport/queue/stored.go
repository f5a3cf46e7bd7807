package queue

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// lookUp returns the stream, or nil if there is none. Each call gets a new handle, because Info is not safe on a shared one.
func (q *Queue) lookUp(ctx context.Context, s *stream) (jetstream.Stream, error) {
	found, err := ask(ctx, q, s.name, q.js.Stream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, nil
	}
	return found, err
}

// countBySubject counts the messages under each subject that matches a pattern. The pattern and
// the subjects lack the stream's prefix. The answer comes from the leader, so it is up to date.
func (q *Queue) countBySubject(ctx context.Context, s *stream, pattern string) (counts map[string]int, err error) {
	err = q.retry(ctx, func() error {
		counts, err = q.countBySubjectOnce(ctx, s, pattern)
		return err
	})
	return counts, err
}

func (q *Queue) countBySubjectOnce(ctx context.Context, s *stream, pattern string) (map[string]int, error) {
	found, err := q.lookUp(ctx, s)
	if found == nil {
		return nil, err
	}
	var info *jetstream.StreamInfo
	err = q.request(ctx, func(ctx context.Context) (err error) {
		info, err = found.Info(ctx, jetstream.WithSubjectFilter(s.prefix+pattern))
		return err
	})
	if err != nil {
		return nil, err
	}
	if c := info.Cluster; c != nil && len(c.Replicas) > 0 && c.Leader == "" {
		return nil, nats.ErrTimeout // with no leader any replica answers, however far behind, so try again
	}
	counts := map[string]int{}
	for subject, count := range info.State.Subjects {
		counts[strings.TrimPrefix(subject, s.prefix)] = int(count)
	}
	return counts, nil
}

// Stored counts the jobs with this tag, those being worked on too, and then its
// results. In that order none is missed: a job leaves only after its result is stored.
func (q *Queue) Stored(ctx context.Context, tag string) (jobs, results int, err error) {
	queued, err := q.countBySubject(ctx, q.jobs, tag)
	if err != nil {
		return 0, 0, err
	}
	answered, err := q.countBySubject(ctx, q.results, tag)
	return queued[tag], answered[tag], err
}

// readStream calls get, which asks a stream for messages, until it succeeds or finds that there are none. Any replica may answer.
func (q *Queue) readStream(ctx context.Context, s *stream, get func(context.Context, jetstream.Stream) error) error {
	mustLookUp := s.state.Load() == nil
	return q.retry(ctx, func() error {
		if mustLookUp {
			if err := q.ensure(ctx, s); err != nil {
				return err
			}
		}
		mustLookUp = true // if this try fails, the stream may have changed

		err := q.request(ctx, func(ctx context.Context) error { return get(ctx, s.state.Load().handle) })
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		return err
	})
}

// lastMessage reads the newest message of a subject, or returns nil if there is none.
func (q *Queue) lastMessage(ctx context.Context, s *stream, subject string) (message *jetstream.RawStreamMsg, err error) {
	err = q.readStream(ctx, s, func(ctx context.Context, from jetstream.Stream) (err error) {
		message, err = from.GetLastMsgForSubject(ctx, s.prefix+subject)
		return err
	})
	return message, err
}

// TagsOf returns the tags that match a pattern and have jobs, and then those that have results, each with its count.
func (q *Queue) TagsOf(ctx context.Context, pattern string) (jobs, results map[string]int, err error) {
	jobs, err = q.countBySubject(ctx, q.jobs, pattern)
	if err != nil {
		return nil, nil, err
	}
	results, err = q.countBySubject(ctx, q.results, pattern)
	return jobs, results, err
}

// LastJob returns the newest stored job of a tag, or nil.
func (q *Queue) LastJob(ctx context.Context, tag string) ([]byte, error) {
	return dataOf(q.lastMessage(ctx, q.jobs, tag))
}

// LastResult returns the newest stored result of a tag, or nil.
func (q *Queue) LastResult(ctx context.Context, tag string) ([]byte, error) {
	return dataOf(q.lastMessage(ctx, q.results, tag))
}

func dataOf(m *jetstream.RawStreamMsg, err error) ([]byte, error) {
	if m == nil {
		return nil, err
	}
	return m.Data, err
}

// OtherGroups counts the groups with queued jobs, but for that of one tag. All tags of plain clients count as none.
func (q *Queue) OtherGroups(ctx context.Context, tag string) int {
	groups := map[string]bool{}
	for _, pattern := range batchPatterns() {
		tags, _ := q.countBySubjectOnce(ctx, q.jobs, pattern) // those that cannot be seen are not counted
		for other := range tags {
			if batch, ok := BatchOfTag(other); ok {
				groups[batch.Group] = true
			}
		}
	}
	own, _ := BatchOfTag(tag)
	delete(groups, own.Group)
	return len(groups)
}

// NearlyFullStream returns the name of the stream of results or of outputs if it is over three quarters full, or else "".
// Workers may then be waiting for space in it.
func (q *Queue) NearlyFullStream(ctx context.Context) string {
	for _, s := range []*stream{q.results, q.Outputs.stream} {
		found, _ := q.lookUp(ctx, s) // a stream that cannot be looked up is not known to be full
		if found != nil && fullness(found) > 0.75 {
			return s.name
		}
	}
	return ""
}

// fullness returns how full a stream was when it was looked up, from 0 to 1. One with no limit is never full.
func fullness(found jetstream.Stream) float64 {
	info := found.CachedInfo()
	if info.Config.MaxBytes <= 0 {
		return 0
	}
	return float64(info.State.Bytes) / float64(info.Config.MaxBytes)
}

// Usage is how full a stream is, in bytes.
type Usage struct {
	Stream     string
	Used, Size int
}

// Usage returns how full the streams of jobs and of results are.
func (q *Queue) Usage(ctx context.Context) (jobs, results Usage, err error) {
	jobs, err = q.usage(ctx, q.jobs)
	if err != nil {
		return Usage{}, Usage{}, err
	}
	results, err = q.usage(ctx, q.results)
	return jobs, results, err
}

// usage creates or enlarges the stream if it must, and returns how full it is.
func (q *Queue) usage(ctx context.Context, s *stream) (Usage, error) {
	if err := q.retry(ctx, func() error { return q.ensure(ctx, s) }); err != nil {
		return Usage{}, err
	}
	state := s.state.Load()
	used := min(state.handle.CachedInfo().State.Bytes, math.MaxInt)
	return Usage{Stream: s.name, Used: int(used), Size: state.bytes}, nil
}

// SharesResults reports whether a result may have several readers, because the stream of results is not a work queue.
func (q *Queue) SharesResults() bool { return !q.results.state.Load().isWorkQueue }
