package export

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/fftq/fftq/internal/input/npy"
	"github.com/fftq/fftq/internal/output/axes"
)

// A format is a kind of output file. Any of its functions may be nil.
type format struct {
	// check refuses an output that the format cannot hold.
	check func(*axes.Output) error
	// header returns the file's first bytes. Their number must not depend on the number of intervals.
	header func(*axes.Output) []byte
	// body writes the rest. Without it, the rest is the packed bytes.
	body func(io.Writer, *axes.Output, *io.SectionReader) error
	// interleaves says that several arrays are written as the channels of a recording.
	interleaves bool
}

// formats has each format by its extension. That of SigMF describes the file of samples.
var formats = map[string]format{
	".npy":    {header: npyHeader},
	".npz":    {body: writeNPZ},
	".csv":    {check: checkCSV, body: writeCSV},
	".bin":    {},
	".wav":    {check: checkWAV, header: wavHeader, interleaves: true},
	sigmfMeta: {check: checkSigMF, interleaves: true},
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// CheckOutput refuses a name that does not give an output's format.
func CheckOutput(path string) error {
	if _, known := formats[extension(path)]; !known {
		return fmt.Errorf("%s: an output's name must end in .npy, .npz, .csv or .bin, or for a signal in .wav or .sigmf-meta", path)
	}
	return nil
}

// CheckPeaks refuses a name that a table of peaks cannot have.
func CheckPeaks(path string) error {
	if extension(path) != ".csv" {
		return fmt.Errorf("-o %s: peaks are a table, so its name must end in .csv", path)
	}
	return nil
}

// CheckPlot refuses a name that does not give a plot's format.
func CheckPlot(path string) error {
	switch extension(path) {
	case ".png", ".svg":
		return nil
	}
	return fmt.Errorf("%s: a plot's name must end in .png or .svg", path)
}

func npyHeader(o *axes.Output) []byte { return npy.Header(string(o.Sizes.OutType), o.Shape()) }

func (f format) headerOf(o *axes.Output) []byte {
	if f.header == nil {
		return nil
	}
	return f.header(o)
}

// holdsPackedBytes reports whether the file is just its header and the packed bytes, which can then go straight into it.
func (f format) holdsPackedBytes(o *axes.Output) bool {
	return f.body == nil && (!f.interleaves || o.Sizes.Arrays == 1)
}

// write writes the whole file.
func (f format) write(w io.Writer, o *axes.Output, data *io.SectionReader) error {
	if _, err := w.Write(f.headerOf(o)); err != nil {
		return err
	}
	switch {
	case f.body != nil:
		return f.body(w, o, data)
	case f.interleaves:
		return interleave(w, o, data)
	}
	_, err := io.Copy(w, io.NewSectionReader(data, 0, data.Size()))
	return err
}
