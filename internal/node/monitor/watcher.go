package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/fftq/fftq/internal/transport/queue"
)

// Report is what `fftq status` and `fftq batches` know at one moment.
type Report struct {
	Status
	BatchList

	Farewells []Farewell // since the last report
	// QueuesError and BatchesError say why those could not be listed.
	QueuesError, BatchesError string
}

// Watcher reports on a server again and again. It repeats costly and denied requests only now and then.
// It is for one goroutine at a time, and lasts as long as its connection.
type Watcher struct {
	conn      *nats.Conn
	names     []string
	lister    *BatchLister
	farewells farewellInbox

	workers []Worker // of the last report
	stores  map[string]finding
	denials map[string]finding // by what was asked
}

// finding is the outcome of a request that is not made each time.
type finding struct {
	err error
	at  time.Time
}

const (
	// A check of a store makes the server write a file, and a denial makes it log a line.
	storeCheckInterval = 20 * time.Second
	denialInterval     = time.Minute

	pingLimit = 3 * time.Second
	// queuesLimit lets the workers be reported even if the server's JetStream is silent.
	queuesLimit = 10 * time.Second
)

// NewWatcher returns a watcher of the named queues. With no names, it watches all queues that the user can find.
func NewWatcher(conn *nats.Conn, queueNames []string) *Watcher {
	return &Watcher{
		conn:      conn,
		names:     queueNames,
		lister:    NewBatchLister(conn, queueNames),
		farewells: farewellInbox{conn: conn},
		stores:    map[string]finding{},
		denials:   map[string]finding{},
	}
}

// Look fails only if the server does not answer. The report names whatever else could not be seen.
func (w *Watcher) Look(ctx context.Context) (*Report, error) {
	if err := w.ping(ctx); err != nil {
		return nil, err
	}
	report := &Report{}
	w.addWorkers(ctx, report)
	w.addQueuesAndBatches(ctx, report)
	// If the server has gone meanwhile, the workers' silence says nothing about them.
	if err := w.ping(ctx); err != nil {
		return nil, err
	}
	report.Farewells = w.farewells.take()
	return report, nil
}

func (w *Watcher) ping(ctx context.Context) error {
	if !w.conn.IsConnected() {
		return errors.New("the connection is broken")
	}
	ctx, cancel := context.WithTimeout(ctx, pingLimit)
	defer cancel()
	err := w.conn.FlushWithContext(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the server has not answered within %s", pingLimit)
	}
	return err
}

// unlessDenied calls ask, unless that was denied a short while ago. Then it returns that denial.
func (w *Watcher) unlessDenied(what string, ask func() error) error {
	if last, ok := w.denials[what]; ok && time.Since(last.at) < denialInterval {
		return last.err
	}
	delete(w.denials, what)
	err := ask()
	if errors.Is(err, queue.ErrDenied) {
		w.denials[what] = finding{err: err, at: time.Now()}
	}
	return err
}

func (w *Watcher) addWorkers(ctx context.Context, report *Report) {
	err := w.unlessDenied("workers", func() error {
		// Ask before, for a worker that ends just after its answer, and after, for one that has only just begun.
		if err := w.farewells.ask(); err != nil {
			return err
		}
		found, err := findWorkers(ctx, w.conn, w.workers...)
		if err != nil {
			return err
		}
		w.workers = workersOfQueues(found, w.names)
		return w.farewells.ask()
	})
	// The lister then need not ask the workers again.
	w.lister.roster = roster{conn: w.conn, workers: w.workers, isKnown: err == nil, asked: time.Now()}
	if err != nil {
		report.WorkersError = err.Error()
		return
	}
	report.Workers = w.workers
}

func (w *Watcher) addQueuesAndBatches(ctx context.Context, report *Report) {
	ctx, cancel := context.WithTimeout(ctx, queuesLimit)
	defer cancel()
	names, err := w.findNames(ctx, report)
	if err != nil {
		report.QueuesError = err.Error()
		report.BatchesError = err.Error()
		return
	}
	w.forgetAllBut(names)
	var visible []*queue.Queue
	for _, name := range names {
		q, survey, err := w.survey(ctx, name)
		switch {
		case errors.Is(err, queue.ErrDenied):
			report.Missing = append(report.Missing, fmt.Sprintf("this user may not see queue %s", name))
		case err != nil:
			report.Queues = append(report.Queues, &queue.Survey{Name: name, Streams: map[string]*queue.StreamSurvey{}, Problem: err.Error()})
			report.BatchesError = fmt.Sprintf("queue %s does not answer", name)
		case len(survey.Streams) == 0:
			report.Missing = append(report.Missing, fmt.Sprintf("the server has no queue %s; its first worker creates it", name))
		default:
			report.Queues = append(report.Queues, survey)
			visible = append(visible, q)
		}
	}
	list, err := w.lister.listOf(ctx, visible)
	if err != nil {
		report.BatchesError = err.Error()
		return
	}
	list.Missing = append(report.Missing, list.Missing...)
	report.BatchList = *list
}

// forgetAllBut drops what is kept of the queues that have been deleted.
func (w *Watcher) forgetAllBut(names []string) {
	for name := range w.stores {
		if !slices.Contains(names, name) {
			delete(w.stores, name)
			delete(w.lister.queues, name)
		}
	}
}

func (w *Watcher) findNames(ctx context.Context, report *Report) ([]string, error) {
	if len(w.names) > 0 {
		return w.names, nil
	}
	anyQueue, err := w.lister.queue(queue.DefaultName)
	if err != nil {
		return nil, err
	}
	if !anyQueue.MayList(ctx) {
		report.Missing = append(report.Missing, "this user may not list the queues, so there may be others; name them with --queue")
	}
	return w.lister.findNames(ctx)
}

func (w *Watcher) survey(ctx context.Context, name string) (q *queue.Queue, survey *queue.Survey, err error) {
	if q, err = w.lister.queue(name); err != nil {
		return nil, nil, err
	}
	err = w.unlessDenied("queue "+name, func() (err error) {
		survey, err = q.Survey(ctx)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	if time.Since(w.stores[name].at) > storeCheckInterval {
		w.stores[name] = finding{err: q.CheckStore(ctx), at: time.Now()}
	}
	if err := w.stores[name].err; err != nil {
		survey.Problem = err.Error()
	}
	return q, survey, nil
}
