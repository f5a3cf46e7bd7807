package recording

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fftq/fftq/internal/input/csv"
	"github.com/fftq/fftq/internal/input/strided"
	"github.com/fftq/fftq/schema"
)

// describeTable parses the whole table into a temporary file of float64 samples.
func (s *source) describeTable() error {
	options := s.options.Table
	if s.options.Rate != nil {
		options.Rate = *s.options.Rate
	}
	var info *csv.Info
	err := s.useTempFile(func(w io.Writer) (err error) {
		info, err = csv.Read(s.ctx, s.file, s.fileSize, options, w)
		return err
	})
	if err != nil {
		// Radio programs use the extension .dat for raw samples.
		if s.options.Format == "" && !s.forLoad && strings.EqualFold(filepath.Ext(s.path), ".dat") {
			return fmt.Errorf("%w (a .dat file is read as text; for raw samples give --format: %s)", err, rawFormats)
		}
		return err
	}
	s.recording.Array.DType = schema.Float64
	s.sampleBytes = schema.Float64.Size()
	s.axes = strided.Axes([]int{len(info.Channels), info.Rows}, s.sampleBytes, true)
	s.recording.Rate = info.Rate
	s.recording.Notes = info.Notes
	if slices.ContainsFunc(info.Channels, func(name string) bool { return name != "" }) {
		s.recording.Channels = info.Channels
	}
	return nil
}
