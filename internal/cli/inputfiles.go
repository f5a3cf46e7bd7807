package cli

import (
	"fmt"
	"os"
	"path/filepath"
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

// planFiles lists the inputs that are still to do, and names the outputs of each.
// It creates the output folder. skipped counts the inputs that --skip-existing leaves out.
func (f *workFlags) planFiles() (files []inputFile, skipped int, err error) {
	names, err := f.inputNames()
	if err != nil {
		return nil, 0, err
	}
	dir := f.Output.Output
	if dir != "" {
		if err := createOutputFolder(dir); err != nil {
			return nil, 0, err
		}
	}

	stems := outputStems(names)
	inputByStem := map[string]string{} // in lower case, since some file systems ignore case
	for i, name := range names {
		file := inputFile{name: name, outputs: f.outputsFor(stems[i])}
		if info, err := os.Stat(name); err == nil { // otherwise, opening it will report the error
			file.bytes = int(info.Size())
		}

		key := strings.ToLower(stems[i])
		if other, taken := inputByStem[key]; taken && dir != "" {
			return nil, 0, fmt.Errorf("%s and %s would both be written to %s; give them in separate commands", other, name, file.outputs.Output)
		}
		inputByStem[key] = name
		if isSameFile(name, file.outputs.Output) {
			return nil, 0, fmt.Errorf("%s would be replaced by its own output; give another -o DIR", name)
		}

		if f.shouldSkip(file.outputs.Output) {
			skipped++
		} else {
			files = append(files, file)
		}
	}
	return files, skipped, nil
}

func createOutputFolder(dir string) error {
	looksLikeFile := export.CheckOutput(dir) == nil // as out.npy does
	if looksLikeFile && !isFolder(dir) {
		return fmt.Errorf("-o %s: several inputs need a folder", dir)
	}
	return os.MkdirAll(dir, 0o777)
}

// outputStems returns, for each input, how its outputs' names begin. That is the input's
// name without its extension, unless two inputs share it, as a.wav and A.csv do.
func outputStems(names []string) []string {
	uses := map[string]int{}
	for _, name := range names {
		uses[strings.ToLower(recording.Stem(name))]++
	}
	stems := make([]string, len(names))
	for i, name := range names {
		stems[i] = recording.Stem(name)
		if uses[strings.ToLower(stems[i])] > 1 {
			stems[i] = strings.ReplaceAll(filepath.Base(name), ":", "_")
		}
	}
	return stems
}

// outputsFor names one input's outputs in the folder. --plot and --metrics give the ends of their names.
func (f *workFlags) outputsFor(stem string) outputFlags {
	dir := f.Output.Output
	path := func(suffix string) string {
		if dir == "" || suffix == "" {
			return ""
		}
		return filepath.Join(dir, stem+"."+filepath.Base(suffix))
	}
	return outputFlags{Output: path(f.OutputFormat), Plot: path(f.Output.Plot), Metrics: path(f.Output.Metrics)}
}

// inputNames lists each input once, with a folder replaced by its files.
func (f *workFlags) inputNames() ([]string, error) {
	var names []string
	seen := map[string]bool{}
	for _, argument := range f.Files {
		expanded, err := f.expandFolder(argument)
		if err != nil {
			return nil, err
		}
		for _, name := range expanded {
			key := recordingKey(name)
			if !seen[key] {
				seen[key] = true
				names = append(names, name)
			}
		}
	}
	return names, nil
}

// expandFolder returns the recordings in a folder. Any other name is returned as it is.
func (f *workFlags) expandFolder(name string) ([]string, error) {
	if !isFolder(name) {
		return []string{name}, nil
	}
	if isSameFile(name, f.Output.Output) {
		return nil, fmt.Errorf("%s holds the inputs, and its outputs would be taken for more; give another -o DIR", name)
	}
	names, err := recording.List(name)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s holds no file of a format that fftq knows; name the files, with --format", name)
	}
	return names, nil
}

// recordingKey is equal for two names of one recording, such as x.sigmf-meta and ./x.sigmf-data.
func recordingKey(name string) string {
	name = filepath.Clean(name)
	pair := strings.TrimSuffix(strings.TrimSuffix(name, "-meta"), "-data")
	if strings.HasSuffix(pair, ".sigmf") {
		return pair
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
