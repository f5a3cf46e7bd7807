package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"

	"github.com/fftq/fftq/internal/input/recording"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// Limits on the intervals that are read and sent before the oldest one's result is written.
const (
	maxIntervalsAhead = 16
	maxBytesAhead     = 128 << 20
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
}

// pendingInterval is an interval that has been read. done is closed once it has a result or an error.
type pendingInterval struct {
	done   chan struct{}
	job    *schema.Job
	result *schema.Result
	err    error
}

// An intervalHandler makes the intervals' jobs, and takes their results. Each method is called by one goroutine.
type intervalHandler interface {
	// nextJob waits for the next interval. It returns io.EOF after the last.
	nextJob() (*schema.Job, error)
	// write is called in the order of the intervals.
	write(number int, job *schema.Job, result *schema.Result) error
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

// run works until the input ends or a signal arrives, and returns how many intervals it has written.
// A signal is the normal way to stop a live input, so it is no error.
func (l *liveRun) run(ctx context.Context, client *producer.Producer, handler intervalHandler) (int, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	input := l.description.Job.Input
	intervalBytes := max(1, input.Shape[0]*input.Shape[1]*input.DType.Size())
	intervals := make(chan *pendingInterval, min(maxIntervalsAhead, maxBytesAhead/intervalBytes))
	// Nothing waits for this goroutine, since a read from a pipe cannot be interrupted.
	go sendIntervals(ctx, client, handler, intervals)

	written, err := writeIntervals(ctx, handler, intervals)
	cause := context.Cause(l.program.ctx)
	signalled := cause != nil && !errors.Is(cause, errTimedOut)
	if err != nil && !signalled {
		return written, fileError(l.name, err)
	}
	return written, nil
}

// sendIntervals sends each interval as soon as it is read, and puts it on the channel.
// If a read fails, the last interval carries the error.
func sendIntervals(ctx context.Context, client *producer.Producer, handler intervalHandler, intervals chan<- *pendingInterval) {
	defer close(intervals)
	for {
		job, err := handler.nextJob()
		if errors.Is(err, io.EOF) {
			return
		}
		interval := &pendingInterval{done: make(chan struct{}), job: job, err: err}
		go func() {
			defer close(interval.done)
			if err == nil {
				interval.result, interval.err = client.Do(ctx, job)
			}
		}()
		select {
		case intervals <- interval:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

// writeIntervals hands the intervals' results over in order. It returns how many have been written.
func writeIntervals(ctx context.Context, handler intervalHandler, intervals <-chan *pendingInterval) (int, error) {
	for number := 0; ; number++ {
		var interval *pendingInterval
		select {
		case interval = <-intervals:
		case <-ctx.Done():
		}
		if interval == nil { // the input or ctx has ended
			return number, context.Cause(ctx)
		}
		<-interval.done
		if interval.err != nil {
			return number, interval.err
		}
		if err := handler.write(number, interval.job, interval.result); err != nil {
			return number, err
		}
	}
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
