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

// getMany makes a batched direct get, which the client has no call for.
func (s *ResultScanner) getMany(ctx context.Context, position uint64) ([]StoredResult, error) {
	const (
		maxResults       = 1024
		statusEndOfBatch = "204"
		statusNotFound   = "404"
	)
	conn, stream := s.queue.conn, s.queue.results
	inbox, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = inbox.Unsubscribe() }() // it fails only on a closed connection

	request, _ := json.Marshal(map[string]any{ // plain values always encode
		"seq": position + 1, "next_by_subj": stream.prefix + s.tag, "batch": maxResults, "max_bytes": max(1, s.gauge.Limit),
	})
	if err := conn.PublishRequest(s.queue.apiSubject("DIRECT.GET."+stream.name), inbox.Subject, request); err != nil {
		return nil, err
	}
	var results []StoredResult
	for {
		m, err := inbox.NextMsgWithContext(ctx)
		if err != nil {
			return nil, err
		}
		if status := m.Header.Get("Status"); status == statusEndOfBatch || status == statusNotFound {
			return results, nil
		}
		sequence, err := strconv.ParseUint(m.Header.Get(jetstream.SequenceHeader), 10, 64)
		if err != nil { // some other status, such as that the server is too busy
			return nil, fmt.Errorf("%w: %s", nats.ErrTimeout, m.Header.Get("Description"))
		}
		results = append(results, StoredResult{Data: m.Data, Position: sequence})
	}
}
