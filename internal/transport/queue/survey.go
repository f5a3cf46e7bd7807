package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// requestOnce makes requests with no retry, for a caller that reports on the server and should not wait for it.
func (q *Queue) requestOnce(ctx context.Context, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := q.detectDenial(func() error { return f(ctx) })
	if q.isClusterSilent(err) {
		return fmt.Errorf("%w; %s", err, clusterAdvice)
	}
	return err
}

// Names returns the queues that the server has.
func (q *Queue) Names(ctx context.Context) (names []string, err error) {
	err = q.requestOnce(ctx, func(ctx context.Context) error {
		prefix := newStream("jobs", "").name
		streams := q.js.StreamNames(ctx)
		for stream := range streams.Name() {
			if name, ok := strings.CutPrefix(stream, prefix); ok && CheckName(name) == nil {
				names = append(names, name)
			}
		}
		return streams.Err()
	})
	slices.Sort(names)
	return names, cmp.Or(q.explainAbsence(err), err)
}

// ErrNoQueue means that a queue has not been created.
var ErrNoQueue = errors.New("the server has no queue")

// CheckExists returns ErrNoQueue if the queue has no streams. It is for a reader, which should not create them.
func (q *Queue) CheckExists(ctx context.Context) error {
	return q.retry(ctx, func() error {
		for _, s := range []*stream{q.jobs, q.results} {
			found, err := q.lookUp(ctx, s)
			if err != nil {
				return q.explain(s, err)
			}
			if found != nil && !isPlaceholder(found) {
				return nil
			}
		}
		return fmt.Errorf("%w %s; check --queue", ErrNoQueue, q.Name)
	})
}

// Survey is the present state of a queue. Its JSON is what `fftq status` prints.
type Survey struct {
	Name    string                   `json:"name"`
	Backlog int                      `json:"backlog"` // the jobs that are stored, those being worked on too
	Streams map[string]*StreamSurvey `json:"streams"` // those that exist, of jobs, results, inputs and outputs

	// Problem says why the queue takes no jobs or results, and what would help. Survey leaves it empty: see CheckStore.
	Problem string `json:"problem,omitempty"`
}

// ServerVersion returns the version of the server that holds the queue's jobs, or "" if that is not known.
func (s *Survey) ServerVersion() string {
	jobs := s.Streams["jobs"]
	if jobs == nil {
		return ""
	}
	return jobs.Info.Config.Metadata["_nats.ver"]
}

// StreamSurvey is the present state of one stream.
type StreamSurvey struct {
	Messages int     `json:"messages"`
	Bytes    int     `json:"bytes"`
	MaxBytes int     `json:"max_bytes"` // -1 if it has no limit
	Fullness float64 `json:"fullness"`  // 0 to 1
	Replicas int     `json:"replicas"`

	Info *jetstream.StreamInfo `json:"-"`
}

// Survey looks the queue's streams up, and creates none.
func (q *Queue) Survey(ctx context.Context) (*Survey, error) {
	survey := &Survey{Name: q.Name, Streams: map[string]*StreamSurvey{}}
	for kind, s := range map[string]*stream{"jobs": q.jobs, "results": q.results, "inputs": q.Inputs.stream, "outputs": q.Outputs.stream} {
		var found jetstream.Stream
		err := q.requestOnce(ctx, func(ctx context.Context) (err error) {
			found, err = q.lookUp(ctx, s)
			return err
		})
		if err != nil {
			return nil, q.explain(s, err)
		}
		if found == nil || isPlaceholder(found) {
			continue
		}
		info := found.CachedInfo()
		one := &StreamSurvey{
			Messages: int(info.State.Msgs),
			Bytes:    int(info.State.Bytes),
			MaxBytes: int(info.Config.MaxBytes),
			Fullness: fullness(found),
			Replicas: info.Config.Replicas,
			Info:     info,
		}
		survey.Streams[kind] = one
		if s == q.jobs {
			survey.Backlog = one.Messages
		}
	}
	return survey, nil
}

// Probe finds out whether this user may publish jobs, and results, without storing any.
// Its messages expect a stream of another name, so a stream that gets one refuses it.
func (q *Queue) Probe(ctx context.Context) (jobs, results error) {
	try := func(s *stream) error {
		err := q.requestOnce(ctx, func(ctx context.Context) error {
			_, err := q.js.PublishMsg(ctx, &nats.Msg{Subject: s.prefix + "probe"}, jetstream.WithExpectStream("none"), jetstream.WithRetryAttempts(0))
			return err
		})
		if errors.As(err, new(*jetstream.APIError)) { // the message has reached the stream
			return nil
		}
		return err
	}
	return try(q.jobs), try(q.results)
}

// Empty removes all the queue's jobs, results and blobs.
func (q *Queue) Empty(ctx context.Context) error {
	for _, s := range []*stream{q.jobs, q.Inputs.stream, q.results, q.Outputs.stream} {
		if err := q.purge(ctx, s, ">"); err != nil {
			return q.explain(s, err)
		}
	}
	return nil
}
