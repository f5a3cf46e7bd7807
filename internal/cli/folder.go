package cli

import (
	"context"
	"fmt"

	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// filesAtOnce is how many files are worked on together, so that workers stay busy between small ones.
const filesAtOnce = 8

// runToFolder works on each input as a batch of its own. A file that fails does not stop the others.
func (f *workFlags) runToFolder(p *program, job *schema.Job, connect connectFunc) error {
	plan, err := f.planFiles(seeksPeaks(job))
	if err != nil {
		return err
	}
	for _, l := range plan.leftOut {
		p.note(l.Path, "left out: "+l.Why)
	}
	files := plan.files
	table, err := newFolderTable(p, job, plan.table, f.Input.Unit != "")
	if err != nil {
		return err
	}
	defer table.discard()
	reporter := &fileReporter{program: p, table: table, asJSON: f.Output.JSON, hasFilters: job.Params.Filters != nil, skipped: plan.skipped, leftOut: len(plan.leftOut)}
	if len(files) == 0 {
		return reporter.printTotals()
	}
	totalBytes := 0
	for _, file := range files {
		totalBytes += file.bytes
	}
	return connect(func(ctx context.Context, client *producer.Producer) error {
		bar := p.stderr.newBar()
		bar.start(totalBytes)
		unfinished, err := reporter.eachFile(ctx, len(files), table != nil, func(ctx context.Context, number int) (string, *report.Summary, error) {
			file := files[number]
			summary, err := f.sendFile(ctx, p, client, job, file, bar)
			return file.name, summary, err
		})
		bar.end()
		switch {
		case unfinished > 0 && table != nil:
			return fmt.Errorf("%w: %d of %d files are not done, so there is no table", err, unfinished, len(files))
		case unfinished > 0:
			return fmt.Errorf("%w: %d of %d files are not done; --skip-existing resumes", err, unfinished, len(files))
		case err != nil:
			return err
		}
		if err := reporter.commitTable(); err != nil {
			return err
		}
		return reporter.printTotals()
	})
}

// sendFile works on one file. It advances the bar by exactly the file's size,
// though the file may fail, and its samples may have another size.
func (f *workFlags) sendFile(ctx context.Context, p *program, client *producer.Producer, job *schema.Job, file inputFile, bar *progressBar) (*report.Summary, error) {
	bytesLeft := file.bytes
	defer func() { bar.advance(bytesLeft) }()
	b, err := f.openBatch(p, file.name, job, &file.outputs)
	if err != nil {
		return nil, err
	}
	defer b.close()
	err = b.send(ctx, client, func(bytes int) {
		bytes = min(bytes, bytesLeft)
		bytesLeft -= bytes
		bar.advance(bytes)
	})
	return b.writer.summary, err
}
