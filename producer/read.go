package producer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/fftq/fftq/internal/input/strided"
	"github.com/fftq/fftq/internal/op/split"
)

// sampleReader reads the samples of a batch's jobs, in their order, from a stream that cannot seek.
// The pieces of a long array may overlap, or leave gaps between them.
type sampleReader struct {
	plan     *split.Plan
	input    io.Reader
	position int    // how many bytes of input have been read
	tail     []byte // the last of those, which the next piece may need again

	// channels holds the input from its start to the end of the channels that are paired
	// inputs, which every other channel needs too. It is nil until a job needs one.
	channels io.ReaderAt
	spool    *os.File // is channels, unless the input is in memory
}

// inMemory is an input that needs no spool.
type inMemory struct{ *bytes.Reader }

// read fills samples with a job's range of the main input.
func (r *sampleReader) read(samplesAt split.Range, samples []byte) error {
	unread := samples
	if gap := samplesAt.Offset - r.position; gap > 0 {
		if _, err := io.CopyN(io.Discard, r.input, int64(gap)); err != nil {
			return r.explain(err, r.position)
		}
	} else {
		overlap := r.tail[len(r.tail)+gap:]
		copied := copy(samples, overlap)
		unread = samples[copied:]
	}
	if n, err := io.ReadFull(r.input, unread); err != nil {
		return r.explain(err, r.position+n)
	}
	r.position = samplesAt.Offset + samplesAt.Bytes

	if task := r.plan.Task; r.plan.FramesPerPiece > 0 {
		// Pieces overlap by at most a frame, and one more sample for a reflection.
		maxOverlap := (task.Grid.Length + 1) * task.Input.DType.Size()
		r.tail = append(r.tail[:0], samples[max(0, len(samples)-maxOverlap):]...)
	}
	return nil
}

// readChannel returns a job's range of a channel that is a paired input. Its first call must come before any of read.
func (r *sampleReader) readChannel(ctx context.Context, samplesAt split.Range) ([]byte, error) {
	if r.channels == nil {
		if err := r.keepChannels(ctx); err != nil {
			return nil, err
		}
	}
	samples := make([]byte, samplesAt.Bytes)
	return samples, strided.ReadFull(r.channels, samples, int64(samplesAt.Offset))
}

// keepChannels sets channels. It copies the start of a stream to a temporary file, from which read then begins.
func (r *sampleReader) keepChannels(ctx context.Context) (err error) {
	if memory, ok := r.input.(inMemory); ok {
		r.channels = memory
		return nil
	}
	task, end := r.plan.Task, 0
	for _, paired := range task.Paired {
		if paired.IsChannel {
			end = max(end, (paired.FirstArray+task.Period)*task.InBytes())
		}
	}
	if r.spool, err = strided.Scratch(); err != nil {
		return err
	}
	block := make([]byte, min(end, 1<<20))
	for copied := 0; copied < end; copied += len(block) {
		block = block[:min(len(block), end-copied)]
		if n, err := io.ReadFull(r.input, block); err != nil {
			return r.explain(err, copied+n)
		}
		if _, err := r.spool.Write(block); err != nil {
			return strided.ScratchError(err)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	r.channels = r.spool
	r.input = io.MultiReader(io.NewSectionReader(r.spool, 0, int64(end)), r.input)
	return nil
}

// close removes the spool.
func (r *sampleReader) close() {
	if r.spool != nil {
		_ = r.spool.Close() // nothing needs its bytes any more
	}
}

// explain says in which array a read failed.
func (r *sampleReader) explain(err error, position int) error {
	if errors.Is(err, io.EOF) { // a caller could take that for a clean end
		err = io.ErrUnexpectedEOF
	}
	task := r.plan.Task
	return fmt.Errorf("reading array %d of %d: %w", position/task.InBytes(), task.Arrays, err)
}
