package mat

import (
	"bufio"
	"compress/flate"
	"compress/zlib"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/fftq/fftq/internal/input/strided"
)

// An extent is the part of the file that holds one variable, with all its fields.
type extent struct {
	start, size int64
	compressed  bool
}

// A stream reads forward through an extent, and decompresses it if need be. It begins at the matrix element's tag.
type stream struct {
	ctx      context.Context
	order    binary.ByteOrder
	section  *io.SectionReader
	inflater io.Reader // nil if the extent is not compressed
	offset   int64     // counted after decompression
}

func (f *file) open(e extent) (*stream, error) {
	s := &stream{ctx: f.ctx, order: f.order, section: strided.Section(f.r, e.start, e.size)}
	if !e.compressed {
		return s, nil
	}
	inflater, err := zlib.NewReader(bufio.NewReader(s.section))
	if err != nil {
		return nil, explain(err)
	}
	s.inflater = inflater
	return s, nil
}

// Read returns the errors of zlib and of the file as they are. The other methods explain them.
func (s *stream) Read(p []byte) (n int, err error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	if s.inflater != nil {
		n, err = s.inflater.Read(p)
	} else {
		n, err = s.section.ReadAt(p, s.offset)
	}
	s.offset += int64(n)
	return n, err
}

func (s *stream) fill(p []byte) error {
	_, err := io.ReadFull(s, p)
	return explain(err)
}

// skipTo moves forward to an offset.
func (s *stream) skipTo(offset int64) error {
	if s.inflater == nil {
		s.offset = offset
		return nil
	}
	_, err := io.CopyN(io.Discard, s, offset-s.offset)
	return explain(err)
}

// verify reads a compressed stream to its end, because only then does zlib check the checksum.
func (s *stream) verify() error {
	if s.inflater == nil {
		return nil
	}
	_, err := io.Copy(io.Discard, s)
	return explain(err)
}

// explain puts an error that is the file's fault into plain words. It returns any other as it is.
func explain(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return damaged("a variable ends too soon")
	case errors.Is(err, zlib.ErrChecksum):
		return damaged("a compressed variable does not match its checksum")
	case corrupt, errors.Is(err, zlib.ErrHeader), errors.Is(err, zlib.ErrDictionary):
		return damaged("a compressed variable cannot be decompressed")
	}
	return err
}
