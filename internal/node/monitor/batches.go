package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// The states of a batch.
const (
	Running    = "running"
	Waiting    = "waiting"    // its queue has no worker
	Storing    = "storing"    // it is detached, and its producer is still sending it
	Done       = "done"       // it is detached, and every job has a result
	Incomplete = "incomplete" // it is detached and has no jobs left, but some have failed, expired or were never stored
	Abandoned  = "abandoned"  // its producer was killed or is suspended, and has left jobs
	Cancelled  = "cancelled"  // its producer is still sending jobs all the same
)

// Batch is one batch. Its JSON is a line of `fftq batches --json`. What is not known is "" or null.
type Batch struct {
	ID       string   `json:"id"`
	Owner    string   `json:"owner"`
	Op       string   `json:"op"`
	State    string   `json:"state"`
	Priority string   `json:"priority"`
	Detached bool     `json:"detached"`
	Input    string   `json:"input"`
	Queues   []string `json:"queues"`

	Progress    *float64 `json:"progress"` // 0 to 1
	QueuedJobs  int      `json:"queued_jobs"`
	Flagged     int      `json:"flagged"` // parts
	Failed      int      `json:"failed"`
	Cause       string   `json:"cause"` // of a failed part, or else of a flagged one
	Seconds     *float64 `json:"seconds"`
	SecondsLeft *float64 `json:"seconds_left"`
}

// BatchList is the batches of some queues, oldest first.
type BatchList struct {
	Batches []Batch
	// Missing says, in a sentence each, what keeps the list from being whole.
	Missing []string
	// Attendance is what each queue knows of its workers, by the queue's name.
	Attendance map[string]queue.Attendance
}

// BatchLister lists batches. It remembers what cannot change, so keep one to list often. It is for one goroutine at a time.
type BatchLister struct {
	conn   *nats.Conn
	names  []string
	queues map[string]*queue.Queue
	ops    map[string]string // of the batches with no record, by id
	roster roster
}

// NewBatchLister returns a lister of the named queues. With no names, it lists all queues that the user can find.
func NewBatchLister(conn *nats.Conn, queueNames []string) *BatchLister {
	return &BatchLister{conn: conn, names: queueNames, queues: map[string]*queue.Queue{}, roster: roster{conn: conn}}
}

// recordIsFresh is the age up to which a record shows that its producer is alive. It writes one each second.
const recordIsFresh = 3 * time.Second

// List changes nothing on the server. It reads one job or result of each batch that has no record, once, if the user may.
func (l *BatchLister) List(ctx context.Context) (*BatchList, error) {
	queues, err := l.findQueues(ctx)
	if err != nil {
		return nil, err
	}
	return l.listOf(ctx, queues)
}

func (l *BatchLister) listOf(ctx context.Context, queues []*queue.Queue) (*BatchList, error) {
	list := &BatchList{Attendance: map[string]queue.Attendance{}}
	knownOps := l.ops
	l.ops = map[string]string{}
	for _, q := range queues {
		survey, err := q.SurveyBatches(ctx, "")
		if err != nil {
			return nil, fmt.Errorf("queue %s: %w", q.Name, err)
		}
		workers, missing := l.roster.attend(ctx, q, survey.NoRecords)
		list.Missing = append(list.Missing, missing...)
		list.Attendance[q.Name] = workers
		for key, traces := range survey.Batches {
			batch, isListed := describeBatch(ctx, q, key, traces, workers)
			if !isListed {
				continue
			}
			if traces.Record == nil {
				batch.Op = knownOps[batch.ID]
				if batch.Op == "" {
					batch.Op = peekOp(ctx, q, traces)
				}
				l.ops[batch.ID] = batch.Op
			}
			list.add(batch)
		}
	}
	slices.SortFunc(list.Batches, func(a, b Batch) int { return cmp.Or(cmp.Compare(ageOf(&b), ageOf(&a)), cmp.Compare(a.ID, b.ID)) })
	return list, nil
}

func ageOf(b *Batch) float64 {
	if b.Seconds == nil {
		return 0
	}
	return *b.Seconds
}

// add appends a batch, or joins it with its line from another queue.
func (list *BatchList) add(batch Batch) {
	i := slices.IndexFunc(list.Batches, func(other Batch) bool { return other.ID == batch.ID })
	if i < 0 {
		list.Batches = append(list.Batches, batch)
		return
	}
	first := &list.Batches[i]
	first.Queues = append(first.Queues, batch.Queues...)
	first.QueuedJobs += batch.QueuedJobs
	first.Flagged = max(first.Flagged, batch.Flagged) // a producer's counts are those of all its queues
	first.Failed = max(first.Failed, batch.Failed)
	first.Cause = cmp.Or(first.Cause, batch.Cause)
	if batch.State == Running {
		first.State = Running
		first.SecondsLeft = batch.SecondsLeft
	}
}

// describeBatch returns false for what is left of a batch that has ended.
func describeBatch(ctx context.Context, q *queue.Queue, key queue.BatchKey, t *queue.BatchTraces, workers queue.Attendance) (Batch, bool) {
	b := Batch{ID: key.ID(), Detached: key.IsDetached(), Queues: []string{q.Name}, QueuedJobs: t.Jobs, Priority: string(queue.Normal)}
	for _, notes := range t.Notes {
		if notes.Failed > 0 || b.Failed == 0 {
			b.Cause = cmp.Or(notes.Cause, b.Cause)
		}
		b.Flagged += notes.Flagged
		b.Failed += notes.Failed
	}
	if r := t.Record; r != nil {
		b.Owner, b.Op, b.Input = r.Owner, r.Op, r.Input
		b.Priority = cmp.Or(string(r.Priority), b.Priority)
		b.Seconds = new(r.Seconds + t.RecordAge.Seconds())
		b.Flagged = max(b.Flagged, r.Flagged)
		b.Failed = max(b.Failed, r.Failed)
	}
	if b.Detached {
		describeDetached(&b, t)
	} else {
		describeAttached(&b, t, isProducerAlive(ctx, q, key, t))
	}
	switch {
	case b.State == "" || t.Cancelled && t.Jobs == 0:
		return b, false
	case t.Cancelled:
		b.State = Cancelled
	case b.State == Running && workers == queue.NoWorker:
		b.State = Waiting
	}
	if b.State != Running && b.State != Done {
		b.SecondsLeft = nil
	}
	return b, true
}

func hasFreshRecord(t *queue.BatchTraces) bool { return t.Record != nil && t.RecordAge < recordIsFresh }

// isProducerAlive is for an attached batch.
func isProducerAlive(ctx context.Context, q *queue.Queue, key queue.BatchKey, t *queue.BatchTraces) bool {
	if hasFreshRecord(t) {
		return true
	}
	if t.Jobs == 0 {
		return false
	}
	state, err := q.ProducerOf(ctx, key.Group)
	return err != nil || state == queue.ProducerAlive
}

// describeAttached leaves the state empty if the batch has ended.
func describeAttached(b *Batch, t *queue.BatchTraces, isAlive bool) {
	switch {
	case isAlive:
		b.State = Running
	case t.Jobs > 0:
		b.State = Abandoned
	}
	if r := t.Record; r != nil && r.Bytes > 0 {
		b.Progress = fraction(r.BytesDone, r.Bytes)
		b.SecondsLeft = r.SecondsLeft
	}
}

// describeDetached leaves the state empty if nothing is left of the batch.
func describeDetached(b *Batch, t *queue.BatchTraces) {
	isStoring := t.Record != nil && t.Record.Jobs == 0
	total := t.Jobs + t.Results
	switch {
	case isStoring && hasFreshRecord(t):
		b.State = Storing
		return
	case total == 0:
		return
	case isStoring && t.Jobs > 0:
		b.State = Abandoned
		return
	case isStoring:
		b.State = Incomplete
		return
	case t.Record != nil:
		total = t.Record.Jobs
	}
	b.Progress = fraction(total-t.Jobs, total)
	switch {
	case t.Jobs > 0:
		b.State = Running
		b.SecondsLeft = detachedSecondsLeft(t, total)
	case t.Results < total || b.Failed > 0:
		b.State = Incomplete
	default:
		b.State = Done
		b.SecondsLeft = new(0.0)
	}
}

// detachedSecondsLeft goes by the speed since a worker first began one of the jobs. With no notes, it goes by the batch's age.
func detachedSecondsLeft(t *queue.BatchTraces, total int) *float64 {
	answered, seconds := 0, 0.0
	for _, notes := range t.Notes {
		answered += notes.Answered
		seconds = max(seconds, notes.Seconds)
	}
	if answered == 0 && t.Record != nil {
		answered = total - t.Jobs
		seconds = t.Record.Seconds + t.RecordAge.Seconds()
	}
	if answered <= 0 {
		return nil
	}
	return new(seconds * float64(t.Jobs) / float64(answered))
}

func fraction(done, total int) *float64 { return new(min(max(float64(done)/float64(total), 0), 1)) }

// peekOp reads a batch's operation from one of its jobs or results. It returns "" if it cannot.
func peekOp(ctx context.Context, q *queue.Queue, t *queue.BatchTraces) string {
	if message, _ := q.PeekJob(ctx, t.Tag); message != nil {
		return opOfJob(message)
	}
	message, _ := q.PeekResult(ctx, t.Tag)
	result, err := schema.DecodeResult(message)
	if err != nil {
		return ""
	}
	var meta struct {
		Batch []byte `msgpack:"batch"` // a detached batch, as one job
	}
	if msgpack.Unmarshal(result.Meta, &meta) != nil {
		return ""
	}
	return opOfJob(meta.Batch)
}

func opOfJob(message []byte) string {
	job, err := schema.DecodeJob(message)
	if err != nil {
		return ""
	}
	return string(cmp.Or(job.Op, schema.FFT))
}

// findQueues returns the named queues, or all of the server's. A user who may not list them gets those of the usual names.
func (l *BatchLister) findQueues(ctx context.Context) ([]*queue.Queue, error) {
	names := l.names
	if len(names) == 0 {
		found, err := l.findNames(ctx)
		if err != nil {
			return nil, err
		}
		names = found
	}
	var queues []*queue.Queue
	for _, name := range names {
		q, err := l.queue(name)
		if err == nil && len(l.names) > 0 {
			err = q.CheckExists(ctx)
		}
		if err != nil {
			return nil, err
		}
		queues = append(queues, q)
	}
	return queues, nil
}

func (l *BatchLister) findNames(ctx context.Context) ([]string, error) {
	anyQueue, err := l.queue(queue.DefaultName)
	if err != nil {
		return nil, err
	}
	if anyQueue.MayList(ctx) {
		return anyQueue.Names(ctx)
	}
	for _, name := range []string{queue.UserOf(l.conn), queue.DefaultName} {
		if q, err := l.queue(name); name != "" && err == nil && q.IsVisible(ctx) {
			return []string{name}, nil
		}
	}
	return nil, errors.New("this user may not list the queues, and none has its name; name yours with --queue, or start a worker for it")
}

// queue returns the same value for a name each time, because that remembers the user's permissions.
func (l *BatchLister) queue(name string) (*queue.Queue, error) {
	if q := l.queues[name]; q != nil {
		return q, nil
	}
	q, err := queue.New(l.conn, queue.Config{Name: name})
	if err == nil {
		l.queues[name] = q
	}
	return q, err
}
