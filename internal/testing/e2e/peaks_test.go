package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/output/report"
)

// checkOutputsAgainstSciPy runs one part of testdata/outputs.py.
func checkOutputsAgainstSciPy(t *testing.T, part string) {
	script, err := filepath.Abs("testdata/outputs.py")
	must(t, err)
	m := newMachine(t)
	must(t, os.Symlink(self(t), filepath.Join(m.bin, "fftq")))
	m.serve()
	m.worker()
	m.python("scipy", script, part).wait(0)
}

func TestTablesOfPeaksAgainstSciPy(t *testing.T) {
	t.Parallel()
	checkOutputsAgainstSciPy(t, "peaks")
}

// spikes returns a signal that is zero but for one sample in each channel.
func spikes(samples int, at ...int) array {
	a := array{descr: "<f8", shape: []int{len(at), samples}, values: make([]complex128, len(at)*samples)}
	for channel, i := range at {
		a.values[channel*samples+i] = 2
	}
	return a
}

// findSpikes returns a command whose peaks are those of its input, which it convolves with one.npy.
func (m *machine) findSpikes(args ...string) []string {
	m.write("one.npy", array{descr: "<f8", shape: []int{1}, values: []complex128{1}}.npy())
	return append(strings.Fields("run --op convolve --kernel one.npy --threshold 1"), args...)
}

// placesIn returns a table's lines without their last column, whose last digits are rounding errors.
func placesIn(table []byte) string {
	var places []string
	for line := range strings.Lines(string(table)) {
		places = append(places, line[:strings.LastIndex(line, ",")])
	}
	return strings.Join(places, " ")
}

func TestFolderGivesOneTableInTheFilesOrder(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	must(t, os.Mkdir(m.path("=in"), 0o700))
	want := "file,channel,time,frequency"
	var files []string
	for i, samples := range []int{1 << 20, 30, 30, 30, 30, 30, 30, 30, 30, 30, 30} { // the first takes longest
		name := fmt.Sprintf("=in/%02d.npy", i)
		m.write(name, spikes(samples, i+1).npy())
		want += fmt.Sprintf(" '%s,1,%d,", name, i+1)
		files = append(files, name)
	}
	m.run(0, m.findSpikes("=in", "-o", "=in/peaks.csv")...)
	if got := placesIn(m.read("=in/peaks.csv")); got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	// The table is now among the inputs, and so is a bad file.
	m.write("=in/05x.npy", []byte("broken"))
	p := m.run(1, m.findSpikes("=in", "-o", "=in/peaks.csv", "--json")...).says("an earlier table", "11 files done.* 1 failed")
	var inJSON []string
	for line := range strings.Lines(p.stdout.String()) {
		var s report.Summary
		must(t, json.Unmarshal([]byte(line), &s))
		if s.Table != nil {
			inJSON = append(inJSON, s.Rows[0].File)
		}
	}
	if got := placesIn(m.read("=in/peaks.csv")); got != want || !slices.Equal(inJSON, files) {
		t.Errorf("got %q, and in JSON %q", got, inJSON)
	}

	m.run(0, m.findSpikes(files[1], files[2], "-o", "out/", "--plot", "p.svg")...)
	if got := placesIn(m.read("out/peaks.csv")); !strings.HasSuffix(got, "02.npy,1,3,") || !strings.Contains(string(m.read("out/02.p.svg")), "1 peak marked") {
		t.Errorf("got %q, or a plot with no mark", got)
	}
	p = m.run(0, m.findSpikes(files[2], files[1])...)
	p.await(p.stdout, `file +channel +time +frequency +value\n=in/02.npy +1 +3 +- +2\n=in/01.npy +1 +2 +- +2\n`)
}

func TestPeaksOfAFlaggedArrayAreLeftOut(t *testing.T) {
	t.Parallel()
	m, in := newMachine(t), spikes(20000, 5, 6)
	in.values[19000] = complex(math.NaN(), 0) // far from the first channel's spike
	m.write("in.npy", in.npy())
	for _, more := range [][]string{nil, {"--plot", "p.png"}} {
		p := m.run(3, append(m.findSpikes("in.npy", "-o", "peaks.csv"), more...)...)
		if got := placesIn(m.read("peaks.csv")); got != "file,channel,time,frequency in.npy,2,6," {
			t.Errorf("got %q from %s", got, p)
		}
	}
}

func TestLimitOfATableIsSaid(t *testing.T) {
	t.Parallel()
	const peaks = 1_000_003
	m, data := newMachine(t), make([]byte, 2*peaks+1)
	for i := 1; i < len(data); i += 2 {
		data[i] = 100
	}
	m.write("in.s8", data)
	p := m.run(0, m.findSpikes("in.s8", "--gain", "2", "-o", "peaks.csv")...).says("limit of 1000000 rows, and leaves out the 3 that follow")
	p.await(p.stdout, `1,000,000 peaks \(3 more are over the limit\)`)
	if lines := strings.Count(string(m.read("peaks.csv")), "\n"); lines != 1_000_001 {
		t.Errorf("the table has %d lines", lines)
	}
}

func TestMistakesAboutTablesAndPlots(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write("a.npy", spikes(8, 3).npy())
	m.write("b.csv", []byte("volts\n0\n2\n0\n"))
	m.run(1, m.findSpikes("a.npy", "-o", "x.npy")...).says("must end in .csv")
	m.run(1, m.findSpikes("a.npy", "b.csv", "-o", "x.npz")...).says("must end in .csv")
	m.run(1, m.findSpikes("a.npy", "b.csv", "-o", "b.csv")...).says("b.csv is an input")
	m.run(1, m.findSpikes("a.npy", "b.csv", "-o", "x.csv", "--skip-existing")...).says("make one table")
	m.run(1, m.findSpikes("a.npy", "--plot", "x.png", "--log-frequency")...).says("needs one axis of frequencies")
	m.run(2, "run", "a.npy", "--log-frequency").says("needs --plot")
	if got := m.files(); got != "a.npy b.csv one.npy" {
		t.Errorf("the folder holds %s", got)
	}
}
