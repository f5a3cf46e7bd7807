package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"syscall"
	"time"

	"github.com/fftq/fftq/internal/input/recording"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/internal/transport/live"
	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// liveRun reads an input as it arrives, and sends each interval as a batch of its own.
// It is what --every and a pipe's spectrogram have in common.
type liveRun struct {
	program     *program
	name        string
	asJSON      bool
	input       *recording.Live
	writer      *batchWriter
	description *axes.Batch // its Job is that of one interval, once setInterval has been called

	readAhead   int // bytes
	writesFiles bool
	intervals   int // how many the handler has kept for its files
}

// An intervalHandler makes the intervals' jobs, and takes their results. Each method is called by one goroutine.
type intervalHandler interface {
	// nextJob waits for the next interval. It returns io.EOF after the last.
	nextJob() (*schema.Job, error)
	// write is called in the order of the intervals.
	write(number int, job *schema.Job, result *schema.Result) error
	// commit puts the files in place, with the intervals so far. There is at least one.
	commit() error
	printSummary() error
	// tooShort returns the error for an input that has given no interval.
	tooShort() error
}

// openLive creates the output files, and opens the command's one input. The caller must close the run.
func (f *workFlags) openLive(p *program, template *schema.Job) (*liveRun, error) {
	name := f.Files[0]
	writer, err := newBatchWriter(p, &f.Output)
	if err != nil {
		return nil, err
	}
	input, err := recording.OpenLive(p.ctx, name, f.Input.options())
	if err != nil {
		writer.discard()
		return nil, fileError(name, err)
	}
	p.notes(name, input.TakeNotes())

	// The input's length is not known, so describe it as very long.
	job := new(*template)
	job.Input = input.Array
	job.Input.Shape = []int{input.Array.Shape[0], math.MaxInt32}
	l := &liveRun{program: p, name: name, asJSON: f.Output.JSON, input: input, writer: writer}
	l.readAhead = cmp.Or(int(f.Job.ReadAhead), live.DefaultReadAhead)
	l.writesFiles = f.Output.writesFiles()
	l.description = &axes.Batch{
		Job: job, Rate: input.Rate, Center: input.Center, IQ: input.IQ, Channels: input.Channels,
		Title: filepath.Base(name), File: name, FirstSample: input.FirstSample,
	}
	if err := f.describe(l.description, l.note); err != nil {
		l.close()
		return nil, fileError(name, err)
	}
	return l, nil
}

func (l *liveRun) close() {
	_ = l.input.Close() // it was only read
	l.writer.discard()
}

func (l *liveRun) note(text string) { l.program.note(l.name, text) }

// setInterval gives the job that many samples of each channel. They are a float64, since a mistaken time may overflow an int.
func (l *liveRun) setInterval(samples float64, maxBytes int) error {
	input := &l.description.Job.Input
	channels := input.Shape[0]
	if bytes := samples * float64(channels*input.DType.Size()); bytes > float64(maxBytes) {
		return fmt.Errorf("an interval of %.6gs has %.0f bytes, over --max-job-bytes of %d", samples/l.description.Rate, bytes, maxBytes)
	}
	input.Shape = []int{channels, int(samples)}
	return nil
}

// read returns the next samples, and prints the reader's notes on them. At the end of the input, it returns fewer and no error.
func (l *liveRun) read(samples int) (data []byte, got int, err error) {
	data, got, err = l.input.Next(samples)
	l.program.notes(l.name, l.input.TakeNotes())
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data, got, err
}

// run reads intervals and has them computed, until the input or the command ends. Then it has the handler write its files.
func (l *liveRun) run(connect connectFunc, handler intervalHandler) error {
	reading, stop := context.WithCancel(l.program.ctx)
	defer stop()
	// A radio does not wait while the server and the workers start, so reading begins now.
	backlog := live.Read(reading, l.liveInput(handler))
	return connect(func(ctx context.Context, client *producer.Producer) error {
		l.writer.started = time.Now()
		err := backlog.Compute(ctx, client.Do, handler.write)
		if cause := context.Cause(l.program.ctx); cause != nil && !errors.Is(cause, errTimedOut) {
			err = nil // a signal is the normal way to stop a live input
		}
		if err == nil {
			return l.finish(handler)
		}
		if isCutShort(err) && l.intervals > 0 && l.writesFiles {
			if err := handler.commit(); err != nil {
				return err
			}
			l.note(fmt.Sprintf("the intervals that were finished have been written: %d", l.intervals))
		}
		return fileError(l.name, err)
	})
}

// isCutShort reports whether the user has ended a run that was going well, so that its intervals are worth keeping.
func isCutShort(err error) bool {
	return errors.Is(err, errTimedOut) || errors.Is(err, producer.ErrCancelled) || errors.Is(err, syscall.EPIPE)
}

// liveInput describes the input. Only a pipe is read ahead, since a file can wait.
func (l *liveRun) liveInput(handler intervalHandler) live.Input {
	in := live.Input{Next: handler.nextJob}
	for _, array := range place.Inputs(l.description.Job) {
		in.IntervalBytes += array.Shape[0] * array.Shape[1] * array.DType.Size()
	}
	if l.input.IsPipe() {
		in.ReadAhead = l.readAhead
		in.OnFull = func(read, waiting int) {
			l.note(fmt.Sprintf("reading has stopped after %d intervals, because %d of them wait for their results; "+
				"a source that cannot wait will drop samples. Add workers, or give a larger --read-ahead", read, waiting))
		}
	}
	return in
}

// finish ends a run that has not failed.
func (l *liveRun) finish(handler intervalHandler) error {
	if l.intervals == 0 {
		return fileError(l.name, handler.tooShort())
	}
	if err := handler.commit(); err != nil {
		return err
	}
	return handler.printSummary()
}

// print prints an interval's line. Its Time counts from the first sample that was read.
func (l *liveRun) print(line report.Interval) error {
	line.Time += float64(l.description.FirstSample) / l.description.Rate
	line.HasPeaks = seeksPeaks(l.description.Job)
	if finder := l.description.PeakTask; finder != nil { // the workers have returned the values, for a plot
		table, err := finder.FindPeaks(line.Result.Output.Data)
		if err != nil {
			return err
		}
		line.Result = &schema.Result{Status: line.Result.Status, Metrics: line.Result.Metrics, Output: schema.Array{Data: table.Bytes()}}
		line.HasPeaks = true
	}
	if l.asJSON {
		return line.PrintJSON(l.program.stdout)
	}
	return line.Print(l.program.stdout)
}

// printSummary ends a run whose files are in place.
func (l *liveRun) printSummary() error {
	summary := l.writer.summary
	notePeakLimit(l.program, summary.Table)
	if l.asJSON { // every line of JSON is an interval, so no summary follows
		return flaggedError(summary.Flagged)
	}
	return l.program.printSummary(summary, false)
}
