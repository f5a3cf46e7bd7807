package cli

import (
	"cmp"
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
	if c.Output.Output == "" && c.Output.Plot == "" {
		return errors.New("collect needs -o FILE, or -o DIR for a folder; --plot FILE alone draws the batch and leaves it on the server")
	}
	return c.Output.check(c.mayNameFolder())
}

func (c *collectCommand) mayNameFolder() bool {
	output := c.Output.Output
	return output != "" && (isFolder(output) || strings.HasSuffix(output, "/") || filepath.Ext(output) == "")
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
		switch {
		case len(members) == 1 && members[0] == c.ID:
			return c.collectFile(ctx, p, client)
		case c.Output.Output == "":
			return errors.New("the batch has several files, whose plots go beside their outputs, so give -o DIR")
		}
		return c.collectFolder(ctx, p, client, members)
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
	summary, incomplete, err := c.collectBatch(ctx, p, client, c.ID, newWriter, p.stderr.newBar())
	if errors.As(err, new(*schema.Error)) {
		return fmt.Errorf("%w; %s", err, c.stays())
	}
	if err != nil {
		return err
	}
	switch {
	case incomplete != nil:
		p.note(cmp.Or(c.Output.Output, c.Output.Plot), fmt.Sprintf("%v; %s", incomplete, c.stays()))
	case c.Output.Output == "":
		p.note(c.ID, fmt.Sprintf("a plot does not save its numbers, so the batch stays until it is collected with -o, or `fftq purge %s`", c.ID))
	default:
		c.remove(ctx, p, client)
	}
	notePeakLimit(p, summary.Table)
	return p.printSummary(summary, c.Output.JSON)
}

// collectBatch writes the outputs of a batch, or of one file of a folder.
// If --partial has put NaN in them, incomplete says why.
func (c *collectCommand) collectBatch(ctx context.Context, p *program, client *producer.Producer, id string,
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
		description, err := describeDetached(job)
		if err != nil {
			return err
		}
		if err := writer.beginSentBatch(description); err != nil {
			return err
		}
		if writer.hasPlot && seeksPeaks(job) {
			p.note(cmp.Or(description.File, id), "the batch has kept only its peaks, so the plot shows nothing between them; `submit --detach --keep-values` keeps the rest")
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
