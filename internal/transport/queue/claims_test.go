package queue_test

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/internal/transport/queue"
)

// putOffJob is a job that has been put off once, and so is claimed at each further delivery.
type putOffJob struct {
	t      *testing.T
	server *natstest.Server
	conn   *nats.Conn
	reader *queue.Reader
}

func newPutOffJob(t *testing.T) *putOffJob {
	t.Helper()
	j := &putOffJob{t: t, server: natstest.Start(t, 0)}
	j.conn = j.server.Connect()
	q, err := queue.Open(natstest.Context(t), j.conn, queue.Config{})
	natstest.Must(t, err)
	natstest.Must(t, q.PublishJob(natstest.Context(t), "tag", "id", nil))
	j.reader, err = q.Jobs(natstest.Context(t), time.Hour)
	natstest.Must(t, err)
	t.Cleanup(j.reader.Close)
	j.next().PutOff(0)
	return j
}

func (j *putOffJob) next() *queue.Message {
	ctx := natstest.Context(j.t)
	for {
		m, err := j.reader.Next(ctx, 1, nil)
		natstest.Must(j.t, err)
		if m != nil {
			return m
		}
	}
}

func TestWorkerThatStopsWhileItClaimsLeavesNoClaim(t *testing.T) {
	t.Parallel()
	j := newPutOffJob(t)
	for range 20 {
		ctx, stop := context.WithCancel(t.Context())
		watching, err := j.conn.Subscribe("fft.marks.default.jobs.*.*.claim", func(*nats.Msg) { stop() })
		natstest.Must(t, err)
		m := j.next()
		natstest.Must(t, m.ReadMarks(ctx))
		m.PutOff(0)
		natstest.Must(t, watching.Unsubscribe())
		stop()
	}
}

func TestWorkerThatFailsStillRemovesAnAnsweredJob(t *testing.T) {
	t.Parallel()
	j := newPutOffJob(t)
	ctx, fail := context.WithCancel(t.Context())
	m := j.next()
	natstest.Must(t, m.ReadMarks(ctx))
	fail()
	m.Ack(ctx)
	j.server.AwaitEmpty(natstest.Jobs)
	j.server.AwaitEmpty("FFT_MARKS_default")
}

// A worker that stops does this with the jobs that were on their way.
func TestJobThatIsPutOffUnreadCountsNoAttempt(t *testing.T) {
	t.Parallel()
	j := newPutOffJob(t)
	j.next().PutOff(0)
	m := j.next()
	natstest.Must(t, m.ReadMarks(t.Context()))
	if m.Deliveries != 3 || m.Attempt != 1 {
		t.Errorf("delivery %d is attempt %d", m.Deliveries, m.Attempt)
	}
}
