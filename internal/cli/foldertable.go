package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/fftq/fftq/internal/output/atomicfile"
	"github.com/fftq/fftq/internal/output/export"
	"github.com/fftq/fftq/internal/output/peaktable"
	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/schema"
)

// This file gathers the peaks of several inputs into one table.

func seeksPeaks(job *schema.Job) bool { return job.Params.Peaks != 0 || job.Params.Threshold != nil }

// tablePath returns where the table goes: to -o, or into it if that is a folder. It is "" without -o.
func (f *workFlags) tablePath() (string, error) {
	path := f.Output.Output
	switch {
	case f.SkipExisting:
		return "", errors.New("the peaks of all the inputs make one table, so --skip-existing can leave out none of them")
	case path == "":
		return "", nil
	case isFolder(path) || strings.HasSuffix(path, "/") || filepath.Ext(path) == "":
		return filepath.Join(path, "peaks.csv"), nil
	}
	return path, export.CheckPeaks(path)
}

// isPeakTable reports whether a file begins as the table of an earlier command does.
func isPeakTable(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	line, _, _ := bufio.NewReader(file).ReadLine() // a file that cannot be read gives no line
	return strings.HasPrefix(string(line), strings.Join(new(peaktable.Table).Headings(), ","))
}

// folderTable is the table while it grows. The methods of a nil one do nothing.
type folderTable struct {
	peaks peaktable.Table
	path  string
	file  *atomicfile.File // nil without -o
}

// newFolderTable returns nil if the job seeks no peaks.
func newFolderTable(p *program, job *schema.Job, path string, hasUnit bool) (*folderTable, error) {
	if !seeksPeaks(job) {
		return nil, nil
	}
	t := &folderTable{peaks: peaktable.Table{HasUnit: hasUnit}, path: path}
	if path == "" {
		return t, nil
	}
	var err error
	t.file, err = p.files.Create(path)
	return t, err
}

// add takes the next file's peaks. It removes from the summary those that are over the limit.
func (t *folderTable) add(summary *report.Summary) {
	if t != nil {
		t.peaks.Append(summary.Table)
	}
}

// commit puts the table in place. Unless the files' lines of JSON had the peaks, it prints them or their number.
func (t *folderTable) commit(p *program, asJSON bool) error {
	if t == nil {
		return nil
	}
	notePeakLimit(p, &t.peaks)
	if t.file != nil {
		if err := export.WritePeaks(t.file, &t.peaks); err != nil {
			return err
		}
		if err := t.file.Commit(); err != nil {
			return err
		}
	}
	if asJSON {
		return nil
	}
	return t.print(p.stdout)
}

func (t *folderTable) print(w io.Writer) error {
	if t.file == nil {
		return report.PrintPeaks(w, &t.peaks)
	}
	_, err := fmt.Fprintln(w, report.Printable(t.path+": "+report.CountPeaks(&t.peaks)))
	return err
}

func (t *folderTable) discard() {
	if t != nil && t.file != nil {
		t.file.Discard()
	}
}

// notePeakLimit says if a table has reached its limit.
func notePeakLimit(p *program, table *peaktable.Table) {
	if table == nil || table.OverLimit == 0 {
		return
	}
	last := table.Rows[len(table.Rows)-1]
	p.note(last.File, fmt.Sprintf("the table of peaks has reached its limit of %d rows, and leaves out the %d that follow; "+
		"give a higher --threshold, a longer --distance or fewer --peaks", peaktable.MaxRows, table.OverLimit))
}
