package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"
	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/internal/transport/share"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

type collectCommand struct {
	ID     string      `arg:"" help:"What submit --detach printed."`
	Output outputFlags `embed:"" group:"Output"`
	Server serverFlags `embed:"" group:"Queue"`
	Queue  queueFlags  `embed:"" group:"Queue"`
	Wait   waitFlags   `embed:"" group:"Queue"`
}

func (c *collectCommand) Validate() error {
	if c.Output.Output == "" {
		return errors.New("collect removes the batch from the server, so it needs -o FILE")
	}
	return c.Output.check(false)
}

func (c *collectCommand) Run(p *program) error {
	defer c.Wait.limit(p)()
	s, err := newSink(&c.Output)
	if err != nil {
		return err
	}
	defer s.discard()
	return withProducer(p.ctx, p, c.Server.server(), &c.Queue, share.Set{}, func(ctx context.Context, client *producer.Producer) error {
		var advance func(int)
		endBar := func() {}
		err := client.Collect(ctx, c.ID, func(job *schema.Job) error {
			err := s.begin(labelled(job))
			if err == nil {
				advance, endBar = p.stderr.bar(s.summary.InputBytes)
			}
			return err
		}, func(part producer.Part) error {
			advance(part.InputBytes)
			return s.add(part)
		})
		if endBar(); errors.As(err, new(*schema.Error)) {
			return fmt.Errorf("%w; the batch stays until `fftq purge %s`", err, c.ID)
		} else if err != nil {
			return err
		}
		if err := s.commit(0); err != nil {
			return err
		}
		if err := client.Remove(ctx, c.ID); err != nil {
			p.log.Warn("could not remove the batch from the server; it will expire", zap.Error(err))
		}
		return p.report(s.summary, c.Output.JSON)
	})
}

// labels are what collect needs for axes and plots, beside the job. They are a
// detached batch's meta, so later releases must read them.
type labels struct {
	Center   float64  `msgpack:"fc,omitempty"`
	Channels []string `msgpack:"channels,omitempty"`
	Title    string   `msgpack:"title,omitempty"`
}

func labelsOf(b *axes.Batch) []byte {
	meta, _ := msgpack.Marshal(labels{b.Center, b.Channels, b.Title}) // a struct of plain fields
	return meta
}

func labelled(job *schema.Job) *axes.Batch {
	var l labels
	_ = msgpack.Unmarshal(job.Meta, &l) // a program's batch has a meta of its own, or none
	return &axes.Batch{Job: job, Rate: job.Params.FS, Center: l.Center, Channels: l.Channels, Title: l.Title}
}
