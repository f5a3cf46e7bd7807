package producer

import (
	"context"
	"fmt"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/schema"
)

// This file brings a window's values from Detach to Collect, whose results do not hold them.
// A short window goes in the batch's description. A long one is stored once, as a blob.

const (
	// maxDescribedWindowBytes is small because every job and every result repeats the description.
	maxDescribedWindowBytes = 8 << 10
	// windowKeyBytes is more than the name of the blob takes in a job's meta.
	windowKeyBytes = 128
)

// windowToKeep returns the bytes of a job's window, if Collect has a use for them. An stft's output is saved with its window, for istft.
func windowToKeep(job *schema.Job, task *op.Task) []byte {
	window := job.Params.WindowValues
	if window == nil || job.Op != schema.STFT && !task.NeedsSamplesOf(op.WindowValues.Key) {
		return nil
	}
	return window.Data
}

// storeLongWindow stores the present member's long window, if it has one, and names it in the jobs' meta.
func (d *detachment) storeLongWindow(ctx context.Context) error {
	s := d.sender
	if s.longWindow == nil {
		return nil
	}
	lifetime := s.plan.job.Keep + schema.DefaultKeep // the jobs may first wait for a worker
	blob, err := d.producer.queue.Inputs.Write(ctx, s.tag, "window", s.longWindow, lifetime)
	if err != nil {
		return fmt.Errorf("storing the window: %w", err)
	}
	s.meta.Window = &storedWindow{ID: blob.ID, Chunk: blob.Chunk}
	return nil
}

// loadLongWindow gives a described job the values of its window. If they cannot be read, it fails only if the output depends on them.
func (c *collection) loadLongWindow(ctx context.Context, job *schema.Job, stored *storedWindow) error {
	window := job.Params.WindowValues
	if stored == nil || window == nil {
		return nil
	}
	sizes, err := job.Sizes()
	if err != nil {
		return nil // the caller checks the job next, and explains this error
	}
	task := op.TaskOf(sizes)
	blob := &schema.Blob{ID: stored.ID, Bytes: op.FrameLength.Of(task.Params) * window.DType.Size(), Chunk: stored.Chunk}
	if blob.Chunk < 1 || blob.Bytes > c.producer.maxJobBytes {
		return fmt.Errorf("the batch's window has %d bytes in chunks of %d, and --max-job-bytes is %d", blob.Bytes, blob.Chunk, c.producer.maxJobBytes)
	}
	data, err := c.queue.Inputs.Read(ctx, c.tag, blob)
	switch {
	case err == nil:
		window.Data = data
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case task.NeedsSamplesOf(op.WindowValues.Key): // it is not wrapped, since it would pass for one job's failure
		return fmt.Errorf("the batch's bands need its window, which cannot be read: %s", err.Error())
	default:
		c.producer.log.Warn("the batch's window cannot be read, so an istft of its output will need --window", zap.Error(err))
	}
	return nil
}
