package cli

import (
	"context"

	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/internal/transport/share"
	"github.com/fftq/fftq/producer"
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
	options := producer.Options{
		Queue:          names[0],
		StreamBytes:    int64(queues.StreamBytes),
		Replicas:       queues.Replicas,
		MaxJobBytes:    int(queues.MaxJobBytes),
		Shares:         shares.Readable,
		WritableShares: shares.Writable,
		Transport:      p.transport,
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
