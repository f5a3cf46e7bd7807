package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/fftq/fftq/internal/output/export"
)

type outputFlags struct {
	Output       string `short:"o" placeholder:"FILE" help:"Write the output here: .npy, .npz (with axes), .csv or .bin; a signal also as .wav or .sigmf-meta; peaks as .csv. For several inputs, a folder or one table of peaks."`
	Plot         string `placeholder:"FILE" help:"Draw the output here: .png or .svg."`
	LogFrequency bool   `help:"Give the plot a logarithmic frequency axis."`
	Metrics      string `placeholder:"FILE.csv" help:"Write each array's status and errors here."`
	JSON         bool   `help:"Print JSON."`
}

// check validates the flags. It is not named Validate, which kong would call,
// because only the command knows whether -o names a folder.
func (f *outputFlags) check(toFolder bool) error {
	if f.Output != "" && !toFolder {
		if export.CheckPlot(f.Output) == nil {
			return fmt.Errorf("-o takes the numbers; for a picture, give --plot %s", f.Output)
		}
		if err := export.CheckOutput(f.Output); err != nil {
			return fmt.Errorf("-o: %w", err)
		}
	}
	if f.Plot != "" {
		if err := export.CheckPlot(f.Plot); err != nil {
			return fmt.Errorf("--plot: %w", err)
		}
	}
	switch {
	case f.LogFrequency && f.Plot == "":
		return errors.New("--log-frequency needs --plot FILE")
	case f.Metrics != "" && !strings.EqualFold(filepath.Ext(f.Metrics), ".csv"):
		return fmt.Errorf("--metrics %s: the metrics are a CSV file, so its name must end in .csv", f.Metrics)
	case f.Metrics != "" && filepath.Clean(f.Metrics) == filepath.Clean(f.Output):
		return fmt.Errorf("-o and --metrics both name %s", f.Metrics)
	}
	return nil
}

func (f *outputFlags) writesFiles() bool { return cmp.Or(f.Output, f.Plot, f.Metrics) != "" }
