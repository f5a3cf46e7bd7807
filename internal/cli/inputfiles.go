package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fftq/fftq/internal/input/recording"
	"github.com/fftq/fftq/internal/output/export"
)

// inputFile is one input of a command that writes to a folder.
type inputFile struct {
	name    string
	bytes   int // its size on disk; 0 if that is not known
	outputs outputFlags
}

// filePlan is the work of a command that writes to a folder.
type filePlan struct {
	files   []inputFile
	skipped int // the inputs that --skip-existing leaves out
	leftOut []recording.LeftOut
	table   string // the path of the one table of peaks, or ""
}

// namedInput is an input, and the subfolder of the output folder that its outputs go to.
type namedInput struct{ name, subfolder string }

// planFiles lists the inputs that are still to do, and names the outputs of each. It creates the outputs' folders.
func (f *workFlags) planFiles(withTable bool) (*filePlan, error) {
	plan := &filePlan{}
	dir := f.Output.Output // of each input's own outputs
	suffix := f.OutputFormat
	if withTable {
		var err error
		if plan.table, err = f.tablePath(); err != nil {
			return nil, err
		}
		suffix = ""
		dir = f.folderBeside(plan.table)
	}
	inputs, leftOut, err := f.listInputs(dir)
	if err != nil {
		return nil, err
	}
	plan.leftOut = leftOut
	if inputs, err = plan.withoutTable(inputs); err != nil {
		return nil, err
	}

	stems := outputStems(inputs)
	inputByStem := map[string]string{} // in lower case, since some file systems ignore case
	for i, input := range inputs {
		name := input.name
		file := inputFile{name: name, outputs: f.outputsFor(dir, stems[i], suffix)}
		if info, err := os.Stat(name); err == nil { // otherwise, opening it will report the error
			file.bytes = int(info.Size())
		}

		key := strings.ToLower(stems[i])
		if other, taken := inputByStem[key]; taken && dir != "" {
			return nil, fmt.Errorf("%s and %s would both be written to %s; give them in separate commands", other, name, cmp.Or(file.outputs.Output, dir))
		}
		inputByStem[key] = name
		if isSameFile(recordingKey(name), file.outputs.Output) {
			return nil, fmt.Errorf("%s would be replaced by its own output; give another -o DIR", name)
		}

		if f.shouldSkip(file.outputs.Output) {
			plan.skipped++
		} else {
			plan.files = append(plan.files, file)
		}
	}
	if plan.table != "" && plan.table != f.Output.Output { // -o names the table's folder
		if err := os.MkdirAll(f.Output.Output, 0o777); err != nil {
			return nil, err
		}
	}
	return plan, createOutputFolders(dir, inputs)
}

// folderBeside returns the folder of a table of peaks, if plots or metrics go beside it, and otherwise "".
func (f *workFlags) folderBeside(table string) string {
	if f.Output.Plot == "" && f.Output.Metrics == "" {
		return ""
	}
	return filepath.Dir(table)
}

// withoutTable leaves out the table that an earlier command has written among the inputs.
func (plan *filePlan) withoutTable(inputs []namedInput) ([]namedInput, error) {
	i := slices.IndexFunc(inputs, func(input namedInput) bool { return isSameFile(input.name, plan.table) })
	if i < 0 {
		return inputs, nil
	}
	name := inputs[i].name
	if !isPeakTable(name) {
		return nil, fmt.Errorf("%s is an input, and would be replaced by the table of peaks; give another -o FILE.csv", name)
	}
	plan.leftOut = append(plan.leftOut, recording.LeftOut{Path: name, Why: "it is an earlier table of peaks"})
	return slices.Delete(inputs, i, i+1), nil
}

func createOutputFolders(dir string, inputs []namedInput) error {
	if dir == "" {
		return nil
	}
	looksLikeFile := export.CheckOutput(dir) == nil // as out.npy does
	if looksLikeFile && !isFolder(dir) {
		return fmt.Errorf("-o %s: several inputs need a folder", dir)
	}
	for _, input := range inputs {
		if err := os.MkdirAll(filepath.Join(dir, input.subfolder), 0o777); err != nil {
			return err
		}
	}
	return nil
}

// outputStems returns, for each input, how its outputs' paths begin within the output folder. That
// is the input's name without its extension, unless two inputs share it, as a.wav and A.csv do.
func outputStems(inputs []namedInput) []string {
	stems := make([]string, len(inputs))
	uses := map[string]int{}
	for i, input := range inputs {
		stems[i] = filepath.Join(input.subfolder, recording.Stem(input.name))
		uses[strings.ToLower(stems[i])]++
	}
	for i, input := range inputs {
		if uses[strings.ToLower(stems[i])] > 1 {
			stems[i] = filepath.Join(input.subfolder, strings.ReplaceAll(filepath.Base(input.name), ":", "_"))
		}
	}
	return stems
}

// outputsFor names one input's outputs in the folder. --plot and --metrics give the ends of their names.
func (f *workFlags) outputsFor(dir, stem, outputSuffix string) outputFlags {
	path := func(suffix string) string {
		if dir == "" || suffix == "" {
			return ""
		}
		return filepath.Join(dir, stem+"."+filepath.Base(suffix))
	}
	return outputFlags{Output: path(outputSuffix), Plot: path(f.Output.Plot), LogFrequency: f.Output.LogFrequency, Metrics: path(f.Output.Metrics)}
}

// listInputs lists each input once, with a folder replaced by its files. It also returns what else the folders hold.
func (f *workFlags) listInputs(outputFolder string) (inputs []namedInput, leftOut []recording.LeftOut, err error) {
	seen := map[string]bool{}
	for _, argument := range f.Files {
		found, others, err := f.expandFolder(argument, outputFolder)
		if err != nil {
			return nil, nil, err
		}
		leftOut = append(leftOut, others...)
		for _, input := range found {
			key := recordingKey(input.name)
			if !seen[key] {
				seen[key] = true
				inputs = append(inputs, input)
			}
		}
	}
	for _, argument := range f.Files {
		seen[recordingKey(argument)] = true
	}
	// What one argument leaves out, another may name.
	leftOut = slices.DeleteFunc(leftOut, func(l recording.LeftOut) bool { return seen[recordingKey(l.Path)] })
	return inputs, leftOut, nil
}

// expandFolder returns the recordings in a folder. Any other name is returned as it is.
func (f *workFlags) expandFolder(name, outputFolder string) ([]namedInput, []recording.LeftOut, error) {
	if !isFolder(name) {
		return []namedInput{{name: name}}, nil, nil
	}
	if isSameFile(name, outputFolder) {
		return nil, nil, fmt.Errorf("%s holds the inputs, and its outputs would be taken for more; give another -o DIR", name)
	}
	listing, err := recording.List(name, recording.ListOptions{Recursive: f.Recursive, OutputFolder: outputFolder, Format: f.Input.Format})
	if err != nil {
		return nil, nil, fileError(name, err)
	}
	if len(listing.Recordings) == 0 {
		return nil, nil, nothingToRead(name, listing.LeftOut)
	}
	inputs := make([]namedInput, len(listing.Recordings))
	for i, path := range listing.Recordings {
		subfolder, _ := filepath.Rel(name, filepath.Dir(path)) // the path starts with name
		inputs[i] = namedInput{path, subfolder}
	}
	return inputs, listing.LeftOut, nil
}

// nothingToRead is the error for a folder with no recording. It gives one example for each cause.
func nothingToRead(folder string, leftOut []recording.LeftOut) error {
	text := folder + " holds no file of a format that fftq knows"
	said := map[string]bool{}
	for _, l := range leftOut {
		if !said[l.Why] {
			said[l.Why] = true
			text += fmt.Sprintf(" (%s: %s)", l.Path, l.Why)
		}
	}
	return errors.New(text)
}

// recordingKey is equal for two names of one recording, such as x.sigmf-meta and ./x.sigmf-data.
func recordingKey(name string) string {
	name = filepath.Clean(name)
	pair := strings.TrimSuffix(strings.TrimSuffix(name, "-meta"), "-data")
	if strings.HasSuffix(pair, ".sigmf") && pair != name { // x.sigmf itself is an archive
		return pair + "-meta"
	}
	return name
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// isSameFile reports whether two paths lead to one existing file or folder.
func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
