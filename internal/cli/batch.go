package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/fftq/fftq/internal/input/recording"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// batch is one file on its way through a queue.
type batch struct {
	*axes.Batch
	name    string
	samples *recording.Recording
	sink    *sink

	reopen func() (*batch, error)
}

func openBatch(p *program, name string, job *schema.Job, in *inputFlags, out *outputFlags) (*batch, error) {
	s, err := newSink(out)
	if err != nil {
		return nil, err
	}
	slow := time.AfterFunc(3*time.Second, func() {
		if name == "-" {
			p.note(name, "reading it to its end first; --op psd --every TIME follows a live input")
		}
	})
	r, err := recording.Open(p.ctx, name, in.options())
	if slow.Stop(); err != nil {
		s.discard()
		err = cmp.Or(context.Cause(p.ctx), err)
		return nil, aboutFile(name, err)
	}
	b := &batch{name: name, samples: r, sink: s}
	if p.sharesItself {
		b.reopen = func() (*batch, error) { return openBatch(p, name, job, in, out) }
	}
	note := func(text string) { p.note(name, text) }
	for _, text := range r.Notes {
		note(text)
	}
	b.Batch, err = in.describe(axes.Batch{Job: job, Rate: r.Rate, Center: r.Center, Channels: r.Channels, Title: filepath.Base(name)}, r.Array, r.IQ, note)
	if err == nil {
		err = s.begin(b.Batch)
	}
	if err == nil {
		err = b.offerFiles()
	}
	if err != nil {
		b.close()
		return nil, aboutFile(name, err)
	}
	return b, nil
}

// offerFiles says where the samples are, and where the output goes, in case those lie in shares.
func (b *batch) offerFiles() error {
	if e := b.samples.Extent; e != nil {
		b.Job.Input.File = &schema.File{Path: e.Path, Offset: int(e.Offset)}
	}
	path, offset, err := b.sink.files.Lend(int64(b.sink.sizes.Arrays * b.sink.sizes.OutBytes))
	if path != "" {
		b.Job.Output = &schema.File{Path: path, Offset: int(offset)}
	}
	return err
}

func shown(name string) string {
	if name == "-" {
		return "standard input"
	}
	return name
}

func aboutFile(name string, err error) error { return fmt.Errorf("%s: %w", shown(name), err) }

func (p *program) note(name, text string) {
	fmt.Fprintln(p.stderr, report.Plain(fmt.Sprintf("fftq: note: %s: %s", shown(name), text)))
}

func (b *batch) close() {
	b.sink.discard()
	_ = b.samples.Close() // it was only read
}

// send does the batch and puts its files in place. It tells advance the bytes that are done.
func (b *batch) send(ctx context.Context, client *producer.Producer, advance func(bytes int)) error {
	b.sink.start = time.Now()
	if err := client.Stream(ctx, b.Job, b.samples, func(part producer.Part) error {
		advance(part.InputBytes)
		return b.sink.add(part)
	}); b.hasChanged(err) {
		return b.sendAsItIs(ctx, client, advance)
	} else if err != nil {
		return aboutFile(b.name, err)
	}
	return b.sink.commit(0)
}

// hasChanged reports whether err may be about a file that the user never asked to share.
func (b *batch) hasChanged(err error) bool {
	refusal, ok := errors.AsType[*schema.Error](err)
	return ok && refusal.Code == schema.NotFound && b.reopen != nil && b.Job.Input.File != nil
}

// sendAsItIs starts again, and reads the file here. It may be a recording that is still being made.
func (b *batch) sendAsItIs(ctx context.Context, client *producer.Producer, advance func(bytes int)) error {
	again, err := b.reopen()
	if err != nil {
		return err
	}
	b.close()
	*b = *again
	b.Job.Input.File = nil
	return b.send(ctx, client, advance)
}
