package worker_test

import (
	"context"
	"fmt"
	"log"

	"github.com/nats-io/nats.go"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

// A worker on the CPU answers a job from a plain NATS client, and is then stopped.
func Example() {
	url, stopServer := natstest.ForExample() // use your server's URL instead
	defer stopServer()
	conn, err := nats.Connect(url, nats.MaxReconnects(-1))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()

	job := schema.AppendJob(nil, &schema.Job{
		ID:    "hello",
		Input: schema.Array{DType: schema.Int8, Shape: []int{2, 4}, Data: []byte{1, 0, 0, 0, 1, 1, 1, 1}},
	})
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	err = worker.Run(ctx, conn, worker.Options{
		Ready: func(worker.Info) {
			if err := conn.Publish("fft.jobs.default.example", job); err != nil {
				log.Fatal(err)
			}
		},
		Answered: func(_ *schema.Job, r *schema.Result) {
			fmt.Println(r.ID, r.Status, r.Output.Shape, r.Output.DType, "on the", r.Run.Engine)
			stop()
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: hello ok [2 4] complex64 on the cpu
}
