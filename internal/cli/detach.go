package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// detach stores the batch on the server, and prints its id.
func (c *submitCommand) detach(p *program, connect connectFunc) error {
	template, err := c.Work.Job.load(p, int(c.Queue.MaxJobBytes))
	if err != nil {
		return err
	}
	template.Keep = time.Duration(c.Keep)
	if c.Work.writesToFolder() {
		return c.detachFolder(p, template, connect)
	}
	b, err := c.openForDetach(p, c.Work.Files[0], template, 1)
	if err != nil {
		return err
	}
	defer b.close()
	job := b.description.Job
	job.Meta = labelsOf(b.description).encode()

	return connect(func(ctx context.Context, client *producer.Producer) error {
		id, err := client.Detach(ctx, job, b.samples.Reader)
		if err != nil {
			return fileError(b.name, err)
		}
		if err := b.checkUnchanged(); err != nil {
			_ = client.Remove(ctx, id) // if it cannot be removed, it expires
			return fileError(b.name, err)
		}
		return printID(ctx, p, client, id)
	})
}

// openForDetach opens one file of a batch. files is how many the batch has.
func (c *submitCommand) openForDetach(p *program, name string, template *schema.Job, files int) (*batch, error) {
	b, err := c.Work.openBatch(p, name, template, &c.Work.Output)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(b.reference.loadForDetach(), c.fitLaterPlot(b.description, files)); err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

// printID removes the batch if its id cannot be printed, since then nobody expects it.
func printID(ctx context.Context, p *program, client *producer.Producer, id string) error {
	_, err := fmt.Fprintln(p.stdout, id)
	if err != nil {
		_ = client.Remove(ctx, id) // if it cannot be removed, it expires
	}
	return err
}

// detachFolder stores several inputs under one id. As when it is attached, a file that cannot be read does not stop the others.
func (c *submitCommand) detachFolder(p *program, template *schema.Job, connect connectFunc) error {
	inputs, leftOut, err := c.Work.listInputs("")
	if err != nil {
		return err
	}
	for _, l := range leftOut {
		p.note(l.Path, "left out: "+l.Why)
	}
	d := &folderDetacher{command: c, program: p, template: template, inputs: inputs, stems: outputStems(inputs)}
	if !seeksPeaks(template) {
		if err := d.checkStems(); err != nil {
			return err
		}
	}
	return connect(func(ctx context.Context, client *producer.Producer) error {
		id, err := client.DetachAll(ctx, template.Op, len(inputs), d.open)
		if err != nil {
			return d.fail(err)
		}
		err = d.closeFile()
		if err == nil && d.unreadable == len(inputs) {
			err = errors.New("no file could be read, so nothing is stored")
		}
		if err != nil {
			_ = client.Remove(ctx, id) // if it cannot be removed, it expires
			return err
		}
		if err := printID(ctx, p, client, id); err != nil || d.unreadable == 0 {
			return err
		}
		return fmt.Errorf("%d of %d files could not be read; the others are stored as batch %s", d.unreadable, len(inputs), id)
	})
}

// folderDetacher opens a folder's files, one at a time.
type folderDetacher struct {
	command  *submitCommand
	program  *program
	template *schema.Job
	inputs   []namedInput
	stems    []string

	file       *batch // the one that is open, or nil
	unreadable int
}

// checkStems refuses two inputs whose outputs would have one name.
func (d *folderDetacher) checkStems() error {
	inputByStem := map[string]string{} // in lower case, since some file systems ignore case
	for i, stem := range d.stems {
		key := strings.ToLower(stem)
		if other, taken := inputByStem[key]; taken {
			return fmt.Errorf("%s and %s would have outputs of one name; give them in separate commands", other, d.inputs[i].name)
		}
		inputByStem[key] = d.inputs[i].name
	}
	return nil
}

func (d *folderDetacher) open(number int) (*schema.Job, io.Reader, error) {
	if err := d.closeFile(); err != nil {
		return nil, nil, err
	}
	name := d.inputs[number].name
	b, err := d.command.openForDetach(d.program, name, d.template, len(d.inputs))
	if cause := context.Cause(d.program.ctx); err != nil && cause != nil {
		return nil, nil, cause
	}
	if err != nil {
		fmt.Fprintf(d.program.stderr, "fftq: %s\n", report.Printable(err.Error()))
		d.unreadable++
		return d.standIn(name, err), strings.NewReader(""), nil
	}
	d.file = b
	l := labelsOf(b.description)
	l.File = name
	l.Stem = filepath.ToSlash(d.stems[number])
	l.Format = d.command.Work.OutputFormat
	job := b.description.Job
	job.Meta = l.encode()
	return job, b.samples.Reader, nil
}

// standIn returns an empty job that tells collect why a file is not there.
func (d *folderDetacher) standIn(name string, failure error) *schema.Job {
	const maxErrorBytes = 2 << 10
	why := failure.Error()
	l := labels{File: name, Error: strings.ToValidUTF8(why[:min(len(why), maxErrorBytes)], "")}
	return &schema.Job{Input: schema.Array{DType: schema.Float32, Shape: []int{0, 1}}, Keep: d.template.Keep, Meta: l.encode()}
}

// closeFile closes the file that has been stored. It fails if that has changed meanwhile.
func (d *folderDetacher) closeFile() error {
	if d.file == nil {
		return nil
	}
	if err := d.file.checkUnchanged(); err != nil {
		return d.fail(err)
	}
	d.file.close()
	d.file = nil
	return nil
}

// fail closes the open file, if there is one, and puts its name before the error.
func (d *folderDetacher) fail(err error) error {
	b := d.file
	if b == nil {
		return err
	}
	d.file = nil
	b.close()
	return fileError(b.name, err)
}
