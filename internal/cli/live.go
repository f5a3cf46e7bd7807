package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"time"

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

// liveRun is a command with --every. It reads an input as it arrives, and sends each interval as a batch of its own.
type liveRun struct {
	program *program
	name    string
	asJSON  bool
	input   *recording.Live
	writer  *batchWriter

	description     *axes.Batch // its Job is that of one interval
	intervalSamples int         // in each channel
}

// pendingInterval is an interval that has been read. done is closed once it has a result or an error.
type pendingInterval struct {
	done   chan struct{}
	result *schema.Result
	err    error
}

func (f *workFlags) runLive(p *program, job *schema.Job, maxBytes int, connect connectFunc) error {
	name := f.Files[0]
	writer, err := newBatchWriter(p, &f.Output)
	if err != nil {
		return err
	}
	defer writer.discard()
	input, err := recording.OpenLive(p.ctx, name, f.Input.options())
	if err != nil {
		return fileError(name, err)
	}
	defer input.Close()
	p.notes(name, input.TakeNotes())

	// The input's length is not known, so describe it as very long.
	job = new(*job)
	job.Input = input.Array
	job.Input.Shape = []int{input.Array.Shape[0], math.MaxInt32}
	description := &axes.Batch{
		Job: job, Rate: input.Rate, Center: input.Center, IQ: input.IQ, Channels: input.Channels,
		Title: filepath.Base(name), FirstSample: input.FirstSample,
	}
	if err := f.describe(description, func(text string) { p.note(name, text) }); err != nil {
		return fileError(name, err)
	}

	l := &liveRun{program: p, name: name, asJSON: f.Output.JSON, input: input, writer: writer, description: description}
	if err := l.setInterval(time.Duration(f.Job.Every), maxBytes); err != nil {
		return fileError(name, err)
	}
	if err := writer.begin(description); err != nil {
		return fileError(name, err)
	}
	return connect(l.run)
}

// setInterval rounds an interval to whole samples, and gives the job that length.
func (l *liveRun) setInterval(every time.Duration, maxBytes int) error {
	job := l.description.Job
	rate := l.description.Rate
	channels := job.Input.Shape[0]
	samples := math.Round(every.Seconds() * rate)
	bytes := samples * float64(channels*job.Input.DType.Size())
	switch {
	case rate == 0:
		return errors.New("--every needs the sample rate; give --fs")
	case bytes > float64(maxBytes):
		return fmt.Errorf("an interval of %v has %.0f bytes, over --max-job-bytes of %d", every, bytes, maxBytes)
	case samples < float64(wantedFrame(job)):
		return fmt.Errorf("an interval of %v has %.0f samples, which is less than a frame; give a longer --every, or a smaller --nperseg", every, samples)
	}
	l.intervalSamples = int(samples)
	l.description.Every = samples / rate
	job.Input.Shape = []int{channels, l.intervalSamples}
	return nil
}

// run works until the input ends or a signal arrives. A signal is the normal way
// to stop a live input, so the intervals that are done by then are kept.
func (l *liveRun) run(ctx context.Context, client *producer.Producer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	summary := l.writer.summary
	intervals := make(chan *pendingInterval, min(maxIntervalsAhead, maxBytesAhead/summary.InputBytes))
	// Nothing waits for this goroutine, since a read from a pipe cannot be interrupted.
	go l.readAndSend(ctx, client, intervals)

	written, err := l.writeResults(ctx, intervals)
	cause := context.Cause(l.program.ctx)
	signalled := cause != nil && !errors.Is(cause, errTimedOut)
	if err != nil && !signalled {
		return fileError(l.name, err)
	}
	if written == 0 {
		return fileError(l.name, errors.New("it ended before one interval was whole"))
	}
	if err := l.writer.commit(written); err != nil {
		return err
	}
	summary.SetIntervals(written)
	if l.asJSON { // every line of JSON is an interval, so no summary follows
		return flaggedError(summary.Flagged)
	}
	return l.program.printSummary(summary, false)
}

// readAndSend sends each interval as soon as it is read, and puts it on the channel.
// If a read fails, the last interval carries the error.
func (l *liveRun) readAndSend(ctx context.Context, client *producer.Producer, intervals chan<- *pendingInterval) {
	defer close(intervals)
	for {
		data, samples, err := l.input.Next(l.intervalSamples)
		l.program.notes(l.name, l.input.TakeNotes())
		whole := samples == l.intervalSamples
		if !whole && errors.Is(err, io.EOF) {
			if samples > 0 {
				l.program.note(l.name, fmt.Sprintf("%d samples after the last whole interval are left over", samples))
			}
			return
		}

		interval := &pendingInterval{done: make(chan struct{})}
		if whole {
			job := *l.description.Job
			job.Input.Data = data
			go func() {
				defer close(interval.done)
				interval.result, interval.err = client.Do(ctx, &job)
			}()
		} else {
			interval.err = err
			close(interval.done)
		}
		select {
		case intervals <- interval:
		case <-ctx.Done():
			return
		}
		if !whole {
			return
		}
	}
}

// writeResults writes and prints the intervals' results in order. It returns how many it has written.
func (l *liveRun) writeResults(ctx context.Context, intervals <-chan *pendingInterval) (int, error) {
	freqs := l.description.Freqs()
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
		if err := l.writeResult(number, interval.result, freqs); err != nil {
			return number, err
		}
	}
}

func (l *liveRun) writeResult(number int, result *schema.Result, freqs []float64) error {
	part := producer.Part{First: number * l.writer.sizes.Arrays, Output: result.Output, Metrics: result.Metrics, Run: result.Run}
	if err := l.writer.add(part); err != nil {
		return err
	}
	line := report.Interval{Number: number, Time: float64(number) * l.description.Every, Freqs: freqs, Result: result}
	if l.asJSON {
		return line.PrintJSON(l.program.stdout)
	}
	return line.Print(l.program.stdout)
}
