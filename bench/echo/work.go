package main

import (
	"context"
	"log"

	"github.com/nats-io/nats.go/jetstream"
)

// work echoes every queue's jobs until ctx ends.
func work(ctx context.Context, queues []queue) error {
	for _, q := range queues {
		consuming, err := q.consume(ctx, q.jobs, func(m jetstream.Msg) { go q.answer(ctx, m) })
		if err != nil {
			return err
		}
		defer consuming.Stop()
	}
	log.Print("taking jobs")
	<-ctx.Done()
	return nil
}

// answer stores a job's bytes as its result, and then acknowledges the job.
func (q queue) answer(ctx context.Context, m jetstream.Msg) {
	if _, err := q.js.Publish(ctx, q.results, m.Data()); err != nil {
		log.Fatal(err)
	}
	if err := m.Ack(); err != nil {
		log.Fatal(err)
	}
}
