// Package recording opens NumPy, MATLAB, WAV, FLAC, SigMF, raw and table files as streams of
// packed samples. It uses a bounded amount of memory, whatever the file's size.
// Integers stay integers, and come with an offset and a scale for the device to apply.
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

// Options are the flags that say how to read a file. An option that does not apply to the file's format is refused.
type Options struct {
	Format string // one of allFormats, or "" to go by the extension
	Shape  []int  // raw only; one length may be -1
	Order  string // "", C or F; raw only
	Offset int64  // bytes to skip; raw only
	Axis   *int   // the axis of a NumPy, MATLAB or raw array that is time; it is moved last, and the others keep their order
	Length int    // if not 0, splits each channel into arrays of this length: [channels..., count, Length]
	Table  csv.Options

	// Start and Duration choose a stretch of each channel, before Length splits it. A zero Duration reaches to the end.
	Start, Duration Time

	Rate, Center *float64 // in Hz; if not nil, they replace the file's
	IQ           *bool    // whether to pair real channels as I and Q; nil lets the file decide
	IgnoreLength bool     // a WAV is read to its end, whatever size it declares
	Capture      int      // if not 0, the SigMF capture to read from, counted from 1
}

// A Recording is an open file. Its shape is [channels, samples], except that
// NumPy and MATLAB arrays and raw files with a Shape keep their own.
type Recording struct {
	io.Reader              // the samples: packed, C order, little-endian
	Array     schema.Array // without Data
	Rate      float64      // in Hz; 0 if it is not known
	Center    float64      // in Hz; 0 if it is not known
	Channels  []string     // names, where the file has them; else nil
	IQ        bool         // it is a radio's I and Q, and not just any complex array
	Notes     []string     // for the user
	Extent    *Extent      // not nil if Reader gives a range of a regular file unchanged; Reader is then an *io.SectionReader
	// SpectrumOf, if not 0, says that the samples are fftq's own spectrum of so many points. Rate is then that of its signal.
	SpectrumOf int
	// Framing is not nil if the samples are fftq's own stft, and their archive says how its frames were cut.
	Framing *Framing
	// FirstSample is the number of samples in each channel that Options.Start has left out.
	FirstSample int

	source *source
}

// An Extent says where a recording's samples start in its file, so that jobs can name the file and need not carry them.
type Extent struct {
	Path   string
	Offset int64
}

// Open opens name, which may be FILE.npz:KEY, FILE.mat:NAME, FILE.sigmf:NAME, either file of a SigMF pair, or
// "-" for standard input. ctx must last until the samples have been read.
func Open(ctx context.Context, name string, o Options) (*Recording, error) {
	return open(&source{ctx: ctx, options: o}, name)
}

// CheckUnchanged returns an error if the file has changed since it was opened, other than by growing.
// Call it once the samples have been read, by this process or by workers.
func (r *Recording) CheckUnchanged() error { return r.source.checkUnchanged() }

// Rewind makes Reader start again.
func (r *Recording) Rewind() error {
	s := r.source
	if err := s.restartDecompressor(); err != nil {
		return err
	}
	err := s.stream()
	r.Reader = s.recording.Reader
	return err
}

// Close closes the file, and frees any temporary ones.
func (r *Recording) Close() error { return r.source.close() }

// Load reads a whole small file, such as a kernel, into its Array's Data, and closes it.
// An archive of several arrays needs a key.
func Load(ctx context.Context, name string, maxBytes int) (*Recording, error) {
	r, err := open(&source{ctx: ctx, forLoad: true, maxBytes: maxBytes}, name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	r.Array.Data = make([]byte, r.source.convertedBytes())
	if _, err := io.ReadFull(r, r.Array.Data); err != nil {
		return nil, err
	}
	return r, r.CheckUnchanged()
}

func open(s *source, name string) (*Recording, error) {
	if err := s.open(name); err != nil {
		s.close()
		return nil, err
	}
	r := s.recording
	r.source = s
	return &r, nil
}

func (s *source) open(name string) error {
	if err := s.identify(name); err != nil {
		return err
	}
	if err := s.describeStretch(); err != nil {
		return err
	}
	return s.stream()
}

// stream sets the recording's Reader, and the shape and the extent that go with it.
func (s *source) stream() error {
	array := &s.recording.Array
	array.Shape = strided.Shape(s.axes)
	if s.forLoad && s.convertedBytes() > s.maxBytes {
		return fmt.Errorf("shape %v of %s has %d bytes; at most %d are allowed here", array.Shape, array.DType, s.convertedBytes(), s.maxBytes)
	}
	total := strided.Count(s.axes)
	perChannel := s.axes[len(s.axes)-1].Len
	leftover, err := s.splitByLength()
	if err != nil {
		return err
	}

	stored, err := s.storedSamples()
	if err != nil {
		return err
	}
	samples := s.convert.Reader(stored, total, s.sampleBytes)
	if leftover > 0 {
		size := array.DType.Size()
		samples = &trimmer{src: samples, keep: (perChannel - leftover) * size, drop: leftover * size}
	}
	s.recording.Reader = samples

	unchanged := strided.InOrder(s.axes, s.sampleBytes) && s.convert == nil
	// What is left over makes a gap between channels, unless there is only one.
	contiguous := leftover == 0 || total == perChannel
	if s.extentPath != "" && unchanged && contiguous {
		s.recording.Extent = &Extent{Path: s.extentPath, Offset: s.start}
		s.recording.Reader = strided.Section(s.file, s.start, int64((total-leftover)*s.sampleBytes))
	}
	return nil
}

// splitByLength applies --length to the recording's shape. It returns how many samples of each channel are left over.
func (s *source) splitByLength() (leftover int, err error) {
	length := s.options.Length
	if length == 0 {
		return 0, nil
	}
	array := &s.recording.Array
	last := len(array.Shape) - 1
	perChannel := array.Shape[last]
	if length > perChannel {
		return 0, fmt.Errorf("--length is %d, and each channel has only %d samples", length, perChannel)
	}
	array.Shape = append(array.Shape[:last], perChannel/length, length)
	leftover = perChannel % length
	if leftover > 0 {
		s.note("--length %d leaves out the last %d of the %d samples in each channel", length, leftover, perChannel)
	}
	return leftover, nil
}

// storedSamples returns a reader of the samples in C order, before any conversion.
func (s *source) storedSamples() (io.Reader, error) {
	if s.decompressor != nil && strided.InOrder(s.axes, s.sampleBytes) {
		return s.decompressor, nil
	}
	if err := s.decompressToTempFile(); err != nil {
		return nil, err
	}
	r := strided.NewReader(s.ctx, s.file, s.start, s.axes, s.sampleBytes)
	s.closers = append(s.closers, r)
	return r, nil
}

// moveAxis makes the axis that --axis names the last.
func (s *source) moveAxis() error {
	if s.options.Axis == nil {
		return nil
	}
	i, rank := *s.options.Axis, len(s.axes)
	if i < -rank || i >= rank {
		return fmt.Errorf("--axis is %d; shape %v has the axes 0 to %d, or %d to -1", i, strided.Shape(s.axes), rank-1, -rank)
	}
	s.axes = withAxisLast(s.axes, (i+rank)%rank)
	return nil
}

// withAxisLast moves axis i to the end. The others keep their order.
func withAxisLast(axes []strided.Axis, i int) []strided.Axis {
	return slices.Concat(axes[:i], axes[i+1:], axes[i:i+1])
}

// fullScale returns an array of type t with the offset and scale that bring its integers to ±1.
// The zero of an unsigned type is halfway between its two middle values, so that no false carrier appears at DC.
func fullScale(t schema.DType) schema.Array {
	halfRange := math.Ldexp(1, 8*t.Part().Size()-1)
	switch t.Part() {
	case schema.Float32, schema.Float64:
		return schema.Array{DType: t}
	case schema.Uint8, schema.Uint16, schema.Uint32:
		return schema.Array{DType: t, Offset: halfRange - 0.5, Scale: 1 / (halfRange - 0.5)}
	}
	return schema.Array{DType: t, Scale: 1 / halfRange}
}
