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

func (s *source) describeTable() error {
	var info *csv.Info
	err := s.spool(func(w io.Writer) (err error) {
		info, err = csv.Read(s.ctx, s.file, s.fileSize, s.options.Table, w)
		return err
	})
	if err != nil {
		// Radio programs give this extension to raw samples.
		if s.options.Format == "" && !s.whole && strings.EqualFold(filepath.Ext(s.path), ".dat") {
			return fmt.Errorf("%w (a .dat file is read as text; for raw samples give --format %s)", err, rawFormats)
		}
		return err
	}
	s.Array.DType, s.size = schema.Float64, schema.Float64.Size()
	s.axes = strided.Axes([]int{len(info.Channels), info.Rows}, s.size, true)
	s.Rate, s.Notes = info.Rate, info.Notes
	if slices.ContainsFunc(info.Channels, func(name string) bool { return name != "" }) {
		s.Channels = info.Channels
	}
	return nil
}
