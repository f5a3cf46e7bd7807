// Package recording opens the files that people have (NumPy, WAV, SigMF, raw
// samples and tables) as streams of packed samples, in bounded memory.
// Integers stay integers, with the offset and scale that the device applies.
package recording

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/fftq/fftq/internal/input/csv"
	"github.com/fftq/fftq/internal/input/strided"
	"github.com/fftq/fftq/schema"
)

// Options are the flags that say how to read a file. One that does not apply to its format is refused.
type Options struct {
	Format string // "" (by extension), npy, npz, wav, sigmf, csv, or raw cu8, cs8, cs16, cf32, cf64, f32 or f64
	Shape  []int  // raw only; one length may be -1
	Order  string // "", C or F; raw only
	Offset int64  // bytes to skip; raw only
	Axis   *int   // the axis of a NumPy or raw array that is time; it is moved last, and the others keep their order
	Length int    // cuts each channel into arrays of this length: [channels..., count, Length]
	Table  csv.Options
}

// A Recording is an open file. Its shape is [channels, samples], except that
// NumPy arrays and raw files with a Shape keep their own.
type Recording struct {
	io.Reader              // the samples: packed, C order, little-endian
	Array     schema.Array // without Data
	Rate      float64      // in Hz; 0 if the file has none
	Center    float64      // in Hz; 0 if the file has none
	Channels  []string     // names, where the file has them; else nil
	IQ        bool         // a raw or SigMF complex recording
	Notes     []string     // for the user
	Extent    *Extent      // non-nil if Reader's bytes are exactly a range of a regular file

	source *source
}

// An Extent is where a recording's bytes start in a file.
type Extent struct {
	Path   string
	Offset int64
}

// Open opens name, which may be FILE.npz:KEY, either file of a SigMF pair, or
// "-" for standard input. ctx must last until the samples have been read.
func Open(ctx context.Context, name string, o Options) (*Recording, error) {
	return open(&source{ctx: ctx, options: o}, name)
}

// Close closes the file, and frees any temporary ones.
func (r *Recording) Close() error { return r.source.close() }

// Load reads a whole small file, such as a kernel, into its Array's Data, and closes it.
// An archive of several arrays needs a key.
func Load(ctx context.Context, name string, maxBytes int) (*Recording, error) {
	r, err := open(&source{ctx: ctx, whole: true, maxBytes: maxBytes}, name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	r.Array.Data = make([]byte, r.source.bytes())
	if _, err := io.ReadFull(r, r.Array.Data); err != nil {
		return nil, err
	}
	return r, nil
}

func open(s *source, name string) (*Recording, error) {
	err := s.identify(name)
	if err == nil {
		err = s.describe()
	}
	if err == nil {
		err = s.stream()
	}
	if err != nil {
		s.close()
		return nil, err
	}
	r := s.Recording
	r.source = s
	return &r, nil
}

// stream sets the Reader, and the shape and extent that go with it.
func (s *source) stream() error {
	if s.whole && s.bytes() > s.maxBytes {
		return fmt.Errorf("shape %v of %s has %d bytes; at most %d are allowed here", s.shape(), s.Array.DType, s.bytes(), s.maxBytes)
	}
	s.Array.Shape = s.shape()
	count, last := strided.Count(s.axes), len(s.axes)-1
	samples, leftover := s.axes[last].Len, 0
	if n := s.options.Length; n > 0 {
		if n > samples {
			return fmt.Errorf("--length is %d, and each channel has only %d samples", n, samples)
		}
		s.Array.Shape = append(s.Array.Shape[:last], samples/n, n)
		if leftover = samples % n; leftover > 0 {
			s.note("--length %d leaves out the last %d of the %d samples in each channel", n, leftover, samples)
		}
	}

	inOrder := strided.InOrder(s.axes, s.size)
	if s.inflating != nil && inOrder {
		s.Reader = s.inflating
	} else {
		if err := s.inflate(); err != nil {
			return err
		}
		r := strided.NewReader(s.ctx, s.file, s.start, s.axes, s.size)
		s.Reader, s.closers = r, append(s.closers, r)
	}
	s.Reader = s.convert.Reader(s.Reader, count, s.size)
	if leftover > 0 {
		size := s.Array.DType.Size()
		s.Reader = &trimmer{src: s.Reader, keep: (samples - leftover) * size, drop: leftover * size}
	}
	if s.extentPath != "" && inOrder && s.convert == nil && (leftover == 0 || count == samples) {
		s.Extent = &Extent{s.extentPath, s.start}
	}
	return nil
}

// moveAxis makes the axis that --axis names the last.
func (s *source) moveAxis() error {
	if s.options.Axis == nil {
		return nil
	}
	i, rank := *s.options.Axis, len(s.axes)
	if i < -rank || i >= rank {
		return fmt.Errorf("--axis is %d; shape %v has the axes 0 to %d, or %d to -1", i, s.shape(), rank-1, -rank)
	}
	i = (i + rank) % rank
	s.axes = slices.Concat(s.axes[:i], s.axes[i+1:], s.axes[i:i+1])
	return nil
}

// fullScale describes integers that span ±1. Unsigned ones are centred between
// two codes, so that no false carrier appears at DC.
func fullScale(t schema.DType) schema.Array {
	half := math.Ldexp(1, 8*t.Part().Size()-1)
	switch t.Part() {
	case schema.Float32, schema.Float64:
		return schema.Array{DType: t}
	case schema.Uint8, schema.Uint16, schema.Uint32:
		return schema.Array{DType: t, Offset: half - 0.5, Scale: 1 / (half - 0.5)}
	}
	return schema.Array{DType: t, Scale: 1 / half}
}
