package cli

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/fftq/fftq/internal/input/recording"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// slowStdinDelay is how long standard input is read before the user is told why nothing is printed yet.
const slowStdinDelay = 3 * time.Second

// batch is one input file, with the files that its output goes to.
type batch struct {
	name        string
	samples     *recording.Recording
	reference   *referenceFile // nil unless --reference names a file
	description *axes.Batch    // its job, and what its axes need
	writer      *batchWriter

	// These are for sending the batch again in another form.
	newWriter  func() (*batchWriter, error) // creates the output files afresh
	autoShares bool                         // as in program
	allRows    *schema.Params               // the job's before limitRows; nil if that changed nothing
}

// openBatch opens an input and creates its output files. The batch gets a copy of job.
func (f *workFlags) openBatch(p *program, name string, job *schema.Job, out *outputFlags) (*batch, error) {
	newWriter := func() (*batchWriter, error) {
		writer, err := newBatchWriter(p, out)
		if err != nil {
			return nil, err
		}
		writer.whyStored = p.whyStored
		return writer, nil
	}
	writer, err := newWriter()
	if err != nil {
		return nil, err
	}
	samples, err := openRecording(p, name, f.Input.options())
	if err != nil {
		writer.discard()
		return nil, fileError(name, err)
	}
	b := &batch{name: name, samples: samples, writer: writer, newWriter: newWriter, autoShares: p.autoShares}
	if err := b.prepare(p, job, f); err != nil {
		b.close()
		return nil, fileError(name, err)
	}
	return b, nil
}

// openRecording opens an input, and prints the reader's notes on it.
func openRecording(p *program, name string, options recording.Options) (*recording.Recording, error) {
	hint := time.AfterFunc(slowStdinDelay, func() {
		if name == "-" && options.Duration == (recording.Time{}) {
			p.note(name, "reading it to its end first; --op psd --every TIME and --op spectrogram --integrate TIME follow a live input")
		}
	})
	samples, err := recording.Open(p.ctx, name, options)
	hint.Stop()
	if err != nil {
		return nil, cmp.Or(context.Cause(p.ctx), err)
	}
	p.notes(name, samples.Notes)
	return samples, nil
}

// prepare completes the job from the file and the flags, and gets the output files ready for it.
func (b *batch) prepare(p *program, template *schema.Job, f *workFlags) error {
	samples := b.samples
	job := new(*template)
	job.Input = samples.Array
	b.description = &axes.Batch{
		Job: job, Rate: samples.Rate, Center: samples.Center, IQ: samples.IQ, Channels: samples.Channels,
		Title: filepath.Base(b.name), File: b.name, FirstSample: samples.FirstSample, Length: int(f.Input.Length),
	}
	if samples.SpectrumOf != 0 && f.Input.FS == nil {
		useRateOfInverse(b.description, samples)
	}
	note := func(text string) { p.note(b.name, text) }
	if err := f.useFraming(job, samples.Framing); err != nil {
		return err
	}
	var err error
	if b.reference, err = f.openReference(p, b.name, b.description); err != nil {
		return err
	}
	if err := f.describe(b.description, note); err != nil {
		return err
	}
	if err := f.fitPlot(b, note); err != nil {
		return err
	}
	return b.beginOutput()
}

// beginOutput gets the output files ready for the job.
func (b *batch) beginOutput() error {
	if err := b.writer.begin(b.description); err != nil {
		return err
	}
	return b.setFileLocations()
}

// setFileLocations notes in the job where on disk its samples are, and where its
// output goes. The producer uses these places only if they lie in shares.
func (b *batch) setFileLocations() error {
	job := b.description.Job
	if extent := b.samples.Extent; extent != nil {
		job.Input.File = &schema.File{Path: extent.Path, Offset: int(extent.Offset)}
	}
	output, err := b.writer.reserveForWorkers()
	if err != nil {
		return err
	}
	job.Output = output
	return nil
}

func (b *batch) close() {
	b.writer.discard()
	_ = b.samples.Close() // it was only read
	b.reference.close()
}

// checkUnchanged returns an error if the input or its reference has changed while it was read.
func (b *batch) checkUnchanged() error {
	return cmp.Or(b.samples.CheckUnchanged(), b.reference.checkUnchanged())
}

// send submits the batch, writes its output and puts the files in place.
// It calls advance with the input bytes of each part that is done.
func (b *batch) send(ctx context.Context, client *producer.Producer, advance func(bytes int)) error {
	b.writer.started = time.Now()
	err := client.Stream(ctx, b.description.Job, b.samples.Reader, func(part producer.Part) error {
		advance(part.InputBytes)
		return b.writer.add(part)
	})
	switch failure, failed := errors.AsType[*schema.Error](err); {
	case failed && failure.Code == schema.NotFound && b.autoShares && b.description.Job.Input.File != nil:
		return b.resendWithoutShare(ctx, client, advance)
	case failed && failure.Code == schema.Unsupported && b.allRows != nil:
		return b.resendForAllRows(ctx, client, advance)
	}
	if err == nil {
		err = b.checkUnchanged()
	}
	if err != nil {
		return fileError(b.name, err)
	}
	return b.writer.commit(0)
}

// resendWithoutShare is for when a worker may have found the input changed, and the user did not ask for workers
// to read it. That happens to a recording that is still being made. This time the producer reads the file, and
// sends its samples. The file stays open, so it is read only as far as it went at first.
func (b *batch) resendWithoutShare(ctx context.Context, client *producer.Producer, advance func(bytes int)) error {
	if err := b.restart(); err != nil {
		return err
	}
	b.description.Job.Input.File = nil
	return b.send(ctx, client, advance)
}

// resendForAllRows is for older workers, which cannot combine frames into rows. The user did not ask for that either.
func (b *batch) resendForAllRows(ctx context.Context, client *producer.Producer, advance func(bytes int)) error {
	b.description.Job.Params = *b.allRows
	b.allRows = nil
	if err := b.restart(); err != nil {
		return err
	}
	return b.send(ctx, client, advance)
}

// restart goes back to the first sample, with new output files.
func (b *batch) restart() error {
	if err := b.checkUnchanged(); err != nil {
		return fileError(b.name, err)
	}
	writer, err := b.newWriter()
	if err != nil {
		return err
	}
	b.writer.discard()
	b.writer = writer
	b.description.Job.Output = nil
	if err := cmp.Or(b.beginOutput(), b.samples.Rewind()); err != nil {
		return fileError(b.name, err)
	}
	return nil
}
