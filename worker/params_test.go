package worker_test

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

// multiply has a worker multiply 1 by a matrix of one element, which is stored as a blob.
// The tag and the blob's id are the same on every call.
func (s *fixture) multiply(queue string, element byte) float64 {
	s.t.Helper()
	ctx := s.t.Context()
	_, err := s.JS.CreateStream(ctx, jetstream.StreamConfig{Name: "FFT_INPUTS_" + queue, Subjects: []string{"fft.inputs." + queue + ".>"}})
	natstest.Must(s.t, err)
	_, err = s.JS.Publish(ctx, fmt.Sprintf("fft.inputs.%s.tag.matrix.0", queue), []byte{element})
	natstest.Must(s.t, err)

	job := &schema.Job{ID: "job", Op: schema.Matmul, Input: schema.Array{DType: schema.Float32, Shape: []int{1}, Data: device.Bytes([]float32{1})}}
	job.Params.Matrix = &schema.Array{DType: schema.Int8, Shape: []int{1, 1}, Blob: &schema.Blob{ID: "matrix", Bytes: 1, Chunk: 1}}
	_, err = s.JS.Publish(ctx, "fft.jobs."+queue+".tag", encode(job))
	natstest.Must(s.t, err)
	r, _ := s.nextResult()
	if r.Status != schema.OK {
		s.t.Fatalf("the job is %s: %v", r.Status, r.Error)
	}
	return float64(device.View[float32](r.Output.Data)[0])
}

func TestEachQueueHasItsOwnParams(t *testing.T) {
	t.Parallel()
	here := newFixture(t, 0)
	elsewhere := newFixture(t, 0)
	here.startWorker(worker.Options{Queue: "a", Routes: []worker.Route{
		{Queue: "b", Conn: here.Connect()},
		{Queue: "a", Conn: elsewhere.Connect()},
	}})
	if got := here.multiply("a", 2); got != 2 {
		t.Errorf("the first queue got %v, want 2", got)
	}
	if got := here.multiply("b", 3); got != 3 {
		t.Errorf("a queue of another name got %v, want 3", got)
	}
	if got := elsewhere.multiply("a", 5); got != 5 {
		t.Errorf("a queue of the same name on another server got %v, want 5", got)
	}
}
