// Package export writes an output as a .npy, .npz, .csv, .bin, WAV or SigMF file, and as a plot.
// It takes the output as packed bytes: its samples in C order, with no header.
package export

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/fftq/fftq/internal/input/recording"
	"github.com/fftq/fftq/internal/output/atomicfile"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/internal/output/peaktable"
	"github.com/fftq/fftq/internal/output/plot"
)

// Request says which files are wanted. Either path may be "".
type Request struct {
	Output, Plot string
	LogFrequency bool // for the plot
}

// Files are an output and its plot. Call Begin, WriteAt, Finish and Commit in that order.
type Files struct {
	request Request
	creator *atomicfile.Creator
	format  format // of the output

	// Each of these is nil if it is not asked for.
	output   *atomicfile.File
	metadata *atomicfile.File // of SigMF, whose samples are the output
	plot     *atomicfile.File

	// packed receives the packed bytes as they arrive. It is the output itself, if that holds them as they are.
	// Otherwise it is a hidden file that is never committed, or nil if no file needs them.
	packed        *atomicfile.File
	packedOffset  int64 // where they begin in it
	bytesReceived int64
	reserved      bool           // packed has its final size
	writing       errgroup.Group // large writes, which go on in the background
	writeErr      atomic.Pointer[error]

	batch axes.Batch
}

// Create starts the files. It fails at once if a path cannot be written.
func Create(creator *atomicfile.Creator, request Request) (*Files, error) {
	f := &Files{request: request, creator: creator, format: formats[extension(request.Output)]}
	f.writing.SetLimit(min(max(runtime.GOMAXPROCS(0)/coresPerWrite, 1), 4))
	if err := f.create(); err != nil {
		f.Discard()
		return nil, err
	}
	return f, nil
}

func (f *Files) create() error {
	var err error
	f.output, err = createIfNamed(f.creator, f.request.Output, CheckOutput)
	if err != nil {
		return err
	}
	if extension(f.request.Output) == sigmfMeta {
		f.metadata = f.output
		f.output, err = f.creator.Create(recording.SiblingOf(f.request.Output, ".sigmf-data"))
		if err != nil {
			return err
		}
	}
	f.plot, err = createIfNamed(f.creator, f.request.Plot, CheckPlot)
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
	if err := cmp.Or(f.checkOutput(o), f.checkPlot(o)); err != nil {
		return err
	}

	keepsValues := f.output != nil && o.PeakFinder() == nil
	switch {
	case keepsValues && f.format.holdsPackedBytes(o) && !o.Job.Params.WithCoherence:
		f.packed = f.output
		f.packedOffset = int64(len(f.format.headerOf(o)))
	case o.Task.Peaks != nil: // no values come
	case f.output != nil || f.plot != nil:
		// It goes beside them, since the system's temporary folder may be small, or in memory.
		f.packed, err = f.creator.Create(cmp.Or(f.request.Output, f.request.Plot))
	case o.PeakTask != nil: // the values are only searched
		f.packed, err = f.creator.CreatePrivate(filepath.Join(os.TempDir(), "fftq-values"))
	}
	return err
}

func (f *Files) checkOutput(o *axes.Output) error {
	switch {
	case f.output == nil:
		return nil
	case o.PeakFinder() != nil:
		return CheckPeaks(f.request.Output)
	case f.format.check == nil:
		return nil
	}
	kept, err := o.WithoutCoherence()
	if err != nil {
		return err
	}
	return f.format.check(kept)
}

func (f *Files) checkPlot(o *axes.Output) error {
	if f.plot == nil {
		return nil
	}
	return plot.Check(o, plot.Options{LogFrequency: f.request.LogFrequency})
}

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

// Finish writes everything under hidden names, so that a full disk leaves all older files as they were.
// intervals is ignored unless the batch has Every. found is nil unless the batch seeks peaks.
func (f *Files) Finish(intervals int, found *peaktable.Collector) error {
	o, err := f.batch.Output(intervals)
	if err != nil {
		return err
	}
	data, err := f.finishPacked(o)
	if err != nil {
		return err
	}
	options := plot.Options{LogFrequency: f.request.LogFrequency}
	if found == nil {
		err = f.finishOutput(o, data)
	} else {
		err = f.finishPeaks(found, data)
		options.Peaks = found.Peaks()
	}
	if err != nil {
		return err
	}
	return f.finishPlot(o, data, options)
}

// finishPacked returns the packed bytes, or nil if no file needs them.
func (f *Files) finishPacked(o *axes.Output) (*io.SectionReader, error) {
	if f.packed == nil {
		return nil, nil
	}
	if err := f.writing.Wait(); err != nil {
		return nil, err
	}
	if f.bytesReceived < o.Bytes() { // the missing ones would read as zeros
		return nil, fmt.Errorf("only %d bytes arrived of the output's %d, for shape %v", f.bytesReceived, o.Bytes(), o.Shape())
	}
	// A live input that was stopped may have left some bytes of one more interval.
	if err := f.packed.Truncate(f.packedOffset + o.Bytes()); err != nil {
		return nil, err
	}
	return io.NewSectionReader(f.packed, f.packedOffset, o.Bytes()), nil
}

func (f *Files) finishOutput(o *axes.Output, data *io.SectionReader) error {
	if f.output == nil {
		return nil
	}
	if f.metadata != nil {
		if err := writeSigMFMeta(f.metadata, o); err != nil {
			return err
		}
	}
	if f.packed == f.output {
		_, err := f.output.WriteAt(f.format.headerOf(o), 0)
		return err
	}
	kept, err := o.WithoutCoherence()
	if err != nil {
		return err
	}
	return writeBuffered(f.output, func(w io.Writer) error { return f.format.write(w, kept, o.BytesWithoutCoherence(data)) })
}

func (f *Files) finishPeaks(found *peaktable.Collector, data *io.SectionReader) error {
	if found.NeedsSearch() {
		if err := found.Search(data); err != nil {
			return err
		}
	}
	if f.output == nil {
		return nil
	}
	return WritePeaks(f.output, found.Table())
}

func (f *Files) finishPlot(o *axes.Output, data *io.SectionReader, options plot.Options) error {
	if f.plot == nil {
		return nil
	}
	draw := plot.PNG
	if extension(f.request.Plot) == ".svg" {
		draw = plot.SVG
	}
	return writeBuffered(f.plot, func(w io.Writer) error { return draw(w, o, data, options) })
}

func writeBuffered(file io.Writer, write func(io.Writer) error) error {
	w := bufio.NewWriterSize(file, 1<<20)
	if err := write(w); err != nil {
		return err
	}
	return w.Flush()
}

// Commit puts the files in place. SigMF's metadata follows its samples, so that a recording that is found is whole.
func (f *Files) Commit() error {
	defer f.Discard()
	for _, file := range []*atomicfile.File{f.output, f.metadata, f.plot} {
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
	for _, file := range []*atomicfile.File{f.output, f.metadata, f.plot, f.packed} {
		if file != nil {
			file.Discard()
		}
	}
}
