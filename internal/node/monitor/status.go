package monitor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go"

	"github.com/fftq/fftq/internal/transport/queue"
)

// Status is the state of a server's queues and their workers. Its JSON is what `fftq status --json` prints.
type Status struct {
	Queues  []*queue.Survey `json:"queues"`
	Workers []Worker        `json:"workers"`

	WorkersError string `json:"workers_error,omitempty"` // why the workers could not be asked
}

// GatherStatus looks up the named queues and the workers that serve any of them.
// With no names, it returns all queues and all workers. It changes nothing on the server.
//
// It fails if a queue cannot be looked up. If only the workers cannot be asked, it sets WorkersError.
func GatherStatus(ctx context.Context, conn *nats.Conn, queueNames []string) (*Status, error) {
	queues, err := surveyNamedQueues(ctx, conn, queueNames)
	if err != nil {
		return nil, err
	}
	status := &Status{Queues: queues}

	workers, err := findWorkers(ctx, conn)
	if err != nil {
		status.WorkersError = err.Error()
	}
	status.Workers = workersOfQueues(workers, queueNames)
	return status, nil
}

// workersOfQueues sorts the workers, and keeps those that serve any of the named queues. With no names, it keeps all.
func workersOfQueues(workers []Worker, queueNames []string) []Worker {
	if len(queueNames) > 0 {
		workers = slices.DeleteFunc(workers, func(w Worker) bool { return !w.servesAny(queueNames) })
	}
	slices.SortFunc(workers, func(a, b Worker) int { return cmp.Compare(a.Host+a.Label+a.Name, b.Host+b.Label+b.Name) })
	return workers
}

func (w Worker) servesAny(queueNames []string) bool {
	return slices.ContainsFunc(w.Queues, func(name string) bool { return slices.Contains(queueNames, name) })
}

// surveyNamedQueues looks up the named queues, or with no names all that the user can find.
func surveyNamedQueues(ctx context.Context, conn *nats.Conn, names []string) ([]*queue.Survey, error) {
	if len(names) == 0 {
		all, err := NewBatchLister(conn, nil).findNames(ctx)
		if err != nil {
			return nil, err
		}
		names = all
	}
	surveys := []*queue.Survey{} // not nil, so that its JSON is a list
	for _, name := range names {
		survey, err := surveyQueue(ctx, conn, name)
		if err != nil {
			return nil, err
		}
		if len(survey.Streams) == 0 {
			return nil, fmt.Errorf("the server has no queue %s", name)
		}
		surveys = append(surveys, survey)
	}
	return surveys, nil
}

func surveyQueue(ctx context.Context, conn *nats.Conn, name string) (*queue.Survey, error) {
	q, err := queue.New(conn, queue.Config{Name: name})
	if err != nil {
		return nil, err
	}
	survey, err := q.Survey(ctx)
	if err != nil {
		return nil, err
	}
	if err := q.CheckStore(ctx); err != nil {
		survey.Problem = err.Error()
	}
	return survey, nil
}

// FormatFullness says how full a stream is, as in "12% of 256 MiB". For a stream
// with no limit it gives the size, and for one that does not exist a dash.
func FormatFullness(stream *queue.StreamSurvey) string {
	switch {
	case stream == nil:
		return "-"
	case stream.MaxBytes <= 0:
		return humanize.IBytes(uint64(stream.Bytes))
	}
	return fmt.Sprintf("%.0f%% of %s", 100*stream.Fullness, humanize.IBytes(uint64(stream.MaxBytes)))
}
