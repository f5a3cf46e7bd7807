package queue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/fftq/fftq/internal/transport/flow"
)

const (
	// WantedFor is how long the workers remember a call of Picker.Announce.
	WantedFor = 3 * time.Second
	// maxPickedBytes bounds one request. They are downloaded in vain if another worker claims the jobs first.
	maxPickedBytes = 4 << 20
)

// Picker takes jobs out of order, which the consumer cannot deliver until all before them are taken.
// It reads them by their positions and claims them. Acknowledging such a job deletes it.
// The consumer stays in charge: it delivers every job that is still there when it gets to it.
//
// Its methods are for one goroutine at a time.
type Picker struct {
	reader *Reader
	gauge  flow.Gauge

	refusal   error // why it may not pick, as of checkedAt
	checkedAt time.Time
	isInDoubt atomic.Bool // a deletion has failed since
}

// Picker returns a picker for a reader of jobs.
func (r *Reader) Picker() *Picker {
	return &Picker{reader: r, gauge: flow.Gauge{Limit: firstLinkBytes, MaxBytes: maxPickedBytes}}
}

// ErrInOrder means that the queue's jobs can be taken only in their order of arrival.
var ErrInOrder = errors.New("jobs are taken in order of arrival")

// Check returns nil if jobs can be picked. Otherwise the error is ErrInOrder with its cause, or says why that is not known.
func (p *Picker) Check(ctx context.Context) error {
	isKnown := !p.checkedAt.IsZero() && (p.refusal == nil || time.Since(p.checkedAt) < denialLasts)
	if isInDoubt := p.isInDoubt.Swap(false); isKnown && !isInDoubt {
		return p.refusal
	}
	p.checkedAt = time.Time{}
	q := p.reader.queue
	config := q.jobs.state.Load().handle.CachedInfo().Config
	// The request names no message, so a server that lets it through calls it bad.
	err := q.askOptional(ctx, "STREAM.MSG.DELETE."+q.jobs.name, nil, nil)
	switch {
	case config.Retention != jetstream.WorkQueuePolicy || !config.AllowDirect || config.DenyDelete || !q.KeepsMarks():
		p.refusal = fmt.Errorf("%w: %s must be a work queue with allow_direct and no deny_delete, and %s needs allow_msg_ttl",
			ErrInOrder, q.jobs.name, q.crashes.name)
	case errors.Is(err, ErrDenied):
		p.refusal = fmt.Errorf("%w: this user may not publish to $JS.API.STREAM.MSG.DELETE.%s; deploy/nats/users.conf shows how to allow it", ErrInOrder, q.jobs.name)
	case hasCode(err, jetstream.JSErrCodeBadRequest):
		p.refusal = nil
	default:
		return fmt.Errorf("asking whether jobs may be deleted: %w", err)
	}
	p.checkedAt = time.Now()
	return p.refusal
}

// Announce tells the workers to look for a claim on each job of the group that the consumer gives them.
// They do not otherwise, since that takes a request. Give them the time to read this before the first Pick.
func (p *Picker) Announce(group string, latest *Marks) {
	q := p.reader.queue
	mark := q.newMark("wanted."+hashToken(group), WantedFor)
	// With this id the server stores one a second for all workers. A large fleet's would push the claims and crash records out of the stream.
	mark.Header.Set(jetstream.MsgIDHeader, fmt.Sprint(mark.Subject, ".", latest.now.Unix()))
	q.sendMark(mark)
}

// ErrNoneWaiting means that a group has no job that could be picked.
var ErrNoneWaiting = errors.New("none of the group's jobs is waiting")

// Pick claims up to count jobs of a group, and returns them. It returns none, and no error, if other workers were faster.
// With onlyLoose, it leaves the consumer those that it has yet to deliver.
func (p *Picker) Pick(ctx context.Context, g Group, count int, onlyLoose bool) ([]*Message, error) {
	if CheckTag(g.Name) != nil {
		return nil, ErrNoneWaiting // its pattern could match other groups; the consumer delivers such jobs, to be refused
	}
	r, token := p.reader, hashToken(g.Name)
	var marks *Marks
	var consumer *jetstream.ConsumerInfo
	var asking errgroup.Group
	asking.Go(func() (err error) {
		marks, err = r.queue.readMarks(ctx, "jobs."+token+".>")
		return err
	})
	asking.Go(func() (err error) {
		consumer, err = r.queue.consumerInfo(ctx, r.stream, r.config.Durable)
		return err
	})
	if err := asking.Wait(); err != nil {
		return nil, err
	}

	marked := marks.jobs[token]
	jobs, err := p.pickLoose(ctx, g, marked, count)
	if err != nil || len(jobs) > 0 {
		return jobs, err
	}
	if onlyLoose || consumer.NumPending == 0 {
		return nil, ErrNoneWaiting
	}
	newestTaken := consumer.Delivered.Stream
	for position := range marked {
		newestTaken = max(newestTaken, position)
	}
	return p.pickAfter(ctx, g, newestTaken, count)
}

// pickLoose takes jobs that have marks but no claim. Those were put off, or their worker has died.
func (p *Picker) pickLoose(ctx context.Context, g Group, marked map[uint64]jobMarks, count int) ([]*Message, error) {
	var jobs []*Message
	bytes := 0
	for _, position := range slices.Sorted(maps.Keys(marked)) {
		if len(jobs) == count || bytes >= p.gauge.Limit {
			break
		}
		if marked[position].isClaimed {
			continue
		}
		found, err := p.read(ctx, g, position, 1)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 || found[0].sequence != position { // a worker that knows no marks has done it
			p.reader.queue.removeMarks(ctx, fmt.Sprintf("jobs.%s.%d.*", hashToken(g.Name), position))
			continue
		}
		found[0].Attempt += marked[position].taken
		found[0].claim.wasLoose = true
		bytes += len(found[0].Data)
		jobs = append(jobs, found[0])
	}
	jobs = p.claimAll(ctx, jobs)
	if len(jobs) > 0 {
		p.reader.queue.Flush()
	}
	return jobs, nil
}

// pickAfter takes the next jobs beyond a position.
func (p *Picker) pickAfter(ctx context.Context, g Group, position uint64, count int) ([]*Message, error) {
	r := p.reader
	jobs, err := p.read(ctx, g, position+1, count)
	if err != nil {
		return nil, err
	}
	if len(jobs) == 0 {
		return nil, ErrNoneWaiting
	}
	jobs = p.claimAll(ctx, jobs)
	if len(jobs) == 0 {
		return nil, nil
	}
	// The consumer may have delivered some meanwhile, to a worker that found no claim. Any later worker finds it.
	after, err := r.queue.consumerInfo(ctx, r.stream, r.config.Durable)
	for err == nil && len(jobs) > 0 && jobs[0].sequence <= after.Delivered.Stream {
		jobs[0].retractTaken(ctx)
		jobs[0].releaseClaim(ctx)
		jobs = jobs[1:]
	}
	return jobs, nil
}

// read downloads a group's jobs, from a position on. Any replica may answer, so one may have been done already.
func (p *Picker) read(ctx context.Context, g Group, position uint64, count int) ([]*Message, error) {
	q := p.reader.queue
	var found []*nats.Msg
	sent := p.gauge.Mark(time.Now())
	err := q.request(ctx, func(ctx context.Context) (err error) {
		found, err = q.getBatched(ctx, q.apiSubject("DIRECT.GET."+q.jobs.name), map[string]any{
			"seq": position, "next_by_subj": q.jobs.prefix + g.pattern, "batch": count, "max_bytes": max(1, p.gauge.Limit),
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	jobs := make([]*Message, len(found))
	bytes := 0
	for i, m := range found {
		jobs[i], err = p.messageOf(m)
		if err != nil {
			return nil, err
		}
		bytes += len(m.Data)
	}
	if bytes > 0 {
		p.gauge.Record(sent, bytes, time.Now(), flow.Target)
	}
	return jobs, nil
}

func (p *Picker) messageOf(m *nats.Msg) (*Message, error) {
	sequence, sequenceErr := strconv.ParseUint(serverHeader(m, jetstream.SequenceHeader), 10, 64)
	stored, timeErr := time.Parse(time.RFC3339Nano, serverHeader(m, jetstream.TimeStampHeaer))
	if err := errors.Join(sequenceErr, timeErr); err != nil {
		return nil, err
	}
	job := p.reader.newMessage(m.Data, strings.TrimPrefix(serverHeader(m, jetstream.SubjectHeader), p.reader.stream.prefix), sequence, stored)
	job.Attempt = 1
	job.picker = p
	job.claim.isUntouched = true
	return job, nil
}

// serverHeader returns a header of a direct get. A producer can put headers of the same name in its message, but the server's come last.
func serverHeader(m *nats.Msg, name string) string {
	values := m.Header.Values(name)
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

// claimAll tries to claim the jobs, and returns those that it got, in their order.
// It marks them as taken. Make a round trip before they are decoded, so that a crash cannot lose those marks.
func (p *Picker) claimAll(ctx context.Context, jobs []*Message) []*Message {
	var claiming sync.WaitGroup
	for _, job := range jobs {
		claiming.Go(func() { _ = job.takeClaim(ctx) }) // a claim whose answer was lost expires
	}
	claiming.Wait()
	jobs = slices.DeleteFunc(jobs, func(job *Message) bool { return !job.holdsClaim.Load() })
	q := p.reader.queue
	for _, job := range jobs {
		q.sendMark(q.newMark(job.markSubject(takenMark), 0))
	}
	return jobs
}

// remove deletes a job that has its result, and reports whether the server has confirmed that.
func (p *Picker) remove(ctx context.Context, job *Message) bool {
	q := p.reader.queue
	err := q.request(ctx, func(ctx context.Context) error { return q.jobs.state.Load().handle.DeleteMsg(ctx, job.sequence) })
	if err != nil && !errors.Is(err, jetstream.ErrMsgDeleteUnsuccessful) { // that one means that it has gone already
		p.isInDoubt.Store(true)
	}
	return err == nil
}
