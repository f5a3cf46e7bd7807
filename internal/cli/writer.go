package cli

import (
	"cmp"
	"time"

	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/internal/output/export"
	"github.com/fftq/fftq/internal/output/gaps"
	"github.com/fftq/fftq/internal/output/peaktable"
	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// batchWriter writes a batch's parts, in any order, to its files, and adds them to its summary.
// Call begin, add for each part, and commit.
type batchWriter struct {
	outputPath string
	hasPlot    bool
	files      *export.Files
	metrics    *report.MetricsFile // nil without --metrics
	whyStored  string              // if not "", the command's own reason for storing the samples
	allowsGaps bool                // fillGaps may be called

	// These are set by begin.
	sizes   schema.Sizes
	retuned *axes.Output         // nil unless its parts need Retune
	peaks   *peaktable.Collector // nil unless the batch seeks peaks
	summary *report.Summary
	gaps    *gaps.Finder // nil unless allowsGaps
	started time.Time
}

// newBatchWriter creates the files under temporary names, so that a bad path fails before any work is done.
func newBatchWriter(p *program, f *outputFlags) (*batchWriter, error) {
	files, err := export.Create(&p.files, export.Request{Output: f.Output, Plot: f.Plot, LogFrequency: f.LogFrequency})
	if err != nil {
		return nil, err
	}
	w := &batchWriter{outputPath: f.Output, hasPlot: f.Plot != "", files: files}
	if f.Metrics != "" {
		w.metrics, err = report.CreateMetricsFile(&p.files, f.Metrics)
		if err != nil {
			w.discard()
			return nil, err
		}
	}
	return w, nil
}

// begin tells the writer what the batch is, before it is sent. It fails if the files cannot hold such an output.
// If the values among which peaks are sought must be drawn or retuned, begin changes the job to return those.
func (w *batchWriter) begin(description *axes.Batch) error {
	output, err := description.Output(0)
	if err != nil {
		return err
	}
	if w.hasPlot || output.NeedsRetuning() {
		if err := description.ReturnValues(); err != nil {
			return err
		}
	}
	return w.beginSentBatch(description)
}

// beginSentBatch is like begin, but does not change the job, which has been sent already.
func (w *batchWriter) beginSentBatch(description *axes.Batch) error {
	output, err := description.Output(0)
	if err != nil {
		return err
	}
	kept, err := output.WithoutCoherence()
	if err != nil {
		return err
	}
	w.sizes = output.Sizes
	if output.NeedsRetuning() && output.Task.Peaks == nil {
		w.retuned = output
	}
	w.peaks = peaktable.NewCollector(output)
	w.summary = report.NewSummary(kept, w.outputPath)
	if w.allowsGaps {
		w.gaps = gaps.NewFinder(output.Sizes, output.Task.Peaks == nil)
	}
	w.started = time.Now()
	return w.files.Begin(description)
}

// totalBytes returns the sum of all parts' InputBytes. It is more than the input if all pairs of channels are compared.
func (w *batchWriter) totalBytes() int { return w.sizes.Arrays * w.sizes.InBytes }

// reserveForWorkers returns the place where workers may write the output themselves, or nil if there is none.
func (w *batchWriter) reserveForWorkers() (*schema.File, error) {
	if w.retuned != nil {
		return nil, nil
	}
	path, offset, err := w.files.ReserveForWorkers(int64(w.sizes.Arrays * w.sizes.OutBytes))
	if err != nil || path == "" {
		return nil, err
	}
	return &schema.File{Path: path, Offset: int(offset)}, nil
}

func (w *batchWriter) add(part producer.Part) error {
	if part.WhyStored != "" {
		part.WhyStored = cmp.Or(w.whyStored, part.WhyStored)
	}
	if w.gaps != nil {
		w.gaps.Add(part)
	}
	if w.retuned != nil {
		w.retuned.Retune(part.Output.Data, w.offsetOf(part))
	}
	return w.write(part)
}

// offsetOf returns where a part begins in the output's packed bytes.
func (w *batchWriter) offsetOf(part producer.Part) int {
	return part.First*w.sizes.OutBytes + part.Offset
}

// fillGaps writes NaN wherever no part has come, and flags the arrays that are not whole.
func (w *batchWriter) fillGaps() error { return w.gaps.Fill(w.write) }

func (w *batchWriter) write(part producer.Part) error {
	w.summary.Add(part)
	if w.peaks != nil {
		w.peaks.Add(part)
	}
	if file := part.Output.File; file != nil {
		w.files.CountWorkerBytes(file.Bytes)
	}
	if err := w.files.WriteAt(part.Output.Data, int64(w.offsetOf(part))); err != nil {
		return err
	}
	if w.metrics == nil {
		return nil
	}
	return w.metrics.Add(part)
}

// commit puts the files in place. It writes all of them before it renames any, so that
// a full disk leaves every older file as it was. intervals is 0 without --every.
func (w *batchWriter) commit(intervals int) error {
	if err := w.files.Finish(intervals, w.peaks); err != nil {
		return err
	}
	if w.metrics != nil {
		if err := w.metrics.Finish(); err != nil {
			return err
		}
	}
	if err := w.files.Commit(); err != nil {
		return err
	}
	if w.metrics != nil {
		if err := w.metrics.Commit(); err != nil {
			return err
		}
	}
	if w.peaks != nil {
		w.summary.Table = w.peaks.Table()
	}
	w.summary.Seconds = time.Since(w.started).Seconds()
	return nil
}

// discard removes the files unless they were committed.
func (w *batchWriter) discard() {
	w.files.Discard()
	if w.metrics != nil {
		w.metrics.Discard()
	}
}
