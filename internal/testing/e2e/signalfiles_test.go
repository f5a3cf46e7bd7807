package e2e

import (
	"strings"
	"testing"
)

func TestSignalFilesAgainstSciPy(t *testing.T) {
	t.Parallel()
	checkOutputsAgainstSciPy(t, "signals")
}

func TestAxesOfArchivesAgainstSciPy(t *testing.T) {
	t.Parallel()
	checkOutputsAgainstSciPy(t, "axes")
}

func TestTuningRunsOnThroughArrays(t *testing.T) {
	t.Parallel()
	checkOutputsAgainstSciPy(t, "tuning")
}

func TestOutputDoesNotReplaceItsRecording(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write("in.cu8", tone(100, 0.1))
	for _, name := range []string{"x.wav", "x.sigmf-meta", "x.csv"} {
		m.run(0, strings.Fields("run in.cu8 --fs 1k --op resample --down 2 -o "+name)...)
	}
	for _, args := range []string{
		"x.wav --op resample --down 2 -o ./x.wav",
		"x.sigmf-data --op resample --down 2 -o x.sigmf-meta",
		"x.csv --op psd --peaks 1 -o x.csv",
		"x.csv --op psd -o x.csv",
		"x.csv --op psd --metrics x.csv",
		"in.cu8 --fs 500 --op convolve --kernel x.wav -o x.wav",
	} {
		m.run(1, strings.Fields("run "+args)...).says("would be replaced by its own output")
	}
}
