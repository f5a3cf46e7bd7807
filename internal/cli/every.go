package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/fftq/fftq/internal/input/recording"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// everyRun is a command with --every. Its intervals do not overlap, and each gives one spectrum.
type everyRun struct {
	live  *liveRun
	freqs []float64

	reference     *recording.Live // nil unless --reference names a file
	referenceName string
	referenceKey  string // in a job's Inputs
}

func (f *workFlags) runEvery(p *program, job *schema.Job, maxBytes int, connect connectFunc) error {
	live, err := f.openLive(p, job)
	if err != nil {
		return err
	}
	defer live.close()

	e := &everyRun{live: live}
	if err := e.setInterval(time.Duration(f.Job.Every), maxBytes); err != nil {
		return fileError(live.name, err)
	}
	if spec, name := f.Job.params.reference(); spec != nil {
		e.referenceName, e.referenceKey = name, spec.Key
		e.reference, err = recording.OpenLive(p.ctx, name, f.referenceOptions(name, live.name, live.description))
		if err != nil {
			return referenceError(name, err)
		}
		defer e.reference.Close()
		if err := e.addReference(); err != nil {
			return referenceError(name, err)
		}
	}
	if err := live.writer.begin(live.description); err != nil {
		return fileError(live.name, err)
	}
	e.freqs = live.description.Freqs()
	e.noteUnusedSamples(time.Duration(f.Job.Every))
	return live.run(connect, e)
}

// setInterval rounds an interval to whole samples, and gives the job that length.
func (e *everyRun) setInterval(every time.Duration, maxBytes int) error {
	description := e.live.description
	samples := math.Round(every.Seconds() * description.Rate)
	switch {
	case description.Rate == 0:
		return errors.New("--every needs the sample rate; give --fs")
	case samples < float64(wantedFrame(description.Job)):
		return fmt.Errorf("an interval of %v has %.0f samples, which is less than a frame; give a longer --every, or a smaller --nperseg", every, samples)
	}
	description.Every = samples / description.Rate
	return e.live.setInterval(samples, maxBytes)
}

// samples returns the length of an interval.
func (e *everyRun) samples() int { return e.live.description.Job.Input.Shape[1] }

// addReference gives the job the form of one interval of the reference.
func (e *everyRun) addReference() error {
	e.live.program.notes(e.referenceName, e.reference.TakeNotes())
	array := e.reference.Array
	array.Shape = []int{array.Shape[0], e.samples()}
	e.live.description.Job.Inputs = map[string]*schema.Array{e.referenceKey: &array}
	return checkReference(&array, e.reference.Rate, e.live.description)
}

// noteUnusedSamples says how many samples at the end of each interval lie in no frame. A burst among them would be missed.
func (e *everyRun) noteUnusedSamples(every time.Duration) {
	grid := op.TaskOf(e.live.writer.sizes).Grid
	unused := e.samples() - ((grid.Count-1)*grid.Hop + grid.Length)
	if unused == 0 {
		return
	}
	text := fmt.Sprintf("the frames of each interval leave out the last %d of its %d samples (%.2g %%)", unused, e.samples(), 100*float64(unused)/float64(e.samples()))
	if e.live.description.Job.Op == schema.PSD {
		text += fmt.Sprintf("; --op spectrogram --integrate %v leaves out none", every)
	}
	e.live.note(text)
}

func (e *everyRun) commit() error { return e.live.writer.commit(e.live.intervals) }

func (e *everyRun) printSummary() error {
	e.live.writer.summary.SetIntervals(e.live.intervals)
	return e.live.printSummary()
}

func (e *everyRun) tooShort() error { return errors.New("it ended before one interval was whole") }

func (e *everyRun) nextJob() (*schema.Job, error) {
	data, got, err := e.live.read(e.samples())
	if err != nil {
		return nil, err
	}
	if got < e.samples() {
		if got > 0 {
			e.live.note(fmt.Sprintf("%d samples after the last whole interval are left over", got))
		}
		return nil, io.EOF
	}
	job := *e.live.description.Job
	job.Input.Data = data
	if e.reference == nil {
		return &job, nil
	}

	reference := *job.Inputs[e.referenceKey]
	reference.Data, _, err = e.reference.Next(e.samples())
	if errors.Is(err, io.EOF) {
		err = errors.New("it ends before the input does; --duration reads less of both")
	}
	if err != nil {
		return nil, referenceError(e.referenceName, err)
	}
	job.Inputs = map[string]*schema.Array{e.referenceKey: &reference}
	return &job, nil
}

func (e *everyRun) write(number int, _ *schema.Job, result *schema.Result) error {
	part := producer.Part{First: number * e.live.writer.sizes.Arrays, Output: result.Output, Metrics: result.Metrics, Run: result.Run}
	if err := e.live.writer.add(part); err != nil {
		return err
	}
	e.live.intervals++
	return e.live.print(report.Interval{Number: number, Time: float64(number) * e.live.description.Every, Freqs: e.freqs, Result: result})
}
