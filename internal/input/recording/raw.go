package recording

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/fftq/fftq/internal/input/strided"
	"github.com/fftq/fftq/schema"
)

// rawType returns the type of a raw format's samples, or "" for any other format.
func rawType(format string) schema.DType {
	return map[string]schema.DType{
		"cu8": schema.CUint8, "cs8": schema.CInt8, "cu16": schema.CUint16, "cs16": schema.CInt16, "cs32": schema.CInt32,
		"cf32": schema.Complex64, "cf64": schema.Complex128,
		"u8": schema.Uint8, "s8": schema.Int8, "u16": schema.Uint16, "s16": schema.Int16, "s32": schema.Int32,
		"f32": schema.Float32, "f64": schema.Float64,
	}[format]
}

func checkRawOptions(o Options) error {
	switch {
	case o.Order != "" && o.Order != "C" && o.Order != "F":
		return fmt.Errorf("--order is %q; use C or F", o.Order)
	case o.Order != "" && len(o.Shape) == 0:
		return errors.New("--order needs --shape")
	case o.Offset < 0:
		return fmt.Errorf("--offset is %d; it must be 0 or more", o.Offset)
	}
	inferred := slices.Index(o.Shape, -1)
	for i, n := range o.Shape {
		if n < 1 && i != inferred {
			return fmt.Errorf("--shape is %v; each length must be 1 or more, except that one may be -1", o.Shape)
		}
	}
	return nil
}

// useRawType sets the samples' type, which follows from the format alone.
// It returns the size in bytes of an array of --shape, taking a length of -1 as 1.
func (s *source) useRawType() (int64, error) {
	t := rawType(s.format)
	s.recording.Array = fullScale(t)
	s.recording.IQ = t.IsComplex()
	s.sampleBytes = t.Size()
	if s.options.Axis != nil && len(s.options.Shape) == 0 {
		return 0, errors.New("--axis needs --shape, since raw samples are otherwise one channel")
	}
	bytes := int64(s.sampleBytes)
	for _, n := range s.options.Shape {
		if int64(n) > math.MaxInt64/bytes {
			return 0, fmt.Errorf("--shape %v is larger than any file", s.options.Shape)
		}
		bytes *= int64(max(n, 1))
	}
	return bytes, nil
}

func (s *source) describeRaw() error {
	need, err := s.useRawType()
	if err != nil {
		return err
	}
	o := s.options
	have := s.fileSize - o.Offset
	switch {
	case s.fileSize == 0:
		return errors.New("the input is empty")
	case have <= 0:
		return fmt.Errorf("--offset is %d, and there are only %d bytes", o.Offset, s.fileSize)
	}
	s.start = o.Offset
	if len(o.Shape) == 0 {
		s.setInterleavedAxes(1, have)
		return nil
	}
	shape := slices.Clone(o.Shape)
	if inferred := slices.Index(shape, -1); inferred >= 0 {
		if have%need != 0 {
			return fmt.Errorf("there are %d bytes of samples; --shape %v of %s needs a multiple of %d", have, shape, s.format, need)
		}
		shape[inferred] = int(have / need)
	} else if have != need {
		return fmt.Errorf("there are %d bytes of samples; --shape %v of %s needs %d (--offset skips a header)", have, shape, s.format, need)
	}
	s.axes = strided.Axes(shape, s.sampleBytes, o.Order == "F")
	return nil
}
