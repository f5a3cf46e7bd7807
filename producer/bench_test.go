package producer_test

import (
	"context"
	"testing"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

// BenchmarkCall is for profiles. Its job is tiny, so that it shows what a call costs beside its transform.
func BenchmarkCall(b *testing.B) {
	server := natstest.Start(b, 0)
	ctx, stop := context.WithCancel(b.Context())
	ready, done := make(chan struct{}), make(chan error)
	go func() {
		done <- worker.Run(ctx, server.Connect(), worker.Options{Ready: func(worker.Info) { close(ready) }})
	}()
	natstest.Receive(b, ready)
	p, err := producer.New(ctx, server.Connect(), producer.Options{})
	natstest.Must(b, err)

	job := &schema.Job{Input: schema.Array{DType: schema.Complex64, Shape: []int{2, 16}, Data: make([]byte, 2*16*8)}}
	b.ReportAllocs()
	for b.Loop() {
		_, err := p.Do(ctx, job)
		natstest.Must(b, err)
	}
	p.Close()
	stop()
	natstest.Must(b, <-done)
}
