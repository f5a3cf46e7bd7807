package mat

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/fftq/fftq/internal/input/strided"
	"github.com/fftq/fftq/internal/sample"
)

// chunkSamples is how many samples are converted at a time.
const chunkSamples = 16 << 10

// writeValues writes a numeric variable. It checks the sizes of both parts before it writes anything.
func (f *file) writeValues(w io.Writer, v *variable) error {
	re, err := f.openPartAt(v, v.start)
	if err != nil {
		return err
	}
	if !v.complex {
		return writeReal(w, v, re)
	}
	// All the real parts come before the imaginary ones, so those need a stream of their own.
	im, err := f.openPartAt(v, re.next)
	if err != nil {
		return err
	}
	return writeComplex(w, v, re, im)
}

func writeReal(w io.Writer, v *variable, re *part) error {
	for left := v.count(); left > 0; left -= chunkSamples {
		chunk, err := re.read(min(left, chunkSamples), v.dtype())
		if err != nil {
			return err
		}
		if v.logical {
			for i, b := range chunk {
				chunk[i] = min(b, 1)
			}
		}
		if _, err := w.Write(chunk); err != nil {
			return err
		}
	}
	return re.stream.verify()
}

func writeComplex(w io.Writer, v *variable, re, im *part) error {
	dtype := v.dtype().Part()
	size := dtype.Size()
	var chunk []byte
	for left := v.count(); left > 0; left -= chunkSamples {
		count := min(left, chunkSamples)
		reals, err := re.read(count, dtype)
		if err != nil {
			return err
		}
		imaginaries, err := im.read(count, dtype)
		if err != nil {
			return err
		}
		chunk = chunk[:0]
		for i := 0; i < len(reals); i += size {
			chunk = append(chunk, reals[i:i+size]...)
			chunk = append(chunk, imaginaries[i:i+size]...)
		}
		if _, err := w.Write(chunk); err != nil {
			return err
		}
	}
	// This stream has passed over the real parts too, so its checksum covers both.
	return im.stream.verify()
}

// A part reads the real or the imaginary numbers of a variable.
type part struct {
	stream *stream
	name   string // the variable's
	stored sample.DType
	next   int64 // the offset of the next element

	raw, converted []byte // reused for each chunk
}

func (f *file) openPartAt(v *variable, offset int64) (*part, error) {
	s, err := f.open(v.extent)
	if err != nil {
		return nil, err
	}
	if err := s.skipTo(offset); err != nil {
		return nil, err
	}
	return s.openPart(v)
}

// openPart reads the tag of a part, and checks it against the variable's shape.
func (s *stream) openPart(v *variable) (*part, error) {
	t, err := s.readTag(v.end)
	if err != nil {
		return nil, err
	}
	stored := t.kind.dtype()
	if stored == "" {
		return nil, damaged("the values of %.64q have element type %d, which is not a number's", v.name, t.kind)
	}
	if need := sample.Product(stored.Size(), v.shape...); t.size != int64(need) {
		return nil, damaged("%.64q has %d bytes of %s, which do not fit its shape %v", v.name, t.size, stored, v.shape)
	}
	return &part{stream: s, name: v.name, stored: stored, next: t.next}, nil
}

// read returns the next count numbers as little-endian ones of a real type. They are valid until the next call.
func (p *part) read(count int, dtype sample.DType) ([]byte, error) {
	size := p.stored.Size()
	p.raw = slices.Grow(p.raw[:0], count*size)[:count*size]
	if err := p.stream.fill(p.raw); err != nil {
		return nil, err
	}
	if p.stream.order == binary.BigEndian {
		strided.Swap(p.raw, size)
	}
	if p.stored == dtype {
		return p.raw, nil
	}
	p.converted = p.converted[:0]
	for number := range slices.Chunk(p.raw, size) {
		value := loadNumber(number, p.stored)
		if !holds(dtype, value) {
			return nil, damaged("%.64q is of type %s, but holds %v", p.name, dtype, value)
		}
		p.converted = appendNumber(p.converted, value, dtype)
	}
	return p.converted, nil
}
