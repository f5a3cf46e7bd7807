package producer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/fftq/fftq/internal/input/strided"
	"github.com/fftq/fftq/internal/op/split"
	"github.com/fftq/fftq/schema"
)

// sampleReader reads the samples of a batch's jobs. The pieces of a long array may overlap, or leave gaps between them.
type sampleReader struct {
	// whole is the input, if it can be read anywhere and by several goroutines at once.
	// Otherwise it is nil, and jobs must be read one at a time, in their order.
	whole    io.ReaderAt
	furthest atomic.Int64 // how far into whole it has been read

	plan     *split.Plan
	input    io.Reader
	position int    // how many bytes of input have been read
	tail     []byte // the last of those, which the next piece may need again

	// channels holds the input from its start to the end of the channels that are paired
	// inputs, which every other channel needs too. It is nil until a job needs one.
	channels *os.File
}

func newSampleReader(plan *split.Plan, input io.Reader) *sampleReader {
	r := &sampleReader{plan: plan, input: input}
	if section, ok := input.(*io.SectionReader); ok {
		position, _ := section.Seek(0, io.SeekCurrent) // it cannot fail
		r.whole = io.NewSectionReader(section, position, max(0, section.Size()-position))
	}
	return r
}

// read fills samples with a job's range of the main input.
func (r *sampleReader) read(samplesAt split.Range, samples []byte) error {
	if r.whole != nil {
		n, err := r.whole.ReadAt(samples, int64(samplesAt.Offset))
		r.noteRead(int64(samplesAt.Offset + n))
		if n < len(samples) {
			return r.explain(err, samplesAt.Offset+n)
		}
		return nil
	}
	if r.plan.Task.ComparesAllPairs() { // every channel is a reference, and so has been kept
		return strided.ReadFull(r.channels, samples, int64(samplesAt.Offset))
	}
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
		maxOverlap := (task.Grid.Length + 1) * task.SampleElements() * task.Input.DType.Size()
		r.tail = append(r.tail[:0], samples[max(0, len(samples)-maxOverlap):]...)
	}
	return nil
}

// noteRead notes that whole has been read up to end.
func (r *sampleReader) noteRead(end int64) {
	for {
		before := r.furthest.Load()
		if end <= before || r.furthest.CompareAndSwap(before, end) {
			return
		}
	}
}

// readChannel returns a job's range of a channel that is a paired input. Its first call must come before any of read.
func (r *sampleReader) readChannel(ctx context.Context, samplesAt split.Range) ([]byte, error) {
	samples := make([]byte, samplesAt.Bytes)
	if r.whole != nil {
		return samples, r.read(samplesAt, samples)
	}
	if r.channels == nil {
		if err := r.keepChannels(ctx); err != nil {
			return nil, err
		}
	}
	return samples, strided.ReadFull(r.channels, samples, int64(samplesAt.Offset))
}

// keepChannels sets channels. It copies the start of a stream to a temporary file, from which read then begins.
func (r *sampleReader) keepChannels(ctx context.Context) (err error) {
	task, end := r.plan.Task, 0
	for _, paired := range task.Paired {
		if paired.IsChannel {
			end = max(end, (task.PairedArray(paired, task.Arrays-1)+1)*task.InBytes())
		}
	}
	if r.channels, err = strided.Scratch(); err != nil {
		return err
	}
	block := make([]byte, min(end, 1<<20))
	for copied := 0; copied < end; copied += len(block) {
		block = block[:min(len(block), end-copied)]
		if n, err := io.ReadFull(r.input, block); err != nil {
			return r.explain(err, copied+n)
		}
		if _, err := r.channels.Write(block); err != nil {
			return strided.ScratchError(err)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	r.input = io.MultiReader(io.NewSectionReader(r.channels, 0, int64(end)), r.input)
	return nil
}

// readLocalFile returns a job's range of an input whose samples are in a file on this machine.
func readLocalFile(local *schema.File, samplesAt split.Range) ([]byte, error) {
	file, err := os.Open(local.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	samples := make([]byte, samplesAt.Bytes)
	return samples, strided.ReadFull(file, samples, int64(local.Offset+samplesAt.Offset))
}

// close removes the temporary file. It leaves any input after what has been read, where the caller's next batch may begin.
func (r *sampleReader) close() {
	if section, ok := r.input.(*io.SectionReader); ok {
		_, _ = section.Seek(r.furthest.Load(), io.SeekCurrent) // it cannot fail
	}
	if r.channels != nil {
		_ = r.channels.Close() // nothing needs its bytes any more
	}
}

// explain says in which array a read failed.
func (r *sampleReader) explain(err error, position int) error {
	if errors.Is(err, io.EOF) { // a caller could take that for a clean end
		err = io.ErrUnexpectedEOF
	}
	task := r.plan.Task
	return fmt.Errorf("reading array %d of %d: %w", position/task.InBytes(), task.InputArrays, err)
}
