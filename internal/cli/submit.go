package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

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
	case c.Detach && (c.Work.writesToFolder() || c.Work.Job.Every != 0):
		return errors.New("--detach takes one file, and no --every")
	}
	return nil
}

func (c *submitCommand) Run(p *program) error {
	cancel := c.Wait.applyTimeout(p)
	defer cancel()
	connect := func(work producerFunc) error {
		return withProducer(p.ctx, p, c.Server.server(), &c.Queue, c.Shares.set(), work)
	}
	if c.Detach {
		return c.detach(p, connect)
	}
	if c.Work.Transport == producer.Auto && c.Work.Output.Output == "" && c.Work.Output.Plot == "" {
		p.transport = producer.Stored
		p.whyStored = "with no -o or --plot, others may be reading the results"
	}
	return c.Work.run(p, &c.Queue, time.Duration(c.Keep), connect)
}

// detach stores the batch on the server, and prints its id.
func (c *submitCommand) detach(p *program, connect connectFunc) error {
	template, err := c.Work.Job.load(p, int(c.Queue.MaxJobBytes))
	if err != nil {
		return err
	}
	b, err := c.Work.openBatch(p, c.Work.Files[0], template, &c.Work.Output)
	if err != nil {
		return err
	}
	defer b.close()
	if err := b.reference.loadForDetach(); err != nil {
		return err
	}
	job := b.description.Job
	job.Keep = time.Duration(c.Keep)
	job.Meta = encodeLabels(b.description)

	return connect(func(ctx context.Context, client *producer.Producer) error {
		id, err := client.Detach(ctx, job, b.samples.Reader)
		if err != nil {
			return fileError(b.name, err)
		}
		if err := b.checkUnchanged(); err != nil {
			_ = client.Remove(ctx, id) // if it cannot be removed, it expires
			return fileError(b.name, err)
		}
		if _, err := fmt.Fprintln(p.stdout, id); err != nil {
			// Without its id, nobody can collect the batch. If it cannot be removed, it expires.
			_ = client.Remove(ctx, id)
			return err
		}
		return nil
	})
}
