package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// workFlags are what run and submit have in common.
type workFlags struct {
	Files     []string    `arg:"" name:"file" help:"Files of signals, a folder of them, or - for standard input."`
	Recursive bool        `group:"Input" help:"Read a folder's subfolders too, and mirror them in the output."`
	Input     inputFlags  `embed:"" group:"Input"`
	Job       jobFlags    `embed:""`
	Output    outputFlags `embed:"" group:"Output"`

	OutputFormat string `group:"Output" enum:"npy,npz,csv,bin,wav,sigmf-meta" default:"npy" help:"For outputs in a folder: ${enum}."`
	SkipExisting bool   `group:"Output" help:"Leave out a file whose output is there already."`

	Transport producer.Transport `group:"Queue" enum:"auto,stored" default:"auto" help:"auto sends a large batch's samples directly to the workers where it can; stored sends all through the server."`
}

// writesToFolder reports whether the outputs go into a folder, under their inputs' names.
func (f *workFlags) writesToFolder() bool {
	manyInputs := len(f.Files) > 1 || slices.ContainsFunc(f.Files, isFolder)
	output := f.Output.Output
	return manyInputs || isFolder(output) || strings.HasSuffix(output, "/")
}

func (f *workFlags) Validate() error {
	toFolder := f.writesToFolder()
	switch {
	case toFolder && f.Job.Every != 0:
		return errors.New("--every takes one input, and -o FILE")
	case toFolder && f.Output.Output == "" && f.Output.writesFiles():
		return errors.New("with several inputs, plots and metrics go beside the outputs, so give -o DIR")
	case f.SkipExisting && f.Output.Output == "":
		return errors.New("--skip-existing needs -o")
	}
	return f.Output.check(toFolder)
}

// run works on the inputs and writes their outputs. It opens what it can before
// it calls connect, so that a mistake shows before a server or a worker is started.
func (f *workFlags) run(p *program, queues *queueFlags, keep time.Duration, connect connectFunc) error {
	if p.transport == "" {
		p.transport = f.Transport
	}
	maxBytes := int(queues.MaxJobBytes)
	job, err := f.Job.load(p, maxBytes)
	if err != nil {
		return err
	}
	job.Keep = keep
	connect = asOneBatch(p, cmp.Or(job.Op, schema.FFT), connect)
	switch {
	case f.writesToFolder():
		return f.runToFolder(p, job, connect)
	case f.shouldSkip(f.Output.Output):
		p.note(f.Files[0], "its output is there already")
		return nil
	}
	if err := f.checkInputsSurvive(); err != nil {
		return err
	}
	switch {
	case f.Job.Every != 0:
		return f.runEvery(p, job, maxBytes, connect)
	case f.hasLiveRows(job):
		return f.runLiveRows(p, job, maxBytes, connect)
	}
	return f.runOneFile(p, job, connect)
}

// label names the inputs for `fftq batches`.
func (f *workFlags) label() string {
	input := displayName(filepath.Base(f.Files[0]))
	if more := len(f.Files) - 1; more > 0 {
		input += fmt.Sprintf(" and %d more", more)
	}
	return input
}

// checkInputsSurvive refuses an output that would take the place of a WAV, a SigMF recording or a table that the
// command reads, since that may be a measurement's only copy. An array may be transformed in place: scripts rely on that.
func (f *workFlags) checkInputsSurvive() error {
	inputs := slices.Clone(f.Files)
	for _, name := range f.Job.params.files() {
		inputs = append(inputs, name)
	}
	for _, output := range []string{f.Output.Output, f.Output.Metrics} {
		if !slices.Contains([]string{".wav", ".sigmf-meta", ".csv"}, strings.ToLower(filepath.Ext(output))) {
			continue
		}
		for _, input := range inputs {
			if isSameFile(recordingKey(input), output) {
				return fmt.Errorf("%s would be replaced by its own output; give that another name", input)
			}
		}
	}
	return nil
}

func (f *workFlags) runOneFile(p *program, job *schema.Job, connect connectFunc) error {
	b, err := f.openBatch(p, f.Files[0], job, &f.Output)
	if err != nil {
		return err
	}
	defer b.close()
	return connect(func(ctx context.Context, client *producer.Producer) error {
		bar := p.stderr.newBar()
		bar.start(b.writer.totalBytes())
		err := b.send(ctx, client, bar.advance)
		bar.end()
		if err != nil {
			return err
		}
		notePeakLimit(p, b.writer.summary.Table)
		return p.printSummary(b.writer.summary, f.Output.JSON)
	})
}

// shouldSkip reports whether --skip-existing applies to an output. An output
// gets its name only when it is complete, so one that exists need not be checked.
func (f *workFlags) shouldSkip(output string) bool {
	_, err := os.Stat(output)
	return f.SkipExisting && err == nil
}
