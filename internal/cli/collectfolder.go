package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// folderCollector writes the outputs of a detached folder.
type folderCollector struct {
	command  *collectCommand
	program  *program
	client   *producer.Producer
	members  []string
	reporter *fileReporter

	mu          sync.Mutex
	work        *workFlags        // as the attached command would have had them; nil until the first file begins
	dir         string            // of each file's own outputs, or "" if it has none
	inputByPath map[string]string // in lower case, since some file systems ignore case
	toRetry     int               // files that another collect might get more of
}

// collectFolder writes each file's outputs as they come. It removes the batch once all are in place.
func (c *collectCommand) collectFolder(ctx context.Context, p *program, client *producer.Producer, members []string) error {
	reporter := &fileReporter{program: p, asJSON: c.Output.JSON}
	defer func() { reporter.table.discard() }()
	f := &folderCollector{command: c, program: p, client: client, members: members, reporter: reporter, inputByPath: map[string]string{}}

	unfinished, err := reporter.eachFile(ctx, len(members), true, f.collectFile)
	if unfinished > 0 {
		return fmt.Errorf("%w: %d of %d files are not written", err, unfinished, len(members))
	}
	if err != nil {
		return err
	}
	if err := reporter.commitTable(); err != nil {
		return err
	}
	if f.toRetry == 0 {
		c.remove(ctx, p, client)
		return reporter.printTotals()
	}
	err = reporter.printTotals()
	if c.Partial && reporter.done > 0 {
		if err != nil && !errors.Is(err, errFlagged) {
			p.note(c.ID, err.Error())
		}
		p.note(c.ID, fmt.Sprintf("%d of %d files are not whole; %s", f.toRetry, len(members), c.stays()))
		return errFlagged
	}
	return fmt.Errorf("%w; %s", err, c.stays())
}

func (f *folderCollector) collectFile(ctx context.Context, number int) (string, *report.Summary, error) {
	name := fmt.Sprintf("file %d of %d", number+1, len(f.members))
	wasUnreadable := false
	newWriter := func(job *schema.Job) (*batchWriter, error) {
		l := decodeLabels(job)
		name = cmp.Or(l.File, name)
		if l.Error != "" {
			wasUnreadable = true
			return nil, errors.New(l.Error)
		}
		l.Stem = cmp.Or(l.Stem, strconv.Itoa(number)) // a library client gives no labels
		outputs, err := f.outputsFor(askedJob(job, l), l)
		if err != nil {
			return nil, err
		}
		return newBatchWriter(f.program, &outputs)
	}
	noBar := new(console).newBar() // a console with no file is no terminal
	summary, incomplete, err := f.command.collectBatch(ctx, f.program, f.client, f.members[number], newWriter, noBar)
	if wasUnreadable {
		return name, nil, err
	}
	if incomplete != nil {
		f.program.note(name, incomplete.Error())
	}
	if err != nil || incomplete != nil {
		f.mu.Lock()
		f.toRetry++
		f.mu.Unlock()
	}
	if err != nil {
		return name, nil, fileError(name, err)
	}
	return name, summary, nil
}

// outputsFor names a file's outputs, and creates their folder.
func (f *folderCollector) outputsFor(job *schema.Job, l labels) (outputFlags, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.work == nil {
		if err := f.prepare(job, l); err != nil {
			return outputFlags{}, &stopError{err}
		}
	}
	suffix := f.work.OutputFormat
	if seeksPeaks(job) != (suffix == "") {
		return outputFlags{}, errors.New("only some of the batch's files seek peaks")
	}
	if f.dir == "" {
		return outputFlags{}, nil
	}
	// Whoever may send jobs to the queue has chosen this name.
	stem := filepath.FromSlash(l.Stem)
	if !filepath.IsLocal(stem) {
		return outputFlags{}, fmt.Errorf("its stored name %.200q would lead outside %s", l.Stem, f.dir)
	}
	stem = filepath.Clean(stem)
	outputs := f.work.outputsFor(f.dir, stem, suffix)
	key := strings.ToLower(stem)
	if other, taken := f.inputByPath[key]; taken {
		return outputFlags{}, fmt.Errorf("its outputs would replace those of %s", other)
	}
	f.inputByPath[key] = l.File
	if isSameFile(recordingKey(l.File), outputs.Output) {
		return outputFlags{}, errors.New("it would be replaced by its own output; give another -o DIR")
	}
	return outputs, os.MkdirAll(filepath.Join(f.dir, filepath.Dir(stem)), 0o777)
}

var outputFormats = []string{"npy", "npz", "csv", "bin", "wav", "sigmf-meta"}

// prepare decides, from the first file to arrive, between a folder of outputs and a table of peaks.
func (f *folderCollector) prepare(job *schema.Job, l labels) error {
	work := &workFlags{Output: f.command.Output}
	dir := work.Output.Output
	if seeksPeaks(job) {
		path, err := work.tablePath()
		if err == nil && path != dir { // -o names the table's folder
			err = os.MkdirAll(dir, 0o777)
		}
		if err != nil {
			return err
		}
		table, err := newFolderTable(f.program, job, path, l.Unit != "")
		if err != nil {
			return err
		}
		f.reporter.setTable(table)
		dir = work.folderBeside(path)
	} else {
		work.OutputFormat = cmp.Or(f.command.OutputFormat, l.Format, "npy")
		if !slices.Contains(outputFormats, work.OutputFormat) {
			return fmt.Errorf("the batch asks for outputs of the unknown format %.32q; give --output-format", work.OutputFormat)
		}
	}
	if err := createOutputFolders(dir, []namedInput{{}}); err != nil {
		return err
	}
	f.work, f.dir = work, dir
	return nil
}
