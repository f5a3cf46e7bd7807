package recording

import (
	"fmt"
	"io"
	"slices"

	"github.com/fftq/fftq/internal/input/mat"
	"github.com/fftq/fftq/internal/input/strided"
	"github.com/fftq/fftq/schema"
)

// describeMAT copies one variable of a MATLAB file into a temporary file.
func (s *source) describeMAT() error {
	var info *mat.Info
	err := s.useTempFile(func(w io.Writer) (err error) {
		info, err = mat.Read(s.ctx, s.file, s.fileSize, s.key, w)
		return err
	})
	if err != nil {
		return err
	}
	if info.Several && s.forLoad {
		return fmt.Errorf("the file holds %.64q and other arrays; choose one with FILE.mat:NAME", info.Name)
	}
	s.recording.Array.DType = schema.DType(info.DType)
	s.recording.Rate = info.Rate
	s.recording.Notes = append(s.recording.Notes, info.Notes...)
	s.sampleBytes = info.DType.Size()
	s.axes = strided.Axes(info.Shape, s.sampleBytes, true)
	if s.options.Axis == nil {
		s.moveMATLABTimeAxis()
	}
	return nil
}

// moveMATLABTimeAxis makes the first axis that is longer than 1 the last. MATLAB's fft takes that axis for time.
func (s *source) moveMATLABTimeAxis() {
	shape := strided.Shape(s.axes)
	timeAxis := max(0, slices.IndexFunc(shape, func(length int) bool { return length > 1 }))
	s.axes = withAxisLast(s.axes, timeAxis)

	// SciPy and many instruments save a channel in each row.
	isWideMatrix := len(shape) == 2 && timeAxis == 0 && shape[1] > shape[0]
	if isWideMatrix && !s.forLoad && !s.mustPair() { // findTimeAxis deals with one that is to be paired
		s.note("reading its %d columns as channels of %d samples; if its rows are the channels, give --axis 1", shape[1], shape[0])
	}
}
