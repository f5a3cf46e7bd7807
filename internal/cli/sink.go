package cli

import (
	"time"

	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/internal/output/export"
	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// sink takes a batch's parts, in any order, into its files and its summary.
type sink struct {
	output string
	files  *export.Files
	table  *report.Table // nil without --metrics

	sizes   schema.Sizes
	summary *report.Summary
	start   time.Time
}

// newSink creates the files before any work is spent, so that mistakes show at once.
func newSink(f *outputFlags) (*sink, error) {
	files, err := export.Create(f.Output, f.Plot)
	if err != nil {
		return nil, err
	}
	s := &sink{output: f.Output, files: files}
	if f.Metrics != "" {
		if s.table, err = report.CreateTable(f.Metrics); err != nil {
			s.discard()
			return nil, err
		}
	}
	return s, nil
}

func (s *sink) begin(b *axes.Batch) (err error) {
	if s.sizes, err = b.Job.Sizes(); err != nil {
		return err
	}
	s.summary, s.start = report.NewSummary(b.Job, &s.sizes, s.output), time.Now()
	s.summary.Input.CenterFrequency, s.summary.Input.Channels = b.Center, b.Channels
	return s.files.Begin(b)
}

func (s *sink) add(part producer.Part) error {
	s.summary.Add(part)
	if file := part.Output.File; file != nil {
		s.files.Written(file.Bytes)
	}
	if err := s.files.WriteAt(part.Output.Data, int64(part.First*s.sizes.OutBytes+part.Offset)); err != nil || s.table == nil {
		return err
	}
	return s.table.Add(part)
}

// commit writes everything before it renames anything, so that a full disk leaves all older files.
func (s *sink) commit(intervals int) error {
	err := s.files.Finish(intervals)
	if err == nil && s.table != nil {
		err = s.table.Finish()
	}
	if err == nil {
		err = s.files.Commit()
	}
	if err == nil && s.table != nil {
		err = s.table.Commit()
	}
	s.summary.Seconds = time.Since(s.start).Seconds()
	return err
}

// discard removes the files unless they were committed.
func (s *sink) discard() {
	if s.files.Discard(); s.table != nil {
		s.table.Discard()
	}
}

// report prints a summary, and returns errFlagged if it says so.
func (p *program) report(s *report.Summary, asJSON bool) (err error) {
	if asJSON {
		err = s.PrintJSON(p.stdout)
	} else {
		err = s.Print(p.stdout)
	}
	if err == nil && s.Flagged > 0 {
		return errFlagged
	}
	return err
}
