package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// BatchTraces is what one queue's streams hold of a batch.
type BatchTraces struct {
	Record    *Record // nil if there is none
	RecordAge time.Duration
	Notes     []Notes // each worker's, with Seconds counted up to now
	Cancelled bool

	Jobs    int    // those being worked on too
	Results int    // counted only for a detached batch
	Tag     string // one that has a job, or else a result; "" if none has
}

// BatchSurvey is what a queue's streams show of its batches.
type BatchSurvey struct {
	// Batches has each batch with a record, and each group that has jobs or results but no record.
	Batches map[BatchKey]*BatchTraces
	// Cancelled also has the batches of which nothing is left. It does not say who has cancelled them.
	Cancelled Cancellations
	// NoRecords says why the stream of batches could not be read. It is nil, ErrDenied or ErrNoBatchStream.
	NoRecords error
}

// SurveyBatches looks at all the queue's batches, or at those of one group. It reads no job or result, and changes nothing.
func (q *Queue) SurveyBatches(ctx context.Context, group string) (*BatchSurvey, error) {
	survey := &BatchSurvey{Batches: map[BatchKey]*BatchTraces{}, Cancelled: Cancellations{}}
	entries, now, err := q.currentEntries(ctx, group)
	if errors.Is(err, ErrDenied) || errors.Is(err, ErrNoBatchStream) {
		survey.NoRecords = err
	} else if err != nil {
		return nil, err
	}

	recordedGroups := map[string]bool{}
	for _, e := range entries {
		var record Record
		if e.kind == recordKind && json.Unmarshal(e.data, &record) == nil {
			survey.Batches[e.batch()] = &BatchTraces{Record: &record, RecordAge: now.Sub(e.stored)}
			recordedGroups[e.group] = true
		}
	}
	jobs, results, err := q.countBatchTags(ctx, group)
	if err != nil {
		return nil, err
	}
	for tag, count := range results {
		if traces := survey.tracesOf(tag, recordedGroups); traces != nil {
			traces.Results += count
			traces.Tag = tag
		}
	}
	for tag, count := range jobs {
		if traces := survey.tracesOf(tag, recordedGroups); traces != nil {
			traces.Jobs += count
			traces.Tag = tag
		}
	}
	survey.addNotesAndCancellations(entries, now)
	return survey, nil
}

// CheckRecords returns what a survey would have as NoRecords.
func (q *Queue) CheckRecords(ctx context.Context) error {
	_, _, err := q.currentEntries(ctx, attachedPrefix+"probe")
	if errors.Is(err, ErrDenied) || errors.Is(err, ErrNoBatchStream) {
		return err
	}
	return nil
}

// tracesOf returns the batch that a tag's messages count for. It returns nil for a quick call of a client that lists its slow ones.
func (s *BatchSurvey) tracesOf(tag string, recordedGroups map[string]bool) *BatchTraces {
	batch, ok := BatchOfTag(tag)
	if !ok {
		return nil
	}
	if traces := s.Batches[batch]; traces != nil {
		return traces
	}
	if !recordedGroups[batch.Group] && s.Batches[batch.Whole()] == nil {
		s.Batches[batch.Whole()] = &BatchTraces{}
	}
	return s.Batches[batch.Whole()]
}

func (s *BatchSurvey) addNotesAndCancellations(entries []entry, now time.Time) {
	for _, e := range entries {
		var notes Notes
		traces := s.Batches[BatchKey{Group: e.group}]
		switch {
		case e.kind == cancelKind:
			s.Cancelled.add(&e)
		case e.kind == notesKind && traces != nil && json.Unmarshal(e.data, &notes) == nil:
			notes.Seconds += now.Sub(e.stored).Seconds()
			traces.Notes = append(traces.Notes, notes)
		}
	}
	for batch, traces := range s.Batches {
		_, traces.Cancelled = s.Cancelled.Of(batch)
	}
}

// batchPatterns match every tag that BatchOfTag knows. The last is for producers of 0.1.0.
func batchPatterns() []string { return []string{attachedPrefix + ">", DetachedPrefix + ">", "*.*"} }

// countBatchTags counts the jobs of each tag that may be a batch's, and then the results of each detached one. group may be "".
func (q *Queue) countBatchTags(ctx context.Context, group string) (jobs, results map[string]int, err error) {
	patterns := batchPatterns()
	if group != "" {
		tag := BatchKey{Group: group}.Tag()
		patterns = []string{tag, tag + ".>"}
	}
	jobs, results = map[string]int{}, map[string]int{}
	count := func(s *stream, pattern string, into map[string]int) error {
		counts, err := q.countBySubject(ctx, s, pattern)
		maps.Copy(into, counts)
		return err
	}
	for _, pattern := range patterns {
		if err := count(q.jobs, pattern, jobs); err != nil {
			return nil, nil, err
		}
		if !strings.HasPrefix(pattern, DetachedPrefix) {
			continue
		}
		if err := count(q.results, pattern, results); err != nil {
			return nil, nil, err
		}
	}
	return jobs, results, nil
}

// currentEntries returns the entries of a group, or for "" of all, and the server's time. Cancellations come without their data.
// It reads them one by one, because a user who may make batched gets on any queue could read every job too.
func (q *Queue) currentEntries(ctx context.Context, group string) ([]entry, time.Time, error) {
	if err := q.mayGetEntries(ctx); err != nil {
		return nil, time.Time{}, err
	}
	s := q.batches.stream
	filter := s.prefix + ">"
	if group != "" {
		filter = s.prefix + group + ".>"
	}
	var info jetstream.StreamInfo
	err := q.askOptional(ctx, "STREAM.INFO."+s.name, fmt.Appendf(nil, `{"subjects_filter":%q}`, filter), &info)
	if hasCode(err, jetstream.JSErrCodeStreamNotFound) {
		err = ErrNoBatchStream
	}
	if err != nil {
		return nil, time.Time{}, err
	}

	var entries []entry
	for subject := range info.State.Subjects {
		if e, ok := q.parseEntrySubject(subject); ok {
			entries = append(entries, e)
		}
	}
	const getsAtOnce = 32
	var gets errgroup.Group
	gets.SetLimit(getsAtOnce)
	for i := range entries {
		if entries[i].kind != cancelKind {
			gets.Go(func() error { return q.loadEntry(ctx, &entries[i]) })
		}
	}
	return entries, info.TimeStamp, gets.Wait()
}

// loadEntry gets an entry's data and time. One that has just been removed gets no data.
func (q *Queue) loadEntry(ctx context.Context, e *entry) error {
	return q.request(ctx, func(ctx context.Context) error {
		m, err := q.conn.RequestWithContext(ctx, q.entryAPI(e.group+"."+e.kind+"."+e.which), nil)
		if err != nil {
			return err
		}
		*e, _ = q.parseEntry(m)
		return nil
	})
}

// PeekJob returns one stored job of a tag, or nil. The error is ErrDenied, at once, for a user who may not read jobs.
func (q *Queue) PeekJob(ctx context.Context, tag string) ([]byte, error) {
	return q.peek(ctx, q.jobs, tag)
}

// PeekResult is like PeekJob.
func (q *Queue) PeekResult(ctx context.Context, tag string) ([]byte, error) {
	return q.peek(ctx, q.results, tag)
}

func (q *Queue) peek(ctx context.Context, s *stream, tag string) ([]byte, error) {
	if err := q.MayPublish(ctx, q.apiSubject("DIRECT.GET."+s.name+"."+s.prefix+"probe")); err != nil {
		return nil, err
	}
	return dataOf(q.lastMessage(ctx, s, tag))
}

// ProducerState is what an attached group's consumer of results says about its producer.
type ProducerState int

// The states of a producer.
const (
	ProducerGone   ProducerState = iota // it has no consumer
	ProducerSilent                      // it is suspended, or was killed in the last minute
	ProducerAlive
)

// ProducerOf finds out whether the producer of an attached group is reading its results.
func (q *Queue) ProducerOf(ctx context.Context, group string) (ProducerState, error) {
	const betweenPulls = 2 * time.Second
	name := BatchKey{Group: group}.Tag()
	consumer := resultsConsumer(name + ".*")
	if pythonID.MatchString(name) { // the Python client of 0.1.0 does not hash its name
		consumer = "results_" + name
	}
	var info jetstream.ConsumerInfo
	err := q.askOptional(ctx, "CONSUMER.INFO."+q.results.name+"."+consumer, nil, &info)
	if hasCode(err, jetstream.JSErrCodeConsumerNotFound) || hasCode(err, jetstream.JSErrCodeStreamNotFound) {
		return ProducerGone, nil
	}
	if err != nil {
		return ProducerGone, err
	}
	lastActive := info.Created
	if info.Delivered.Last != nil {
		lastActive = *info.Delivered.Last
	}
	if info.NumWaiting > 0 || info.TimeStamp.Sub(lastActive) < betweenPulls {
		return ProducerAlive, nil
	}
	return ProducerSilent, nil
}

// MayList reports whether this user may call Names. It does not wait for a time-out, as Names would.
func (q *Queue) MayList(ctx context.Context) bool {
	return !errors.Is(q.MayPublish(ctx, q.apiSubject("STREAM.NAMES")), ErrDenied)
}

// IsVisible reports whether the queue exists, and this user may look at it.
func (q *Queue) IsVisible(ctx context.Context) bool {
	return q.askOptional(ctx, "STREAM.INFO."+q.jobs.name, nil, nil) == nil
}
