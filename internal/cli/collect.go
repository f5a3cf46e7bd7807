package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/output/export"
	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/internal/transport/share"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

type collectCommand struct {
	ID     string      `arg:"" help:"What submit --detach printed."`
	Output outputFlags `embed:"" group:"Output"`

	OutputFormat string `group:"Output" enum:",npy,npz,csv,bin,wav,sigmf-meta" default:"" placeholder:"FORMAT" help:"For a detached folder's outputs: npy, npz, csv, bin, wav or sigmf-meta (default: as given to submit)."`
	Partial      bool   `group:"Output" help:"If parts have failed or are missing, write the rest, with NaN in their place, and exit with status 3. Waits only while a worker is up, and until --timeout."`

	Server serverFlags `embed:"" group:"Queue"`
	Queue  queueFlags  `embed:"" group:"Queue"`
	Wait   waitFlags   `embed:"" group:"Queue"`

	deadline time.Time // when --partial stops waiting; zero for never
}

func (c *collectCommand) Validate() error {
	if c.Output.Output == "" {
		return errors.New("collect removes the batch from the server, so it needs -o FILE, or -o DIR for a folder")
	}
	return c.Output.check(c.mayNameFolder())
}

func (c *collectCommand) mayNameFolder() bool {
	output := c.Output.Output
	return isFolder(output) || strings.HasSuffix(output, "/") || filepath.Ext(output) == ""
}

func (c *collectCommand) Run(p *program) error {
	p.onlyReads = true
	if c.Partial && c.Wait.Timeout != 0 {
		// The parts that are there must still be read, so the command gets as long again, and at least a few seconds.
		const leastTimeToRead = span(10 * time.Second)
		c.deadline = time.Now().Add(time.Duration(c.Wait.Timeout))
		c.Wait.Timeout += max(c.Wait.Timeout, leastTimeToRead)
	}
	cancel := c.Wait.applyTimeout(p)
	defer cancel()
	return withProducer(p.ctx, p, c.Server.server(), &c.Queue, share.Set{}, func(ctx context.Context, client *producer.Producer) error {
		members, err := client.Members(ctx, c.ID)
		if err != nil {
			return err
		}
		if len(members) > 1 || members[0] != c.ID {
			return c.collectFolder(ctx, p, client, members)
		}
		return c.collectFile(ctx, p, client)
	})
}

// collectFile writes the batch's output, and only then removes the batch from the server.
func (c *collectCommand) collectFile(ctx context.Context, p *program, client *producer.Producer) error {
	// With a folder's name, the batch may have been a folder that is gone, and that is the error to give.
	var writer *batchWriter
	if !c.mayNameFolder() {
		var err error
		if writer, err = newBatchWriter(p, &c.Output); err != nil {
			return err
		}
		defer writer.discard()
	}
	newWriter := func(*schema.Job) (*batchWriter, error) {
		if writer != nil {
			return writer, nil
		}
		if err := export.CheckOutput(c.Output.Output); err != nil {
			return nil, fmt.Errorf("the batch is one file, and not a folder; -o: %w", err)
		}
		return newBatchWriter(p, &c.Output)
	}
	summary, incomplete, err := c.collectBatch(ctx, client, c.ID, newWriter, p.stderr.newBar())
	if errors.As(err, new(*schema.Error)) {
		return fmt.Errorf("%w; %s", err, c.stays())
	}
	if err != nil {
		return err
	}
	if incomplete == nil {
		c.remove(ctx, p, client)
	} else {
		p.note(c.Output.Output, fmt.Sprintf("%v; %s", incomplete, c.stays()))
	}
	notePeakLimit(p, summary.Table)
	return p.printSummary(summary, c.Output.JSON)
}

// collectBatch writes the outputs of a batch, or of one file of a folder.
// If --partial has put NaN in them, incomplete says why.
func (c *collectCommand) collectBatch(ctx context.Context, client *producer.Producer, id string,
	newWriter func(*schema.Job) (*batchWriter, error), bar *progressBar,
) (summary *report.Summary, incomplete, err error) {
	var writer *batchWriter
	defer func() {
		if writer != nil {
			writer.discard()
		}
	}()
	begin := func(job *schema.Job) (err error) {
		if writer, err = newWriter(job); err != nil {
			return err
		}
		writer.allowsGaps = c.Partial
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
	if c.Partial {
		err = client.CollectPartial(ctx, id, c.deadline, begin, add)
	} else {
		err = client.Collect(ctx, id, begin, add)
	}
	bar.end()
	if errors.Is(err, producer.ErrIncomplete) {
		incomplete = err
		err = writer.fillGaps()
	}
	if err == nil {
		err = writer.commit(0)
	}
	if err != nil {
		return nil, nil, err
	}
	return writer.summary, incomplete, nil
}

// stays tells the user what can be done with a batch that is not whole.
func (c *collectCommand) stays() string {
	text := fmt.Sprintf("the batch stays until `fftq purge %s`", c.ID)
	if !c.Partial {
		text += ", and --partial saves its good parts"
	}
	return text
}

func (c *collectCommand) remove(ctx context.Context, p *program, client *producer.Producer) {
	if err := client.Remove(ctx, c.ID); err != nil {
		p.log.Warn("could not remove the batch from the server; it will expire", zap.Error(err))
	}
}
