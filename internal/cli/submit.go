package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/internal/transport/share"
	"github.com/fftq/fftq/producer"
)

type submitCommand struct {
	Work   workFlags   `embed:""`
	Server serverFlags `embed:"" group:"Queue"`
	Queue  queueFlags  `embed:"" group:"Queue"`
	Shares shareFlags  `embed:"" group:"Queue"`
	Wait   waitFlags   `embed:"" group:"Queue"`
	Detach bool        `group:"Queue" help:"Store the batch, print its id for collect, and exit."`
	Keep   span        `group:"Queue" placeholder:"TIME" help:"How long uncollected results are kept (default: 168h with --detach, else 5m)."`
}

func (c *submitCommand) Validate() error {
	switch {
	case c.Detach && c.Work.Output.writesFiles():
		return errors.New("--detach writes no output; give -o, --plot and --metrics to `fftq collect`")
	case c.Detach && (c.Work.several() || c.Work.Job.Every != 0):
		return errors.New("--detach takes one file, and no --every")
	}
	return nil
}

func (c *submitCommand) Run(p *program) error {
	defer c.Wait.limit(p)()
	connect := func(work producing) error {
		return withProducer(p.ctx, p, c.Server.server(), &c.Queue, c.Shares.set(), work)
	}
	if !c.Detach {
		return c.Work.do(p, &c.Queue, time.Duration(c.Keep), connect)
	}
	job, err := c.Work.Job.load(p, int(c.Queue.MaxJobBytes))
	if err != nil {
		return err
	}
	b, err := openBatch(p, c.Work.Files[0], job, &c.Work.Input, &c.Work.Output)
	if err != nil {
		return err
	}
	defer b.close()
	b.Job.Keep, b.Job.Meta = time.Duration(c.Keep), labelsOf(b.Batch)
	return connect(func(ctx context.Context, client *producer.Producer) error {
		id, err := client.Detach(ctx, b.Job, b.samples)
		if err != nil {
			return aboutFile(b.name, err)
		}
		if _, err = fmt.Fprintln(p.stdout, id); err != nil {
			_ = client.Remove(ctx, id) // nobody could collect it; it expires
		}
		return err
	})
}

// producing is work that needs a producer.
type producing func(context.Context, *producer.Producer) error

func withProducer(ctx context.Context, p *program, server queue.Server, q *queueFlags, shares share.Set, work producing) error {
	conns, closeAll, err := queue.ConnectEach(ctx, server, q.Queue, p.log)
	defer closeAll()
	if err != nil {
		return err
	}
	o := producer.Options{
		Queue: q.Queue[0], StreamBytes: int64(q.StreamBytes), Replicas: q.Replicas, MaxJobBytes: int(q.MaxJobBytes), Logger: p.log,
		Shares: shares.Readable, WritableShares: shares.Writable,
	}
	for i, name := range q.Queue[1:] {
		o.Routes = append(o.Routes, producer.Route{Queue: name, Conn: conns[i+1]})
	}
	client, err := producer.New(ctx, conns[0], o)
	if err != nil {
		return err
	}
	defer client.Close()
	return work(ctx, client)
}
