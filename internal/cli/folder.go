package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// filesAtOnce is how many files are worked on together, so that workers stay busy between small ones.
const filesAtOnce = 8

// runToFolder works on each input as a batch of its own. A file that fails does not stop the others.
func (f *workFlags) runToFolder(p *program, job *schema.Job, connect connectFunc) error {
	plan, err := f.planFiles(seeksPeaks(job))
	if err != nil {
		return err
	}
	for _, l := range plan.leftOut {
		p.note(l.Path, "left out: "+l.Why)
	}
	files := plan.files
	table, err := newFolderTable(p, job, plan.table, f.Input.Unit != "")
	if err != nil {
		return err
	}
	defer table.discard()
	reporter := &fileReporter{program: p, table: table, asJSON: f.Output.JSON, skipped: plan.skipped, leftOut: len(plan.leftOut)}
	if len(files) == 0 {
		return reporter.printTotals()
	}
	totalBytes := 0
	for _, file := range files {
		totalBytes += file.bytes
	}
	return connect(func(ctx context.Context, client *producer.Producer) error {
		bar := p.stderr.newBar()
		bar.start(totalBytes)
		var group errgroup.Group
		group.SetLimit(filesAtOnce)
		var lastReported chan struct{}
		for _, file := range files {
			if ctx.Err() != nil {
				break
			}
			previous, reported := lastReported, make(chan struct{})
			lastReported = reported
			group.Go(func() error {
				defer close(reported)
				summary, err := f.sendFile(ctx, p, client, job, file, bar)
				if table != nil && previous != nil { // a table has the files in their order
					<-previous
				}
				if err == nil {
					if job.Params.Filters != nil {
						reporter.noteRate(file.name, summary.Input.SampleRate)
					}
					return reporter.printDone(file.name, summary)
				}
				if ctx.Err() != nil {
					return nil // it was interrupted, and counts as neither done nor failed
				}
				return reporter.printFailed(file.name, err)
			})
		}
		printErr := group.Wait()
		bar.end()

		unfinished := len(files) - reporter.done - reporter.failed
		switch {
		case unfinished > 0 && table != nil:
			return fmt.Errorf("%w: %d of %d files are not done, so there is no table", context.Cause(ctx), unfinished, len(files))
		case unfinished > 0:
			return fmt.Errorf("%w: %d of %d files are not done; --skip-existing resumes", context.Cause(ctx), unfinished, len(files))
		case printErr != nil:
			return printErr
		}
		if reporter.done > 0 { // otherwise an older table is worth more
			if err := table.commit(p, f.Output.JSON); err != nil {
				return err
			}
		}
		return reporter.printTotals()
	})
}

// sendFile works on one file. It advances the bar by exactly the file's size,
// though the file may fail, and its samples may have another size.
func (f *workFlags) sendFile(ctx context.Context, p *program, client *producer.Producer, job *schema.Job, file inputFile, bar *progressBar) (*report.Summary, error) {
	bytesLeft := file.bytes
	defer func() { bar.advance(bytesLeft) }()
	b, err := f.openBatch(p, file.name, job, &file.outputs)
	if err != nil {
		return nil, err
	}
	defer b.close()
	err = b.send(ctx, client, func(bytes int) {
		bytes = min(bytes, bytesLeft)
		bytesLeft -= bytes
		bar.advance(bytes)
	})
	return b.writer.summary, err
}

// fileReporter prints a line for each file as it ends, and counts the files.
type fileReporter struct {
	program *program
	asJSON  bool

	mu      sync.Mutex
	table   *folderTable
	done    int
	flagged int // of those done, the files that have a flagged array
	failed  int
	skipped int
	leftOut int

	rates         []float64 // the different sample rates so far, with --filters
	firstWithRate string    // the file that has the first of them
}

func (r *fileReporter) printDone(name string, summary *report.Summary) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.done++
	if summary.Flagged > 0 {
		r.flagged++
	}
	summary.Input.File = name
	r.table.add(summary)
	if r.asJSON {
		return summary.PrintJSON(r.program.stdout)
	}
	return summary.PrintLine(r.program.stderr.aboveBar(r.program.stdout))
}

// noteRate says when files of different sample rates share a bank of filters, which knows only bins.
func (r *fileReporter) noteRate(name string, rate float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	const tolerance = 1e-3 // rates that are measured from time columns differ a little
	if rate == 0 || slices.ContainsFunc(r.rates, func(seen float64) bool { return math.Abs(rate/seen-1) <= tolerance }) {
		return
	}
	r.rates = append(r.rates, rate)
	if len(r.rates) == 1 {
		r.firstWithRate = name
		return
	}
	r.program.note(name, fmt.Sprintf("its rate is %.12g Hz and that of %s is %.12g Hz, so --filters gives them different bands; give each rate a bank of its own",
		rate, r.firstWithRate, r.rates[0]))
}

func (r *fileReporter) printFailed(name string, failure error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failed++
	fmt.Fprintf(r.program.stderr, "fftq: %s\n", report.Printable(failure.Error()))
	if r.asJSON {
		return report.PrintFailure(r.program.stdout, name, failure)
	}
	return nil
}

// printTotals prints the counts, or returns them as an error if a file failed. Call it after the last file.
func (r *fileReporter) printTotals() error {
	totals := fmt.Sprintf("%d files done, %d of them with flagged arrays; %d skipped; %d failed", r.done, r.flagged, r.skipped, r.failed)
	if r.leftOut > 0 {
		totals += fmt.Sprintf("; %d left out", r.leftOut)
	}
	if r.failed > 0 {
		return errors.New(totals)
	}
	if !r.asJSON {
		if _, err := fmt.Fprintln(r.program.stdout, totals); err != nil {
			return err
		}
	}
	return flaggedError(r.flagged)
}
