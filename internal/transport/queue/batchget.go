package queue

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/internal/transport/flow"
)

// StoredResult is a result that was read by its position in the stream.
type StoredResult struct {
	Data     []byte
	Position uint64
}

// ResultScanner reads a tag's results by their positions, and removes none. It asks for about a second's worth at a time.
type ResultScanner struct {
	queue *Queue
	tag   string
	gauge flow.Gauge
}

// ScanResults returns a scanner, for one goroutine at a time.
func (q *Queue) ScanResults(tag string) *ResultScanner {
	return &ResultScanner{queue: q, tag: tag, gauge: flow.Gauge{Limit: 2 << 20, MaxBytes: maxPulledBytes}}
}

// After returns the next results beyond a position, which starts at 0. It returns none if there are none yet.
func (s *ResultScanner) After(ctx context.Context, position uint64) ([]StoredResult, error) {
	var results []StoredResult
	sent := s.gauge.Mark(time.Now())
	err := s.queue.readStream(ctx, s.queue.results, func(ctx context.Context, from jetstream.Stream) (err error) {
		if from.CachedInfo().Config.AllowDirect {
			results, err = s.getMany(ctx, position)
		} else {
			results, err = s.getOne(ctx, from, position)
		}
		return err
	})
	bytes := 0
	for _, r := range results {
		bytes += len(r.Data)
	}
	s.gauge.Record(sent, bytes, time.Now(), flow.Target)
	return results, err
}

// getOne is for a stream that someone else has created, without the setting that getMany needs.
func (s *ResultScanner) getOne(ctx context.Context, from jetstream.Stream, position uint64) ([]StoredResult, error) {
	m, err := from.GetMsg(ctx, position+1, jetstream.WithGetMsgSubject(s.queue.results.prefix+s.tag))
	if err != nil {
		return nil, err
	}
	return []StoredResult{{Data: m.Data, Position: m.Sequence}}, nil
}

func (s *ResultScanner) getMany(ctx context.Context, position uint64) ([]StoredResult, error) {
	const maxResults = 1024
	stream := s.queue.results
	messages, err := s.queue.getBatched(ctx, s.queue.apiSubject("DIRECT.GET."+stream.name), map[string]any{
		"seq": position + 1, "next_by_subj": stream.prefix + s.tag, "batch": maxResults, "max_bytes": max(1, s.gauge.Limit),
	})
	var results []StoredResult
	for _, m := range messages {
		results = append(results, StoredResult{Data: m.Data, Position: sequenceOf(m)})
	}
	return results, err
}

// sequenceOf returns the position in its stream of a message from a direct get, or 0 if it is only a status.
func sequenceOf(m *nats.Msg) uint64 {
	sequence, _ := strconv.ParseUint(m.Header.Get(jetstream.SequenceHeader), 10, 64)
	return sequence
}

// getBatched makes a batched direct get, which the client has no call for.
func (q *Queue) getBatched(ctx context.Context, subject string, request map[string]any) ([]*nats.Msg, error) {
	const (
		statusEndOfBatch = "204"
		statusNotFound   = "404"
	)
	inbox, err := q.conn.SubscribeSync(q.conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = inbox.Unsubscribe() }() // it fails only on a closed connection

	encoded, _ := json.Marshal(request) // plain values always encode
	if err := q.conn.PublishRequest(subject, inbox.Subject, encoded); err != nil {
		return nil, err
	}
	var messages []*nats.Msg
	for {
		m, err := inbox.NextMsgWithContext(ctx)
		if err != nil {
			return nil, err
		}
		if status := m.Header.Get("Status"); status == statusEndOfBatch || status == statusNotFound {
			return messages, nil
		}
		if sequenceOf(m) == 0 { // some other status, such as that the server is too busy
			return nil, fmt.Errorf("%w: %s", nats.ErrTimeout, m.Header.Get("Description"))
		}
		messages = append(messages, m)
	}
}
