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
	cancel := c.Wait.applyTimeout(p)
	defer cancel()
	writer, err := newBatchWriter(p, &c.Output)
	if err != nil {
		return err
	}
	defer writer.discard()
	return withProducer(p.ctx, p, c.Server.server(), &c.Queue, share.Set{}, func(ctx context.Context, client *producer.Producer) error {
		return c.collect(ctx, p, client, writer)
	})
}

// collect writes the batch's output, and only then removes the batch from the server.
func (c *collectCommand) collect(ctx context.Context, p *program, client *producer.Producer, writer *batchWriter) error {
	bar := p.stderr.newBar()
	begin := func(job *schema.Job) error {
		if err := writer.beginSentBatch(describeDetached(job)); err != nil {
			return err
		}
		bar.start(writer.totalBytes())
		return nil
	}
	add := func(part producer.Part) error {
		bar.advance(part.InputBytes)
		return writer.add(part)
	}
	err := client.Collect(ctx, c.ID, begin, add)
	bar.end()
	if errors.As(err, new(*schema.Error)) {
		return fmt.Errorf("%w; the batch stays until `fftq purge %s`", err, c.ID)
	}
	if err != nil {
		return err
	}

	if err := writer.commit(0); err != nil {
		return err
	}
	if err := client.Remove(ctx, c.ID); err != nil {
		p.log.Warn("could not remove the batch from the server; it will expire", zap.Error(err))
	}
	notePeakLimit(p, writer.summary.Table)
	return p.printSummary(writer.summary, c.Output.JSON)
}

// labels are what collect needs for axes and plots, and the job does not hold. They are
// stored as a detached batch's meta, so later releases must be able to read them.
type labels struct {
	Center      float64  `msgpack:"fc,omitempty"`
	IQ          bool     `msgpack:"iq,omitempty"`
	Channels    []string `msgpack:"channels,omitempty"`
	Title       string   `msgpack:"title,omitempty"`
	File        string   `msgpack:"file,omitempty"`
	Unit        string   `msgpack:"unit,omitempty"`
	FirstSample int      `msgpack:"first_sample,omitempty"`
	Length      int      `msgpack:"length,omitempty"`
}

func encodeLabels(b *axes.Batch) []byte {
	l := labels{Center: b.Center, IQ: b.IQ, Channels: b.Channels, Title: b.Title, Unit: b.Unit, FirstSample: b.FirstSample}
	if seeksPeaks(b.Job) { // every job carries the labels, and only a table needs these
		l.File = b.File
		l.Length = b.Length
	}
	meta, _ := msgpack.Marshal(l) // these types always encode
	return meta
}

// describeDetached rebuilds a detached batch's description from its job, and the labels in the job's meta.
func describeDetached(job *schema.Job) *axes.Batch {
	var l labels
	_ = msgpack.Unmarshal(job.Meta, &l) // a batch from a library client has another meta or none, and so no labels
	return &axes.Batch{
		Job: job, Rate: job.Params.FS, Center: l.Center, IQ: l.IQ, Channels: l.Channels,
		Title: l.Title, File: l.File, Unit: l.Unit, FirstSample: l.FirstSample, Length: l.Length,
	}
}
