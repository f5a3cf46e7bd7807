package cli

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/fftq/fftq/internal/input/recording"
	"github.com/fftq/fftq/internal/input/strided"
	"github.com/fftq/fftq/internal/output/atomicfile"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/schema"
)

// referenceFile is the recording that --reference names, opened for one input. The methods of a nil one do nothing.
type referenceFile struct {
	name    string
	samples *recording.Recording
	array   *schema.Array    // the one in the job's Inputs
	packed  *atomicfile.File // a temporary copy, if the file does not hold the samples as a job needs them
}

// openReference adds the reference to an input's job. It returns nil if --reference names no file.
func (f *workFlags) openReference(p *program, inputName string, input *axes.Batch) (*referenceFile, error) {
	spec, name := f.Job.params.reference()
	if spec == nil {
		return nil, nil
	}
	samples, err := openRecording(p, name, f.referenceOptions(name, inputName, input))
	if err != nil {
		return nil, referenceError(name, err)
	}
	r := &referenceFile{name: name, samples: samples, array: new(samples.Array)}
	err = checkReference(r.array, samples.Rate, input)
	if err == nil {
		err = r.locate(p)
	}
	if err != nil {
		r.close()
		return nil, referenceError(name, err)
	}
	input.Job.Inputs = map[string]*schema.Array{spec.Key: r.array}
	return r, nil
}

func referenceError(name string, err error) error { return fmt.Errorf("--reference %s: %w", name, err) }

// referenceOptions returns all the flags for inputs if the reference has the input's format, and otherwise those that suit any.
func (f *workFlags) referenceOptions(name, inputName string, input *axes.Batch) recording.Options {
	options := f.Input.options()
	if !recording.SameFormat(name, inputName) {
		options = recording.Options{Rate: options.Rate, IQ: options.IQ, Length: options.Length, Start: options.Start, Duration: options.Duration}
	}
	// The reference may have no rate of its own, so count its samples with the input's.
	options.Start = recording.Time{Samples: input.FirstSample}
	if options.Duration.Seconds != 0 {
		options.Duration = recording.Time{Samples: int(min(math.Round(options.Duration.Seconds*input.Rate), 1<<53))}
	}
	return options
}

// checkReference refuses a reference that does not line up with the input, sample for sample.
func checkReference(reference *schema.Array, rate float64, input *axes.Batch) error {
	have, want := reference.Shape, input.Job.Input.Shape
	samples, wanted := have[len(have)-1], want[len(want)-1]
	// Leading axes of length 1 say nothing. What remains must be the end of the input's shape.
	for len(have) > 1 && have[0] == 1 {
		have = have[1:]
	}
	const tolerance = 1e-4 // rates that are measured from time columns differ a little
	switch {
	case rate != 0 && input.Rate != 0 && math.Abs(rate/input.Rate-1) > tolerance:
		return fmt.Errorf("its rate is %.12g Hz and the input's is %.12g Hz; bring one to the other's with --op resample", rate, input.Rate)
	case samples != wanted:
		return fmt.Errorf("it has %d samples and the input has %d; they must be as long, which --duration %d makes them", samples, wanted, min(samples, wanted))
	case len(have) > len(want) || !slices.Equal(have, want[len(want)-len(have):]):
		return fmt.Errorf("its shape is %v and the input's is %v; it must have one channel, or as many as the input", reference.Shape, want)
	}
	return nil
}

// locate tells the job in which file the samples lie, since they are read again for each channel of the input.
func (r *referenceFile) locate(p *program) (err error) {
	if extent := r.samples.Extent; extent != nil {
		r.array.File = &schema.File{Path: extent.Path, Offset: int(extent.Offset)}
		return nil
	}
	if r.packed, err = p.files.Create(filepath.Join(os.TempDir(), "fftq-reference")); err != nil {
		return strided.ScratchError(err)
	}
	r.array.File = &schema.File{Path: r.packed.Name()}
	_, err = io.Copy(r.packed, r.samples)
	return err
}

// maxDetachedReferenceBytes bounds what loadForDetach holds in memory.
const maxDetachedReferenceBytes = 1 << 30

// loadForDetach reads a temporary copy into memory. The copy may lie in a share, but it is gone before a detached batch's jobs run.
func (r *referenceFile) loadForDetach() error {
	if r == nil || r.packed == nil {
		return nil
	}
	bytes := sample.Product(r.array.DType.Size(), r.array.Shape...)
	if bytes > maxDetachedReferenceBytes {
		return referenceError(r.name, fmt.Errorf("its samples must be rearranged, and they have %d bytes; a detached batch takes %d of those, so save it as .npy or do not detach",
			bytes, maxDetachedReferenceBytes))
	}
	r.array.File = nil
	r.array.Data = make([]byte, bytes)
	return strided.ReadFull(r.packed, r.array.Data, 0)
}

func (r *referenceFile) checkUnchanged() error {
	if r == nil {
		return nil
	}
	if err := r.samples.CheckUnchanged(); err != nil {
		return referenceError(r.name, err)
	}
	return nil
}

func (r *referenceFile) close() {
	if r == nil {
		return
	}
	_ = r.samples.Close() // it was only read
	if r.packed != nil {
		r.packed.Discard()
	}
}
