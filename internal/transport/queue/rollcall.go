package queue

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A roll call asks whether a queue has a worker. Its consumer cannot say: a busy worker asks for no jobs, like a dead one.
const rollCallPrefix = "fft.workers."

// callRoll returns the first worker's answer about a tag, which may be "". The error is ErrNobodyListens, ErrDenied, or why no answer came.
// Workers of 0.1.0 do not listen.
func (q *Queue) callRoll(ctx context.Context, tag string) (lack string, err error) {
	if err := q.MayCallRoll(ctx); err != nil {
		return "", err
	}
	err = q.request(ctx, func(ctx context.Context) error {
		answer, err := q.conn.RequestWithContext(ctx, rollCallPrefix+q.Name, []byte(tag))
		if err == nil {
			lack = string(answer.Data)
		}
		return err
	})
	return lack, err
}

// WhatWorkersLack returns why no worker can do some job of a tag's group. It returns "" if no worker says so.
func (q *Queue) WhatWorkersLack(ctx context.Context, tag string) string {
	lack, _ := q.callRoll(ctx, tag)
	return lack
}

// MayCallRoll returns nil if this user may call the roll. The error may be ErrDenied.
func (q *Queue) MayCallRoll(ctx context.Context) error {
	return q.MayPublish(ctx, rollCallPrefix+q.Name)
}

// Attendance is what is known of a queue's workers.
type Attendance int

// The answers of Attend.
const (
	// NoWorker means that none answers, asks for jobs or holds any.
	NoWorker Attendance = iota
	// SilentWorkers hold jobs, but ask for no more and answer no roll call. They may be busy, or dead.
	SilentWorkers
	// AskingWorkers ask for jobs, but answer no roll call: they are of 0.1.0, or a permission is missing.
	AskingWorkers
	// AnsweringWorkers take turns between batches, and follow the stream of batches.
	AnsweringWorkers
	// UnknownWorkers means that the server could not be asked.
	UnknownWorkers
)

// Attend finds out whether the queue has workers. It also returns their --ack-wait, if it had to look at their consumer.
func (q *Queue) Attend(ctx context.Context) (Attendance, time.Duration) {
	if _, err := q.callRoll(ctx, ""); err == nil {
		return AnsweringWorkers, 0
	}
	info, err := q.consumerInfo(ctx, q.jobs, workersConsumer)
	switch {
	case errors.Is(err, jetstream.ErrConsumerNotFound):
		return NoWorker, 0
	case err != nil:
		return UnknownWorkers, 0
	case info.NumWaiting > 0:
		return AskingWorkers, info.Config.AckWait
	case info.NumAckPending > 0:
		return SilentWorkers, info.Config.AckWait
	}
	return NoWorker, info.Config.AckWait
}

// answerRollCalls answers until stop is called. Every worker does, so that a frozen one cannot hide the others.
func (q *Queue) answerRollCalls(ctx context.Context, lackOf func(group string) string) (stop func(), err error) {
	return q.subscribe(ctx, rollCallPrefix+q.Name, "", func(m *nats.Msg) {
		// The caller chooses the reply's subject, and the worker may publish where the caller may not.
		isOurs := strings.HasPrefix(m.Reply, "fft.") || strings.HasPrefix(m.Reply, "$")
		if m.Reply != "" && !isOurs {
			_ = m.Respond([]byte(lackOf(GroupOf(string(m.Data))))) // the caller will ask again
		}
	})
}
