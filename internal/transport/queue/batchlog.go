package queue

// The stream FFT_BATCHES_<queue> holds what is known about batches beside their jobs and results.
// It is optional, so nothing in this file tries twice, and a denial is remembered.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// batchStreamBytes is the size of the stream of batches. When it is full, its oldest entries go.
	batchStreamBytes = 2 << 20
	maxEntryBytes    = 8 << 10

	batchesPrefix = "fft.batches."
	// createPause is the time between two tries to create the stream.
	createPause = 10 * time.Second
)

// ErrNoBatchStream means that a queue lacks its stream of batches.
var ErrNoBatchStream = errors.New("the queue has no stream of batches")

// The kinds of entries. An entry's subject is <group>.<kind>.<which>, and only the newest of each subject is kept.
const (
	recordKind = "record"
	cancelKind = "cancel"
	notesKind  = "notes"

	// wholeGroup stands in the place of a call's number.
	wholeGroup = "all"
)

// entry is one message of the stream.
type entry struct {
	group, kind, which string

	data     []byte
	position uint64
	stored   time.Time // by the server's clock
}

// batch returns the batch of a record or a cancellation.
func (e *entry) batch() BatchKey {
	if e.which == wholeGroup {
		return BatchKey{Group: e.group}
	}
	return BatchKey{Group: e.group, Call: e.which}
}

// subject returns the subject of the batch's record or cancellation, less the stream's prefix.
func (k BatchKey) subject(kind string) string {
	if k.Call == "" {
		return k.Group + "." + kind + "." + wholeGroup
	}
	return k.Group + "." + kind + "." + k.Call
}

// batchLog is a queue's stream of batches, and what this user is known to be allowed.
type batchLog struct {
	stream *stream

	mu          sync.Mutex // is held during a check, since the connection keeps only its latest denial
	permissions map[string]*permission

	creating    sync.Mutex
	lastCreate  time.Time
	createError error
}

// isAboutBatches reports whether a subject is that of an entry, of a roll call, or of a request to the stream of batches.
func isAboutBatches(subject string) bool {
	return strings.HasPrefix(subject, batchesPrefix) || strings.HasPrefix(subject, rollCallPrefix) ||
		strings.Contains(apiRequest(subject), ".FFT_BATCHES_")
}

func batchStreamConfig(config jetstream.StreamConfig) jetstream.StreamConfig {
	config.Retention = jetstream.LimitsPolicy
	config.Discard = jetstream.DiscardOld
	config.MaxBytes = batchStreamBytes
	config.MaxMsgSize = maxEntryBytes
	config.MaxMsgsPerSubject = 1
	config.MaxConsumers = -1
	return config
}

// MayPublish returns nil if this user may send requests to a subject. A request that is denied would only time out.
// It finds out by an empty request, so it is not for a subject where that does something: it would purge a whole stream.
func (q *Queue) MayPublish(ctx context.Context, subject string) error {
	if !q.conn.IsConnected() {
		return nats.ErrDisconnected
	}
	log := &q.batches
	log.mu.Lock()
	defer log.mu.Unlock()
	if log.permissions[subject] == nil {
		log.permissions[subject] = new(permission)
	}
	return log.permissions[subject].check(ctx, q, subject)
}

func (q *Queue) batchAPI(request string) string {
	return q.apiSubject(request + "." + q.batches.stream.name)
}

// entryAPI returns the subject of a direct get of one entry.
func (q *Queue) entryAPI(subject string) string {
	return q.batchAPI("DIRECT.GET") + "." + q.batches.stream.prefix + subject
}

// mayGetEntries returns nil if this user may read entries one by one.
func (q *Queue) mayGetEntries(ctx context.Context) error {
	return q.MayPublish(ctx, q.entryAPI("probe"))
}

// createBatchStream creates the stream if it is missing. It repeats its last answer if it has tried lately.
func (q *Queue) createBatchStream(ctx context.Context) error {
	log := &q.batches
	log.creating.Lock()
	defer log.creating.Unlock()
	if log.createError != nil && time.Since(log.lastCreate) < createPause {
		return log.createError
	}
	err := q.MayPublish(ctx, q.batchAPI("STREAM.CREATE"))
	if err == nil {
		_, err = q.findOrCreate(ctx, log.stream)
	}
	log.createError = nil
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%w, and it cannot be created: %v", ErrNoBatchStream, err) //nolint:errorlint // the cause is not the caller's own denial
	if ctx.Err() == nil {
		log.lastCreate = time.Now()
		log.createError = err
	}
	return err
}

// writeEntry stores a value as JSON. It creates the stream if that is missing.
func (q *Queue) writeEntry(ctx context.Context, subject string, value any, lifetime time.Duration) error {
	// An entry's own subject cannot be tried without storing something. Whoever may write may also read.
	if err := q.mayGetEntries(ctx); err != nil {
		return err
	}
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	subject = q.batches.stream.prefix + subject
	publish := func(ctx context.Context) error {
		_, err := q.js.Publish(ctx, subject, data, jetstream.WithMsgTTL(max(lifetime, time.Second)), jetstream.WithRetryAttempts(0))
		return err
	}
	before := q.conn.LastError()
	err = q.request(ctx, publish)
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		if err := q.createBatchStream(ctx); err != nil {
			return err
		}
		err = q.request(ctx, publish)
	}
	if denial := lastDenial(q.conn, before); err != nil && denial != nil && denial.subject == subject {
		return denial
	}
	return err
}

// removeEntries removes the entries whose subjects match a pattern. Those that it cannot remove expire.
func (q *Queue) removeEntries(ctx context.Context, pattern string) {
	if q.mayGetEntries(ctx) != nil { // then this user has written none
		return
	}
	request, _ := json.Marshal(jetstream.StreamPurgeRequest{Subject: q.batches.stream.prefix + pattern}) // plain values always encode
	_ = q.askOptional(ctx, "STREAM.PURGE."+q.batches.stream.name, request, nil)
}

// readEntries returns the entries that match a pattern and lie beyond a position, oldest first. Any replica may answer.
func (q *Queue) readEntries(ctx context.Context, pattern string, position uint64) ([]entry, error) {
	subject := q.batchAPI("DIRECT.GET")
	if err := q.MayPublish(ctx, subject); err != nil {
		return nil, err
	}
	const pageSize = 1000
	var entries []entry
	for {
		var page []*nats.Msg
		err := q.request(ctx, func(ctx context.Context) (err error) {
			page, err = q.getBatched(ctx, subject, map[string]any{
				"seq": position + 1, "next_by_subj": q.batches.stream.prefix + pattern, "batch": pageSize,
			})
			return err
		})
		if errors.Is(err, nats.ErrNoResponders) {
			return nil, ErrNoBatchStream
		}
		if err != nil {
			return nil, err
		}
		for _, m := range page {
			position = sequenceOf(m)
			if e, ok := q.parseEntry(m); ok {
				e.position = position
				entries = append(entries, e)
			}
		}
		if len(page) < pageSize {
			return entries, nil
		}
	}
}

// parseEntry returns false for a message whose subject names no batch.
func (q *Queue) parseEntry(m *nats.Msg) (entry, bool) {
	// A producer can put headers of the same name in its message. The server's come last.
	lastValue := func(header string) string {
		values := m.Header.Values(header)
		if len(values) == 0 {
			return ""
		}
		return values[len(values)-1]
	}
	e, ok := q.parseEntrySubject(lastValue(jetstream.SubjectHeader))
	if !ok {
		return entry{}, false
	}
	e.data = m.Data
	e.stored, _ = time.Parse(time.RFC3339Nano, lastValue(jetstream.TimeStampHeaer)) // with none, the entry counts as old
	return e, true
}

func (q *Queue) parseEntrySubject(subject string) (entry, bool) {
	tokens := strings.Split(strings.TrimPrefix(subject, q.batches.stream.prefix), ".")
	if len(tokens) != 4 {
		return entry{}, false
	}
	e := entry{group: tokens[0] + "." + tokens[1], kind: tokens[2], which: tokens[3]}
	named := e.batch()
	if e.kind == notesKind {
		named = named.Whole()
	}
	parsed, ok := BatchOfTag(named.Tag())
	return e, ok && parsed == named
}
