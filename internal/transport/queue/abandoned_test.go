package queue

import (
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/internal/testing/natstest"
)

func TestOnlyResultsThatCanBeRemovedMakeASuspect(t *testing.T) {
	for retention, wantSuspect := range map[jetstream.RetentionPolicy]bool{jetstream.WorkQueuePolicy: true, jetstream.LimitsPolicy: false} {
		ctx := natstest.Context(t)
		server := natstest.Start(t, 1<<20)
		_, err := server.JS.CreateStream(ctx, jetstream.StreamConfig{
			Name: natstest.Results, Subjects: []string{"fft.results.default.>"}, Retention: retention, MaxBytes: 1 << 20,
		})
		natstest.Must(t, err)
		q, err := Open(ctx, server.Connect(), Config{})
		natstest.Must(t, err)
		name := NewAttachedName()
		_, err = server.JS.Publish(ctx, "fft.results.default."+name+".1", make([]byte, 600<<10))
		natstest.Must(t, err)

		s := &sweeper{queue: q}
		natstest.Must(t, s.sweep(ctx))
		if _, isSuspect := s.suspects[name]; isSuspect != wantSuspect {
			t.Errorf("with the retention %v, the producer is a suspect: %t", retention, isSuspect)
		}
	}
}
