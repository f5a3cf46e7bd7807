package cli

import (
	"errors"
	"io"

	"github.com/fftq/fftq/internal/input/recording"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/frames"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/internal/output/rowspool"
	"github.com/fftq/fftq/internal/transport/live"
	"github.com/fftq/fftq/schema"
)

// rowsRun is a spectrogram with --integrate, of a pipe. Each row is an interval, and is printed as soon as it is done.
// The intervals overlap as the frames do, so the output is the one that a file of the same samples would give.
type rowsRun struct {
	live     *liveRun
	whole    axes.Batch  // the output, but for its length
	grid     frames.Grid // only its Hop and Length count
	rowStep  int         // the samples from one row's start to the next one's
	freqs    []float64
	previous *schema.Job // the last that nextJob has made; nil at first

	spool   *rowspool.Spool // nil if no file is written
	samples int             // of each channel, up to the end of the last row that was written
	flagged int             // rows
}

// hasLiveRows reports whether the command is an integrated spectrogram of a pipe that can be read as it arrives.
func (f *workFlags) hasLiveRows(job *schema.Job) bool {
	return job.Params.Integrate != 0 && f.Input.Length == 0 && recording.CanFollow(f.Files[0], f.Input.options())
}

func (f *workFlags) runLiveRows(p *program, job *schema.Job, maxBytes int, connect connectFunc) error {
	l, err := f.openLive(p, job)
	if err != nil {
		return err
	}
	defer l.close()

	r := &rowsRun{live: l, whole: *l.description, freqs: l.description.Freqs()}
	r.whole.Job = new(*l.description.Job)
	if err := r.setInterval(maxBytes); err != nil {
		return fileError(l.name, err)
	}
	if f.Output.Plot != "" {
		if err := l.description.ReturnValues(); err != nil {
			return fileError(l.name, err)
		}
	}
	if f.Output.writesFiles() {
		if err := r.tryOutputs(&f.Output); err != nil {
			return fileError(l.name, err)
		}
		if r.spool, err = rowspool.New(); err != nil {
			return err
		}
		defer r.spool.Close()
	}
	return l.run(connect, r)
}

// setInterval gives the job the samples of one whole row.
func (r *rowsRun) setInterval(maxBytes int) error {
	sizes, err := r.live.description.Job.Sizes()
	if err != nil {
		return err
	}
	task := op.TaskOf(sizes)
	r.grid = task.Grid
	samples := float64(task.Group-1)*float64(r.grid.Hop) + float64(r.grid.Length)
	if err := r.live.setInterval(samples, maxBytes); err != nil {
		return err
	}
	r.rowStep = task.Group * r.grid.Hop
	return nil
}

// rowSamples returns the length of a whole row's interval.
func (r *rowsRun) rowSamples() int { return r.live.description.Job.Input.Shape[1] }

// beginOutput tells a writer of the spectrogram of so many samples.
func (r *rowsRun) beginOutput(writer *batchWriter, samples int) error {
	whole := r.whole
	whole.Job = new(*whole.Job)
	whole.Job.Input.Shape = []int{whole.Job.Input.Shape[0], samples}
	return writer.begin(&whole)
}

// tryOutputs refuses files that cannot hold such rows. Otherwise that would show only when the input has ended.
func (r *rowsRun) tryOutputs(out *outputFlags) error {
	trial, err := newBatchWriter(r.live.program, out)
	if err != nil {
		return err
	}
	defer trial.discard()
	return r.beginOutput(trial, r.rowStep+r.rowSamples())
}

func (r *rowsRun) commit() error {
	if r.spool == nil {
		return nil
	}
	writer := r.live.writer
	started := writer.started
	if err := r.beginOutput(writer, r.samples); err != nil {
		return fileError(r.live.name, err)
	}
	writer.started = started
	if err := r.spool.Replay(op.TaskOf(writer.sizes), writer.add); err != nil {
		return err
	}
	return writer.commit(0)
}

func (r *rowsRun) printSummary() error {
	if r.spool == nil {
		return flaggedError(r.flagged)
	}
	return r.live.printSummary()
}

func (r *rowsRun) tooShort() error { return errors.New("it ended before it gave one row") }

func (r *rowsRun) nextJob() (*schema.Job, error) {
	shared := 0 // the samples that this row's first frame shares with the row before
	if r.previous != nil {
		if r.previous.Input.Shape[1] < r.rowSamples() {
			return nil, io.EOF
		}
		shared = r.rowSamples() - r.rowStep
	}
	fresh, got, err := r.live.read(r.rowSamples() - shared)
	if err != nil {
		return nil, err
	}
	if shared+got < r.grid.Length {
		return nil, io.EOF
	}

	job := *r.live.description.Job
	channels, size := job.Input.Shape[0], job.Input.DType.Size()
	job.Input.Shape = []int{channels, shared + got}
	job.Input.Data = fresh
	if shared > 0 {
		job.Input.Data = live.Overlap(r.previous.Input.Data, fresh, channels, shared*size)
	}
	r.previous = &job
	return &job, nil
}

func (r *rowsRun) write(number int, job *schema.Job, result *schema.Result) error {
	if r.spool != nil {
		if err := r.spool.Add(result); err != nil {
			return err
		}
	}
	start, length := number*r.rowStep, job.Input.Shape[1]
	r.samples = start + length
	r.live.intervals++
	if result.Status != schema.OK {
		r.flagged++
	}
	inFrames := length - (length-r.grid.Length)%r.grid.Hop
	middle := float64(start) + float64(inFrames)/2
	return r.live.print(report.Interval{Number: number, Time: middle / r.live.description.Rate, Freqs: r.freqs, Result: result})
}
