package queue

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
)

// requestWait is how long one request waits for its answer. During a leader change none comes.
const requestWait = 2 * time.Second

// JetStream's error codes that its client does not name.
const (
	codeNoPeers     jetstream.ErrorCode = 10005
	codeNoMemory    jetstream.ErrorCode = 10028
	codeNoCluster   jetstream.ErrorCode = 10074
	codeNoStorage   jetstream.ErrorCode = 10047
	codeStoreFailed jetstream.ErrorCode = 10077 // also "full"
	codeBadConfig   jetstream.ErrorCode = 10052
	codeTagTaken    jetstream.ErrorCode = 10100
	codeRepeatBusy  jetstream.ErrorCode = 10158 // the first copy is still being replicated
)

func hasCode(err error, code jetstream.ErrorCode) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && api.ErrorCode == code
}

// passes reports whether trying again may help.
func passes(err error) bool {
	if errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
		return false
	}
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch api.ErrorCode {
		case codeNoPeers, codeRepeatBusy, jetstream.JSErrCodeStreamNotFound, jetstream.JSErrCodeConsumerNotFound:
			return true
		case codeNoMemory, codeNoStorage, codeNoCluster, codeBadConfig: // our settings are at fault
			return false
		}
		// A server has many ways to say that it is starting, stopping, not the
		// leader or offline. Waiting for ever, and saying why, loses less than giving up.
		return api.Code >= 500 || api.Code == 429
	}
	for _, known := range []error{
		context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, jetstream.ErrNoStreamResponse,
		nats.ErrDisconnected, nats.ErrConnectionReconnecting, nats.ErrReconnectBufExceeded,
	} {
		if errors.Is(err, known) {
			return true
		}
	}
	_, broken := errors.AsType[*net.OpError](err)
	return broken
}

// retry calls f until it succeeds, fails for good, or ctx ends.
func (q *Queue) retry(ctx context.Context, f func() error) error {
	pauses := backoff.ExponentialBackOff{InitialInterval: 10 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: time.Second / 2}
	for start := time.Now(); ; {
		err := q.unlessDenied(f)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case q.conn.IsClosed():
			return errors.Join(nats.ErrConnectionClosed, q.conn.LastError())
		case !passes(err):
			return err
		case time.Since(start) > requestWait:
			q.note(err)
		}
		if err := pause(ctx, pauses.NextBackOff()); err != nil {
			return err
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

type note struct{ when time.Time }

// note says what is being waited for, but not over and over.
func (q *Queue) note(err error) {
	last := q.lastNote.Load()
	if last != nil && time.Since(last.when) < 30*time.Second || !q.lastNote.CompareAndSwap(last, &note{time.Now()}) {
		return
	}
	if hasCode(err, codeStoreFailed) || errors.Is(err, errNoRoom) {
		q.Log.Warn("waiting for room in a full stream", zap.String("queue", q.Name), zap.Error(err))
	} else {
		q.Log.Warn("waiting for JetStream", zap.String("queue", q.Name), zap.Error(err))
	}
}
