package queue_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/internal/transport/queue"
)

// holder has one job, the first of its stream.
type holder struct {
	t     *testing.T
	conn  *nats.Conn
	queue *queue.Queue
	jobs  *queue.Reader
	job   *queue.Message
}

func holdAJob(t *testing.T, s *natstest.Server, id string) *holder {
	ctx := natstest.Context(t)
	h := &holder{t: t, conn: s.Connect()}
	var err error
	h.queue, err = queue.Open(ctx, h.conn, queue.Config{})
	natstest.Must(t, err)
	h.jobs, err = h.queue.Jobs(ctx, time.Hour)
	natstest.Must(t, err)
	natstest.Must(t, h.queue.PublishJob(ctx, "tag", id, []byte(id)))
	for h.job == nil {
		h.job, err = h.jobs.Next(ctx, 1, nil)
		natstest.Must(t, err)
	}
	return h
}

func (h *holder) holdForLong() { h.job.Arrived = h.job.Arrived.Add(-time.Minute) }

func (h *holder) reconnect() {
	natstest.Must(h.t, h.conn.ForceReconnect())
	natstest.Await(h.t, "a new connection", func() bool { return h.conn.Stats().Reconnects > 0 && h.conn.IsConnected() })
}

// pullFromDeletedStream makes the reader find out that its consumer is gone.
func (h *holder) pullFromDeletedStream() {
	for range 2 {
		_, err := h.jobs.Next(natstest.Context(h.t), 1, nil)
		natstest.Must(h.t, err)
	}
}

func TestStaleAckSparesTheJobInItsPlace(t *testing.T) {
	for name, meanwhile := range map[string]func(*holder){
		"held for long": (*holder).holdForLong,
		"reconnected":   (*holder).reconnect,
		"pull refused":  (*holder).pullFromDeletedStream,
	} {
		t.Run(name, func(t *testing.T) {
			s := natstest.Start(t, 0)
			stale := holdAJob(t, s, "old")
			natstest.Must(t, s.JS.DeleteStream(t.Context(), natstest.Jobs))
			meanwhile(stale)
			stale.jobs.Close()
			fresh := holdAJob(t, s, "new")
			stale.job.Ack(t.Context())
			if stale.job.AckAndConfirm(t.Context()) {
				t.Error("the stale acknowledgement was confirmed")
			}
			stale.queue.Flush()
			// Acknowledgements are taken in order, so this one's answer comes after any other's effect.
			_, err := fresh.conn.RequestWithContext(natstest.Context(t), fresh.job.AckSubject(), []byte("+WPI"))
			natstest.Must(t, err)
			if s.State(natstest.Jobs).Msgs != 1 {
				t.Error("the new job was removed")
			}
		})
	}
}

func TestAckInDoubtStillRemovesItsOwnJob(t *testing.T) {
	s := natstest.Start(t, 0)
	h := holdAJob(t, s, "only")
	h.holdForLong()
	h.reconnect()
	h.job.Ack(t.Context())
	s.AwaitEmpty(natstest.Jobs)
}
