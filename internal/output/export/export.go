// Package export turns the packed bytes of an output into the files that were
// asked for: NumPy's, a table or raw, and a plot.
package export

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/fftq/fftq/internal/input/npy"
	"github.com/fftq/fftq/internal/output/atomicfile"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/internal/output/plot"
)

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// CheckOutput refuses a name that does not give an output's format.
func CheckOutput(path string) error {
	switch extension(path) {
	case ".npy", ".npz", ".csv", ".bin":
		return nil
	}
	return fmt.Errorf("%s: an output's name must end in .npy, .npz, .csv or .bin", path)
}

// CheckPlot refuses a name that does not give a plot's format.
func CheckPlot(path string) error {
	switch extension(path) {
	case ".png", ".svg":
		return nil
	}
	return fmt.Errorf("%s: a plot's name must end in .png or .svg", path)
}

// Files are an output and its plot. Call Begin, WriteAt, Finish and Commit in that order.
type Files struct {
	output, plot       *atomicfile.File // nil if not asked for
	format, plotFormat string           // their extensions

	// packed takes the bytes as they come, from start on. It is the output itself
	// where the format allows, or else a hidden file that is never committed.
	packed *atomicfile.File
	start  int64
	taken  int64 // how many bytes
	batch  axes.Batch
}

// Create starts the files, either of whose paths may be "". It fails now for a place that cannot be written.
func Create(output, plot string) (*Files, error) {
	f := &Files{format: extension(output), plotFormat: extension(plot)}
	var err error
	if f.output, err = create(output, CheckOutput); err == nil {
		f.plot, err = create(plot, CheckPlot)
	}
	if f.format == ".npy" || f.format == ".bin" {
		f.packed = f.output
	} else if path := cmp.Or(output, plot); err == nil && path != "" {
		// The system's temporary folder may be small, or in memory.
		f.packed, err = atomicfile.Create(path)
	}
	if err != nil {
		f.Discard()
		return nil, err
	}
	return f, nil
}

func create(path string, check func(string) error) (*atomicfile.File, error) {
	if path == "" {
		return nil, nil
	}
	if err := check(path); err != nil {
		return nil, err
	}
	return atomicfile.Create(path)
}

// Begin refuses an output that the format or a plot cannot hold.
func (f *Files) Begin(b *axes.Batch) error {
	o, err := b.Output(0)
	if err != nil {
		return err
	}
	f.batch = *b
	f.batch.Job = new(*b.Job) // the caller may go on to use its own
	switch f.format {
	case ".npy":
		f.start = int64(len(header(o))) // the same for any number of intervals
	case ".csv":
		err = checkCSV(o)
	}
	if err == nil && f.plot != nil {
		err = plot.Check(o)
	}
	return err
}

func header(o *axes.Output) []byte { return npy.Header(string(o.Sizes.OutType), o.Shape()) }

// WriteAt takes packed bytes of the output, in any order, from one goroutine at a time.
func (f *Files) WriteAt(data []byte, offset int64) error {
	if f.packed == nil {
		return nil
	}
	n, err := f.packed.WriteAt(data, f.start+offset)
	f.taken += int64(n)
	return err
}

// ReserveForWorkers returns a hidden file and the place in it where workers may write the packed bytes, or "" if none are kept.
func (f *Files) ReserveForWorkers(bytes int64) (path string, offset int64, err error) {
	if f.packed != nil {
		path, err = f.packed.Lend(f.start + bytes)
	}
	return path, f.start, err
}

// CountWorkerBytes counts bytes that a worker has put there.
func (f *Files) CountWorkerBytes(bytes int) { f.taken += int64(bytes) }

// Finish writes everything under hidden names, so that a full disk leaves all
// older files as they were. The number of intervals counts only with Every.
func (f *Files) Finish(intervals int) error {
	if f.packed == nil {
		return nil
	}
	o, err := f.batch.Output(intervals)
	if err != nil {
		return err
	}
	if f.taken < o.Bytes() { // the holes would read as zeros
		return fmt.Errorf("only %d bytes arrived of the output's %d, for shape %v", f.taken, o.Bytes(), o.Shape())
	}
	// A stream that was stopped may have left a part of one more interval.
	if err := f.packed.Truncate(f.start + o.Bytes()); err != nil {
		return err
	}
	data := io.NewSectionReader(f.packed, f.start, o.Bytes())
	switch f.format {
	case ".npy":
		_, err = f.output.WriteAt(header(o), 0)
	case ".npz":
		err = buffered(f.output, func(w io.Writer) error { return writeNPZ(w, o, data) })
	case ".csv":
		err = buffered(f.output, func(w io.Writer) error { return writeCSV(w, o, data) })
	}
	if err != nil || f.plot == nil {
		return err
	}
	draw := plot.PNG
	if f.plotFormat == ".svg" {
		draw = plot.SVG
	}
	return buffered(f.plot, func(w io.Writer) error { return draw(w, o, data) })
}

func buffered(file io.Writer, write func(io.Writer) error) error {
	w := bufio.NewWriterSize(file, 1<<20)
	if err := write(w); err != nil {
		return err
	}
	return w.Flush()
}

// Commit puts the files in place.
func (f *Files) Commit() error {
	defer f.Discard()
	for _, file := range []*atomicfile.File{f.output, f.plot} {
		if file != nil {
			if err := file.Commit(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Discard removes whatever was not committed, so it is safe to defer.
func (f *Files) Discard() {
	for _, file := range []*atomicfile.File{f.output, f.plot, f.packed} {
		if file != nil {
			file.Discard()
		}
	}
}
