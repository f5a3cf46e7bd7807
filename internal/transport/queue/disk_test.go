package queue_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/internal/transport/queue"
)

func TestTrialThatMeetsTheEndOfAnEarlierOneFindsNoFullDisk(t *testing.T) {
	s, ctx := natstest.Start(t, 0), natstest.Context(t)
	q, err := queue.Open(ctx, s.Connect(), queue.Config{})
	natstest.Must(t, err)
	_, err = q.Jobs(ctx, 0)
	natstest.Must(t, err)
	natstest.Must(t, queue.TryNewFile(q, ctx))
	for range 100 {
		var expiry sync.WaitGroup
		expiry.Go(func() { _ = s.JS.DeleteConsumer(ctx, "FFT_MARKS_default", "workers") })
		for range 3 {
			if err := queue.TryNewFile(q, ctx); errors.Is(err, queue.ErrCannotWrite) {
				t.Error(err)
			}
		}
		expiry.Wait()
	}
}
