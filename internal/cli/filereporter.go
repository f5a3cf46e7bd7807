package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/sync/errgroup"

	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/producer"
)

// fileReporter prints a line for each file as it ends, and counts the files.
type fileReporter struct {
	program    *program
	asJSON     bool
	hasFilters bool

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

func (r *fileReporter) setTable(table *folderTable) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.table = table
}

// commitTable puts the table of peaks in place, if there is one. Call it after the last file.
func (r *fileReporter) commitTable() error {
	if r.done == 0 { // an older table is worth more
		return nil
	}
	return r.table.commit(r.program, r.asJSON)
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
	totals := fmt.Sprintf("%s done, %d of them with flagged arrays; %d skipped; %d failed", english.Plural(r.done, "file", ""), r.flagged, r.skipped, r.failed)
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

// fileFunc works on one of several files, and returns its name.
type fileFunc func(ctx context.Context, number int) (name string, summary *report.Summary, err error)

// stopError is one file's error that holds for the others too.
type stopError struct{ error }

func (e *stopError) Unwrap() error { return e.error }

// eachFile works on so many files, several at a time, and reports each as it ends, or with inOrder in its turn.
// If some are neither done nor failed, it returns how many, and why.
func (r *fileReporter) eachFile(ctx context.Context, count int, inOrder bool, work fileFunc) (unfinished int, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var group errgroup.Group
	group.SetLimit(filesAtOnce)
	var lastReported chan struct{}
	for number := 0; number < count && ctx.Err() == nil; number++ {
		previous, reported := lastReported, make(chan struct{})
		lastReported = reported
		group.Go(func() error {
			defer close(reported)
			name, summary, err := work(ctx, number)
			if stopping, ok := errors.AsType[*stopError](err); ok {
				stop(stopping)
			}
			if errors.Is(err, producer.ErrCancelled) {
				stop(err)
			}
			if inOrder && previous != nil {
				<-previous
			}
			if err == nil {
				if r.hasFilters {
					r.noteRate(name, summary.Input.SampleRate)
				}
				return r.printDone(name, summary)
			}
			if ctx.Err() != nil {
				return nil // it was interrupted, and counts as neither done nor failed
			}
			return r.printFailed(name, err)
		})
	}
	printErr := group.Wait()
	if unfinished = count - r.done - r.failed; unfinished > 0 {
		return unfinished, context.Cause(ctx)
	}
	return 0, printErr
}
