package cli

import (
	"errors"
	"time"

	"github.com/fftq/fftq/internal/transport/queue"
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

	KeepValues bool `group:"Queue" help:"With --detach, keep what only collect --plot needs: the values between peaks, or a transfer's coherence (default: if that is small)."`

	Owner    string            `group:"Queue" placeholder:"NAME" help:"Who fftq batches shows as the owner; it grants nothing (default: the NATS user, or the login name)."`
	Priority producer.Priority `group:"Queue" enum:"low,normal,high" default:"normal" help:"The batch's share of the workers while others wait too: ${enum}."`
}

func (c *submitCommand) Validate() error {
	switch {
	case c.Detach && c.Work.Output.writesFiles():
		return errors.New("--detach writes no output; give -o, --plot and --metrics to `fftq collect`")
	case c.KeepValues && !c.Detach:
		return errors.New("--keep-values needs --detach")
	case c.Detach && c.Work.Job.Every != 0:
		return errors.New("--detach takes no --every")
	}
	return queue.CheckOwner(c.Owner)
}

func (c *submitCommand) Run(p *program) error {
	cancel := c.Wait.applyTimeout(p)
	defer cancel()
	p.owner = c.Owner
	p.label = c.Work.label()
	p.priority = c.Priority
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
