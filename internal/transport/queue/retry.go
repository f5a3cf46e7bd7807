package queue

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
)

// JetStream's error codes that its client does not name.
const (
	codeNoPeers             jetstream.ErrorCode = 10005
	codeUnavailable         jetstream.ErrorCode = 10008 // a cluster has no leader
	codeOverLimit           jetstream.ErrorCode = 10023 // the server holds more than its max_file_store
	codeTooManyConsumers    jetstream.ErrorCode = 10026
	codeTooManyStreams      jetstream.ErrorCode = 10027
	codeStreamTooLarge      jetstream.ErrorCode = 10122 // for the account's limit on one stream
	codeNoMemory            jetstream.ErrorCode = 10028
	codeNoCluster           jetstream.ErrorCode = 10074
	codeNoStorage           jetstream.ErrorCode = 10047
	codeStoreFailed         jetstream.ErrorCode = 10077 // also means that the stream is full
	codeBadConfig           jetstream.ErrorCode = 10052
	codeFilterOverlaps      jetstream.ErrorCode = 10100
	codeDuplicateInProgress jetstream.ErrorCode = 10158 // the first copy is still being replicated
)

func hasCode(err error, code jetstream.ErrorCode) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && api.ErrorCode == code
}

// isRetryable reports whether trying again may help.
func isRetryable(err error) bool {
	if errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
		return false
	}
	if errors.Is(err, ErrCannotWrite) || errors.Is(err, errConsumerLimit) || errors.Is(err, errDenialUnknown) {
		return true
	}
	if doesNotFit(err) {
		return false
	}
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch api.ErrorCode {
		case codeNoPeers, codeDuplicateInProgress, jetstream.JSErrCodeStreamNotFound, jetstream.JSErrCodeConsumerNotFound:
			return true
		case codeNoCluster, codeBadConfig: // our settings are at fault
			return false
		}
		// A server has many ways to say that it is starting, stopping, not the
		// leader or offline. Giving up could lose a job, so keep trying, and log why.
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
	start := time.Now()
	for {
		err := nameWriteFailure(q.detectDenial(f))
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case q.conn.IsClosed():
			return errors.Join(nats.ErrConnectionClosed, q.conn.LastError())
		case !isRetryable(err):
			return err
		case time.Since(start) > requestTimeout:
			q.warnWaiting(err)
		}
		if ended := pause(ctx, pauses.NextBackOff()); ended != nil {
			if errors.Is(err, ErrCannotWrite) {
				return fmt.Errorf("%w: %w", ended, err)
			}
			return ended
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

// warningInterval is the least time between two warnings of one kind about one queue.
const warningInterval = 30 * time.Second

// warnWaiting logs what a call is waiting for, unless the queue has said so lately.
func (q *Queue) warnWaiting(err error) {
	message := "waiting for JetStream"
	switch {
	case errors.Is(err, ErrCannotWrite):
		message = "waiting for the server's disk"
	case errors.Is(err, errConsumerLimit):
		message = "waiting for another client to finish"
	case hasCode(err, codeStoreFailed), errors.Is(err, errStreamFull):
		message = "waiting for room in a full stream"
	case q.isClusterSilent(err):
		message += "; " + clusterAdvice
	}
	if last, warned := q.lastWarnings.LoadOrStore(message, time.Now()); warned {
		if time.Since(last.(time.Time)) < warningInterval {
			return
		}
		if !q.lastWarnings.CompareAndSwap(message, last, time.Now()) {
			return // another goroutine is warning
		}
	}
	q.config.Log.Warn(message, zap.String("queue", q.Name), zap.Error(err))
}
