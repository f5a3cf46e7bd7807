package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/fftq/fftq/internal/node/monitor"
	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/internal/transport/queue"
)

type batchesCommand struct {
	JSON   bool        `help:"Print a line of JSON for each batch."`
	Queue  []string    `group:"Queue" placeholder:"NAME" help:"The queues to show (default: all, or for a user who may not list them, the one of its name)."`
	Server serverFlags `embed:"" group:"Queue"`
}

func (c *batchesCommand) Run(p *program) error {
	conn, err := c.Server.dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	list, err := monitor.NewBatchLister(conn, c.Queue).List(p.ctx)
	if err != nil {
		return err
	}
	p.printMissing(list.Missing)
	if !c.JSON {
		return printBatches(p.stdout, list.Batches)
	}
	for _, batch := range list.Batches {
		if err := json.NewEncoder(p.stdout).Encode(batch); err != nil {
			return err
		}
	}
	return nil
}

func (p *program) printMissing(sentences []string) {
	for _, sentence := range sentences {
		fmt.Fprintln(p.stderr, "fftq: note:", report.Printable(sentence))
	}
}

func printBatches(w io.Writer, batches []monitor.Batch) error {
	if len(batches) == 0 {
		_, err := fmt.Fprintln(w, "No batch is running or detached.")
		return err
	}
	const unknown = "-"
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	printRow(table, "ID", "OWNER", "OP", "STATE", "PROGRESS", "FLAGGED", "FAILED", "LEFT", "PRIORITY", "QUEUE", "INPUT")
	for _, b := range batches {
		progress, left := unknown, unknown
		if b.Progress != nil {
			progress = fmt.Sprintf("%.0f%%", math.Floor(100**b.Progress))
		}
		if b.SecondsLeft != nil && b.State == monitor.Running {
			left = formatTimeLeft(*b.SecondsLeft)
		}
		state := b.State
		if b.Detached {
			state += " (detached)"
		}
		input := cmp.Or(b.Input, unknown)
		if b.Cause != "" {
			cause, _, _ := strings.Cut(b.Cause, "; ") // the advice after it would not fit a line
			input += " (" + cause + ")"
		}
		printRow(table, b.ID, cmp.Or(b.Owner, unknown), cmp.Or(b.Op, unknown), state, progress, b.Flagged, b.Failed, left, b.Priority, strings.Join(b.Queues, ","), input)
	}
	return table.Flush()
}

// formatTimeLeft leaves out the seconds from an hour on, since it is an estimate.
func formatTimeLeft(seconds float64) string {
	const year = 365 * 24 * 3600
	left := time.Duration(math.Ceil(min(seconds, year))) * time.Second
	if left < time.Hour {
		return left.String()
	}
	return strings.TrimSuffix(left.Round(time.Minute).String(), "0s")
}

type cancelCommand struct {
	ID     string      `arg:"" help:"What fftq batches lists, or submit --detach printed."`
	Queue  []string    `group:"Queue" placeholder:"NAME" help:"The queues to look in (default: all, or for a user who may not list them, the one of its name)."`
	Server serverFlags `embed:"" group:"Queue"`
}

func (c *cancelCommand) Run(p *program) error {
	if _, err := queue.BatchesOfID(c.ID); err != nil {
		return err
	}
	conn, err := c.Server.dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	done, err := monitor.CancelBatch(p.ctx, conn, c.Queue, c.ID, queue.DefaultOwner(conn))
	if err != nil {
		return err
	}
	p.printMissing(done.Missing)
	_, err = fmt.Fprintf(p.stdout, "Cancelled batch %s in queue %s%s.\n", c.ID, strings.Join(done.Queues, ", "), describeRemoved(done))
	return err
}

// describeRemoved returns the end of a sentence, or "" if the server held nothing of the batch.
func describeRemoved(done *monitor.Cancellation) string {
	var removed []string
	if done.Jobs > 0 {
		removed = append(removed, english.Plural(done.Jobs, "job", ""))
	}
	if done.Results > 0 {
		removed = append(removed, english.Plural(done.Results, "result", ""))
	}
	if len(removed) == 0 {
		return ""
	}
	return ", and removed " + strings.Join(removed, " and ")
}
