package cli

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/internal/transport/share"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// producerFunc is work that needs a producer.
type producerFunc func(context.Context, *producer.Producer) error

// connectFunc sets up a producer, calls work with it, and cleans up. For submit
// it only connects. For run it also starts a server and workers.
type connectFunc func(work producerFunc) error

// withProducer connects a producer to the queues, calls work with it, and closes it.
func withProducer(ctx context.Context, p *program, server queue.Server, queues *queueFlags, shares share.Set, work producerFunc) error {
	names := queues.Queue
	conns, closeAll, err := queue.ConnectEach(ctx, server, names, p.log)
	defer closeAll()
	if err != nil {
		return err
	}
	if p.onlyReads {
		for i, name := range names {
			if err := checkQueueExists(ctx, conns[i], name, p); err != nil {
				return err
			}
		}
	}
	options := producer.Options{
		Queue:          names[0],
		StreamBytes:    int64(queues.StreamBytes),
		Replicas:       queues.Replicas,
		MaxJobBytes:    int(queues.MaxJobBytes),
		Shares:         shares.Readable,
		WritableShares: shares.Writable,
		Transport:      p.transport,
		Owner:          p.owner,
		Label:          p.label,
		Priority:       p.priority,
		Logger:         p.log,
	}
	for i := 1; i < len(names); i++ {
		options.Routes = append(options.Routes, producer.Route{Queue: names[i], Conn: conns[i]})
	}
	client, err := producer.New(ctx, conns[0], options)
	if err != nil {
		return err
	}
	defer client.Close()
	return work(ctx, client)
}

// checkQueueExists is for a command that only reads, so that a mistyped name creates no queue.
func checkQueueExists(ctx context.Context, conn *nats.Conn, name string, p *program) error {
	q, err := queue.New(conn, queue.Config{Name: name, Log: p.log})
	if err != nil {
		return err
	}
	return q.CheckExists(ctx)
}

// asOneBatch returns a connectFunc whose work is one line of `fftq batches`, however many calls it makes.
func asOneBatch(p *program, op schema.Op, connect connectFunc) connectFunc {
	summary := producer.Summary{Op: op, Progress: p.stderr.progressSoFar}
	return func(work producerFunc) error {
		return connect(func(ctx context.Context, client *producer.Producer) error {
			p.stderr.setBatchID(client.ID())
			return client.Together(ctx, summary, func(ctx context.Context) error { return work(ctx, client) })
		})
	}
}
