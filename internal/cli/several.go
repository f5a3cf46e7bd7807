package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/fftq/fftq/internal/input/recording"
	"github.com/fftq/fftq/internal/output/export"
	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// filesAtOnce keeps workers busy between small files.
const filesAtOnce = 8

// entry is one of several inputs.
type entry struct {
	name  string
	bytes int
	out   outputFlags
}

func (f *workFlags) doSeveral(p *program, job *schema.Job, connect func(producing) error) error {
	entries, skipped, err := f.entries()
	if err != nil {
		return err
	}
	t := &tally{program: p, asJSON: f.Output.JSON, skipped: skipped}
	if len(entries) == 0 {
		return t.end()
	}
	return connect(func(ctx context.Context, client *producer.Producer) error {
		total := 0
		for _, e := range entries {
			total += e.bytes
		}
		advance, endBar := p.stderr.bar(total)
		var files errgroup.Group
		files.SetLimit(filesAtOnce)
		for i := 0; i < len(entries) && ctx.Err() == nil; i++ {
			files.Go(func() error {
				summary, err := f.doEntry(ctx, p, client, job, entries[i], advance)
				if ctx.Err() != nil && err != nil {
					return nil
				}
				return t.add(entries[i].name, summary, err)
			})
		}
		err := files.Wait()
		endBar()
		if left := len(entries) - t.done - t.failed; left > 0 {
			return fmt.Errorf("%w: %d of %d files are not done; --skip-existing resumes", context.Cause(ctx), left, len(entries))
		} else if err != nil {
			return err
		}
		return t.end()
	})
}

func (f *workFlags) doEntry(ctx context.Context, p *program, client *producer.Producer, job *schema.Job, e entry, advance func(int)) (*report.Summary, error) {
	counted := 0
	defer func() { advance(e.bytes - counted) }()
	b, err := openBatch(p, e.name, job, &f.Input, &e.out)
	if err != nil {
		return nil, err
	}
	defer b.close()
	err = b.send(ctx, client, func(bytes int) {
		bytes = min(bytes, e.bytes-counted)
		counted += bytes
		advance(bytes)
	})
	return b.sink.summary, err
}

// entries lists the inputs that are still to do, and gives each outputs of its own.
func (f *workFlags) entries() (entries []entry, skipped int, err error) {
	names, err := f.names()
	dir := f.Output.Output
	if err == nil && dir != "" {
		if export.CheckOutput(dir) == nil && !isFolder(dir) {
			return nil, 0, fmt.Errorf("-o %s: several inputs need a folder", dir)
		}
		err = os.MkdirAll(dir, 0o777)
	}
	if err != nil {
		return nil, 0, err
	}
	// Names are compared in one case, as some file systems do.
	stems, taken := map[string]int{}, map[string]string{}
	for _, name := range names {
		stems[strings.ToLower(recording.Stem(name))]++
	}
	for _, name := range names {
		e, stem := entry{name: name}, recording.Stem(name)
		if stems[strings.ToLower(stem)] > 1 {
			stem = strings.ReplaceAll(filepath.Base(name), ":", "_")
		}
		info, statErr := os.Stat(name) // opening it will say what is wrong
		if statErr == nil {
			e.bytes = int(info.Size())
		}
		beside := func(suffix string) string {
			if dir == "" || suffix == "" {
				return ""
			}
			return filepath.Join(dir, stem+"."+filepath.Base(suffix))
		}
		e.out = outputFlags{Output: beside(f.OutputFormat), Plot: beside(f.Output.Plot), Metrics: beside(f.Output.Metrics)}
		if other, clash := taken[strings.ToLower(stem)]; clash && dir != "" {
			return nil, 0, fmt.Errorf("%s and %s would both be written to %s; give them in separate commands", other, name, e.out.Output)
		}
		if old, err := os.Stat(e.out.Output); err == nil && statErr == nil && os.SameFile(old, info) {
			return nil, 0, fmt.Errorf("%s would be replaced by its own output; give another -o DIR", name)
		}
		if taken[strings.ToLower(stem)] = name; f.done(e.out.Output) {
			skipped++
		} else {
			entries = append(entries, e)
		}
	}
	return entries, skipped, nil
}

// names replaces each folder by its files, and a file that is named twice by one.
func (f *workFlags) names() (names []string, err error) {
	seen := map[string]bool{}
	out, _ := os.Stat(f.Output.Output) // it need not exist yet
	for _, name := range f.Files {
		found := []string{name}
		if info, err := os.Stat(name); err == nil && info.IsDir() {
			if out != nil && os.SameFile(out, info) {
				return nil, fmt.Errorf("%s holds the inputs, and its outputs would be taken for more; give another -o DIR", name)
			}
			if found, err = recording.List(name); err != nil {
				return nil, err
			} else if len(found) == 0 {
				return nil, fmt.Errorf("%s holds no file of a format that fftq knows; name the files, with --format", name)
			}
		}
		for _, name := range found {
			key := strings.TrimSuffix(strings.TrimSuffix(filepath.Clean(name), "-meta"), "-data") // a SigMF pair
			if !strings.HasSuffix(key, ".sigmf") {
				key = filepath.Clean(name)
			}
			if !seen[key] {
				seen[key], names = true, append(names, name)
			}
		}
	}
	return names, nil
}

// tally reports files as they end.
type tally struct {
	*program
	asJSON bool

	mu                             sync.Mutex
	done, flagged, failed, skipped int
}

func (t *tally) add(name string, s *report.Summary, failure error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if failure != nil {
		t.failed++
		fmt.Fprintf(t.stderr, "fftq: %s\n", report.Plain(failure.Error()))
		if t.asJSON {
			return report.PrintFailure(t.stdout, name, failure)
		}
		return nil
	}
	t.done, t.flagged, s.Input.File = t.done+1, t.flagged+min(s.Flagged, 1), name
	if t.asJSON {
		return s.PrintJSON(t.stdout)
	}
	return s.PrintLine(t.stderr.above(t.stdout))
}

func (t *tally) end() error {
	line := fmt.Sprintf("%d files done, %d of them with flagged arrays; %d skipped; %d failed", t.done, t.flagged, t.skipped, t.failed)
	if t.failed > 0 {
		return errors.New(line)
	}
	var err error
	if !t.asJSON {
		_, err = fmt.Fprintln(t.stdout, line)
	}
	if err == nil && t.flagged > 0 {
		return errFlagged
	}
	return err
}
