// Package export writes an output as a .npy, .npz, .csv or .bin file, and as a plot. It
// takes the output as packed bytes: its samples in C order, with no header.
package export

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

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
	output     *atomicfile.File // nil if not asked for
	format     string           // its extension
	plot       *atomicfile.File // nil if not asked for
	plotFormat string           // its extension

	// packed receives the packed bytes as they arrive. For .npy and .bin it is the output itself.
	// Otherwise it is a hidden file that is never committed, or nil if no file was asked for.
	packed        *atomicfile.File
	packedOffset  int64 // where they begin in it
	bytesReceived int64
	reserved      bool           // packed has its final size
	writing       errgroup.Group // large writes, which go on in the background
	writeErr      atomic.Pointer[error]

	batch axes.Batch
}

// Create starts the files, either of whose paths may be "". It fails at once if a path cannot be written.
func Create(creator *atomicfile.Creator, outputPath, plotPath string) (*Files, error) {
	f := &Files{format: extension(outputPath), plotFormat: extension(plotPath)}
	f.writing.SetLimit(min(max(runtime.GOMAXPROCS(0)/coresPerWrite, 1), 4))
	if err := f.create(creator, outputPath, plotPath); err != nil {
		f.Discard()
		return nil, err
	}
	return f, nil
}

func (f *Files) create(creator *atomicfile.Creator, outputPath, plotPath string) error {
	var err error
	f.output, err = createIfNamed(creator, outputPath, CheckOutput)
	if err != nil {
		return err
	}
	f.plot, err = createIfNamed(creator, plotPath, CheckPlot)
	if err != nil {
		return err
	}
	switch {
	case f.format == ".npy" || f.format == ".bin":
		f.packed = f.output
	case f.output != nil || f.plot != nil:
		// It goes beside them, since the system's temporary folder may be small, or in memory.
		f.packed, err = creator.Create(cmp.Or(outputPath, plotPath))
	}
	return err
}

// createIfNamed returns nil for an empty path.
func createIfNamed(creator *atomicfile.Creator, path string, checkName func(string) error) (*atomicfile.File, error) {
	if path == "" {
		return nil, nil
	}
	if err := checkName(path); err != nil {
		return nil, err
	}
	return creator.Create(path)
}

// Begin says what the output is. It refuses one that the format or a plot cannot hold.
func (f *Files) Begin(b *axes.Batch) error {
	o, err := b.Output(0)
	if err != nil {
		return err
	}
	f.batch = *b
	f.batch.Job = new(*b.Job) // a copy, since the caller may change its own
	switch f.format {
	case ".npy":
		f.packedOffset = int64(len(npyHeader(o))) // its length does not depend on the number of intervals
	case ".csv":
		if err := checkCSV(o); err != nil {
			return err
		}
	}
	if f.plot != nil {
		return plot.Check(o)
	}
	return nil
}

func npyHeader(o *axes.Output) []byte { return npy.Header(string(o.Sizes.OutType), o.Shape()) }

// Filling a new file's pages is the slowest part of a fast batch. So several large writes run at once, if there are cores for them.
const (
	minBackgroundBytes = 2 << 20
	coresPerWrite      = 4
)

// WriteAt takes packed bytes of the output, in any order, from one goroutine at a time.
// The caller must not change data afterwards. An error may show only in a later call, or in Finish.
func (f *Files) WriteAt(data []byte, offset int64) error {
	if f.packed == nil {
		return nil
	}
	if err := f.writeErr.Load(); err != nil {
		return *err
	}
	f.bytesReceived += int64(len(data))
	offset += f.packedOffset
	if !f.reserved || len(data) < minBackgroundBytes || runtime.GOMAXPROCS(0) < coresPerWrite {
		_, err := f.packed.WriteAt(data, offset)
		return err
	}
	f.writing.Go(func() error {
		err := f.packed.WriteInParallel(data, offset)
		if err != nil {
			f.writeErr.Store(&err)
		}
		return err
	})
	return nil
}

// ReserveForWorkers makes space for that many packed bytes, and returns the hidden file and
// the offset at which workers may write them. The path is "" if no file was asked for.
func (f *Files) ReserveForWorkers(bytes int64) (path string, offset int64, err error) {
	if f.packed == nil {
		return "", 0, nil
	}
	path, err = f.packed.ReserveForWorkers(f.packedOffset + bytes)
	f.reserved = err == nil
	return path, f.packedOffset, err
}

// CountWorkerBytes records that a worker has written that many bytes into the reserved space.
func (f *Files) CountWorkerBytes(bytes int) { f.bytesReceived += int64(bytes) }

// Finish writes everything under hidden names, so that a full disk leaves all
// older files as they were. intervals is ignored unless the batch has Every.
func (f *Files) Finish(intervals int) error {
	if f.packed == nil {
		return nil
	}
	if err := f.writing.Wait(); err != nil {
		return err
	}
	o, err := f.batch.Output(intervals)
	if err != nil {
		return err
	}
	if f.bytesReceived < o.Bytes() { // the missing ones would read as zeros
		return fmt.Errorf("only %d bytes arrived of the output's %d, for shape %v", f.bytesReceived, o.Bytes(), o.Shape())
	}
	// A live input that was stopped may have left some bytes of one more interval.
	if err := f.packed.Truncate(f.packedOffset + o.Bytes()); err != nil {
		return err
	}
	data := io.NewSectionReader(f.packed, f.packedOffset, o.Bytes())
	if err := f.finishOutput(o, data); err != nil {
		return err
	}
	return f.finishPlot(o, data)
}

func (f *Files) finishOutput(o *axes.Output, data *io.SectionReader) error {
	switch f.format {
	case ".npy":
		_, err := f.output.WriteAt(npyHeader(o), 0)
		return err
	case ".npz":
		return writeBuffered(f.output, func(w io.Writer) error { return writeNPZ(w, o, data) })
	case ".csv":
		return writeBuffered(f.output, func(w io.Writer) error { return writeCSV(w, o, data) })
	}
	return nil // there is no output, or it is a .bin file, which holds only the packed bytes
}

func (f *Files) finishPlot(o *axes.Output, data io.ReaderAt) error {
	switch f.plotFormat {
	case ".png":
		return writeBuffered(f.plot, func(w io.Writer) error { return plot.PNG(w, o, data) })
	case ".svg":
		return writeBuffered(f.plot, func(w io.Writer) error { return plot.SVG(w, o, data) })
	}
	return nil // there is no plot
}

func writeBuffered(file io.Writer, write func(io.Writer) error) error {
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
	_ = f.writing.Wait() // what they write is not wanted
	for _, file := range []*atomicfile.File{f.output, f.plot, f.packed} {
		if file != nil {
			file.Discard()
		}
	}
}
