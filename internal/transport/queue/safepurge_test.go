package queue_test

import (
	"strconv"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/internal/transport/queue"
)

func TestWithdrawingHeldJobsLosesNoOther(t *testing.T) {
	t.Parallel()
	s, ctx := natstest.Start(t, 0), natstest.Context(t)
	q, err := queue.Open(ctx, s.Connect(), queue.Config{})
	natstest.Must(t, err)
	// This is the consumer of a released worker, which has no filter.
	workers, err := s.Stream(natstest.Jobs).CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: "workers"})
	natstest.Must(t, err)
	var held []jetstream.Msg
	for i, tag := range []string{"older", "withdrawn", "withdrawn", "newer"} {
		natstest.Must(t, q.PublishJob(ctx, tag, strconv.Itoa(i), []byte(tag)))
		m, err := workers.Next()
		natstest.Must(t, err)
		held = append(held, m)
	}
	reader, err := q.Jobs(ctx, 0)
	natstest.Must(t, err)
	reader.Close()

	natstest.Must(t, q.Withdraw(ctx, "withdrawn"))
	natstest.Must(t, held[3].DoubleAck(ctx))
	info, err := workers.Info(ctx)
	natstest.Must(t, err)
	if info.AckFloor.Stream != 0 {
		t.Fatalf("the ack floor has jumped to %d, over a job that is not acknowledged", info.AckFloor.Stream)
	}
	natstest.Must(t, held[0].Nak())
	again, err := workers.Next()
	natstest.Must(t, err)
	if got := string(again.Data()); got != "older" {
		t.Errorf("got the job %q again, want the older one", got)
	}
	natstest.Must(t, again.DoubleAck(ctx))
	s.AwaitEmpty(natstest.Jobs)
}
