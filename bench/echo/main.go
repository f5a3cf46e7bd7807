// Command echo measures what NATS itself can carry: a worker that returns each
// job's bytes with no work, under the same rules as fftq's. Both streams are
// work queues on disk, and a job is acknowledged after its result is stored. It
// shares no code with fftq. With `sockets`, it measures plain TCP instead.
//
//	echo sockets
//	echo work -server URL -queues N
//	echo send -server URL -queues N -size BYTES -count JOBS -window JOBS
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// queue is a pair of streams, with a connection of its own.
type queue struct {
	js            jetstream.JetStream
	jobs, results string // each is the name of a stream, and its subject
}

// load is what goes through each queue.
type load struct {
	size   int // bytes in a job
	count  int // jobs in all
	window int // jobs in flight
}

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: echo sockets|work|send -server URL [flags]")
	}
	flags := flag.NewFlagSet("echo", flag.ExitOnError)
	server := flags.String("server", "", "the NATS server")
	queues := flags.Int("queues", 1, "queues, on a connection each")
	size := flags.Int("size", 1<<20, "bytes in a job")
	count := flags.Int("count", 1024, "jobs to send, over all queues")
	window := flags.Int("window", 32, "jobs in flight on each queue")
	_ = flags.Parse(os.Args[2:]) // it exits on an error
	if min(*queues, *count, *window) < 1 || *size < numberBytes {
		log.Fatalf("-queues, -count and -window must be at least 1, and -size at least %d", numberBytes)
	}
	perQueue := load{size: *size, count: max(1, *count / *queues), window: *window}
	if err := run(os.Args[1], *server, *queues, perQueue); err != nil {
		log.Fatal(err)
	}
}

func run(command, server string, queueCount int, perQueue load) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if command == "sockets" {
		return serveSockets(ctx)
	}
	queues := make([]queue, queueCount)
	for i := range queues {
		conn, err := nats.Connect(server)
		if err != nil {
			return err
		}
		defer conn.Close()
		js, err := jetstream.New(conn)
		if err != nil {
			return err
		}
		queues[i] = queue{js: js, jobs: fmt.Sprint("echo_jobs_", i), results: fmt.Sprint("echo_results_", i)}
	}
	switch command {
	case "work":
		return work(ctx, queues)
	case "send":
		return send(ctx, queues, perQueue)
	}
	return fmt.Errorf("unknown command %q", command)
}

// consume creates the stream of a subject, and reads it through its one consumer.
func (q queue) consume(ctx context.Context, subject string, handle jetstream.MessageHandler) (jetstream.ConsumeContext, error) {
	stream, err := q.js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name:      subject,
		Subjects:  []string{subject},
		MaxBytes:  256 << 20,
		Retention: jetstream.WorkQueuePolicy,
		Discard:   jetstream.DiscardNew,
	})
	if err != nil {
		return nil, err
	}
	c, err := stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{Durable: "reader", MaxAckPending: -1})
	if err != nil {
		return nil, err
	}
	return c.Consume(handle)
}
