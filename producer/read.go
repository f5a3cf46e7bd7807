package producer

import (
	"errors"
	"fmt"
	"io"
)

// sampleReader reads the samples of a batch's jobs, in their order, from a stream that cannot seek.
// The pieces of a long array may overlap, or leave gaps between them.
type sampleReader struct {
	plan     *plan
	input    io.Reader
	position int    // how many bytes of input have been read
	tail     []byte // the last of those, which the next piece may need again
}

// read fills samples with those of a job.
func (r *sampleReader) read(c *cut, samples []byte) error {
	unread := samples
	if gap := c.from - r.position; gap > 0 {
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
	r.position = c.from + c.bytes

	if r.plan.perPiece > 0 {
		// Pieces overlap by at most a frame, and one more sample for a reflection.
		maxOverlap := (r.plan.grid.Length + 1) * r.plan.job.Input.DType.Size()
		r.tail = append(r.tail[:0], samples[max(0, len(samples)-maxOverlap):]...)
	}
	return nil
}

// explain says in which array a read failed.
func (r *sampleReader) explain(err error, position int) error {
	if errors.Is(err, io.EOF) { // a caller could take that for a clean end
		err = io.ErrUnexpectedEOF
	}
	sizes := &r.plan.sizes
	return fmt.Errorf("reading array %d of %d: %w", position/sizes.InBytes, sizes.Arrays, err)
}
