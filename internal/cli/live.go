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

// live is psd --every: each interval of an input is a batch of its own.
type live struct {
	*program
	*axes.Batch
	name    string
	input   *recording.Live
	sink    *sink
	asJSON  bool
	samples int // in an interval
}

// interval is one on its way. done is closed once it has a result or an error.
type interval struct {
	done   chan struct{}
	result *schema.Result
	err    error
}

func (f *workFlags) doLive(p *program, job *schema.Job, maxBytes int, connect func(producing) error) (err error) {
	l := &live{program: p, name: f.Files[0], asJSON: f.Output.JSON}
	if l.sink, err = newSink(&f.Output); err != nil {
		return err
	}
	defer l.sink.discard()
	if l.input, err = recording.OpenLive(p.ctx, l.name, f.Input.options()); err != nil {
		return aboutFile(l.name, err)
	}
	defer l.input.Close()
	in := l.input
	endless := in.Array
	endless.Shape = []int{in.Array.Shape[0], math.MaxInt32}
	l.Batch, err = f.Input.describe(axes.Batch{Job: job, Rate: in.Rate, Center: in.Center, Channels: in.Channels, Title: filepath.Base(l.name)},
		endless, in.IQ, func(text string) { p.note(l.name, text) })
	if err == nil {
		err = l.begin(time.Duration(f.Job.Every), maxBytes)
	}
	if err != nil {
		return aboutFile(l.name, err)
	}
	return connect(l.run)
}

func (l *live) begin(every time.Duration, maxBytes int) error {
	input := &l.Job.Input
	channels, samples := input.Shape[0], math.Round(every.Seconds()*l.Rate)
	switch bytes := samples * float64(channels*input.DType.Size()); {
	case l.Rate == 0:
		return errors.New("--every needs the sample rate; give --fs")
	case bytes > float64(maxBytes):
		return fmt.Errorf("an interval of %v has %.0f bytes, over --max-job-bytes of %d", every, bytes, maxBytes)
	case samples < float64(wantedFrame(l.Job)):
		return fmt.Errorf("an interval of %v has %.0f samples, which is less than a frame; give a longer --every, or a smaller --nperseg", every, samples)
	}
	l.samples, l.Every = int(samples), samples/l.Rate
	input.Shape = []int{channels, l.samples}
	return l.sink.begin(l.Batch)
}

// run ends with the input, or at a signal, which is how a live one ends.
func (l *live) run(ctx context.Context, client *producer.Producer) error {
	const mostAhead, aheadBytes = 16, 128 << 20
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	intervals := make(chan *interval, min(mostAhead, aheadBytes/l.sink.summary.InputBytes))
	go l.read(ctx, client, intervals) // a read from a pipe cannot be interrupted, so nothing waits for it

	count, err := l.write(ctx, intervals)
	if cause := context.Cause(l.ctx); err != nil && (cause == nil || errors.Is(cause, errTimedOut)) {
		return aboutFile(l.name, err)
	}
	if count == 0 {
		return aboutFile(l.name, errors.New("it ended before one interval was whole"))
	}
	if err := l.sink.commit(count); err != nil {
		return err
	}
	l.sink.summary.Repeat(count)
	if !l.asJSON {
		return l.report(l.sink.summary, false)
	} else if l.sink.summary.Flagged > 0 {
		return errFlagged
	}
	return nil
}

func (l *live) read(ctx context.Context, client *producer.Producer, intervals chan<- *interval) {
	defer close(intervals)
	for {
		data, got, err := l.input.Next(l.samples)
		if got < l.samples && errors.Is(err, io.EOF) {
			if got > 0 {
				l.note(l.name, fmt.Sprintf("%d samples after the last whole interval are left over", got))
			}
			return
		}
		i := &interval{done: make(chan struct{})}
		go func() {
			defer close(i.done)
			job := *l.Job
			if job.Input.Data, i.err = data, err; got == l.samples {
				i.result, i.err = client.Do(ctx, &job)
			}
		}()
		select {
		case intervals <- i:
		case <-ctx.Done():
			return
		}
		if got < l.samples {
			return
		}
	}
}

// write takes the intervals in their order, and returns how many it has written.
func (l *live) write(ctx context.Context, intervals <-chan *interval) (count int, err error) {
	freqs := l.Freqs()
	for ; ; count++ {
		var i *interval
		select {
		case i = <-intervals:
		case <-ctx.Done():
		}
		if i == nil {
			return count, context.Cause(ctx)
		}
		if <-i.done; i.err != nil {
			return count, i.err
		}
		r, line := i.result, report.Interval{Number: count, Time: float64(count) * l.Every, Freqs: freqs, Result: i.result}
		if err := l.sink.add(producer.Part{First: count * l.sink.sizes.Arrays, Output: r.Output, Metrics: r.Metrics, Run: r.Run}); err != nil {
			return count, err
		}
		if l.asJSON {
			err = line.PrintJSON(l.stdout)
		} else {
			err = line.Print(l.stdout)
		}
		if err != nil {
			return count, err
		}
	}
}
