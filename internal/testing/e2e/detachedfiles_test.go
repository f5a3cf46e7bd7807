package e2e

import (
	"bytes"
	"os"
	"regexp"
	"strings"
	"testing"
)

// detachWith stores a batch, and returns its id.
func (m *machine) detachWith(flags string) string {
	m.t.Helper()
	return strings.TrimSpace(m.run(0, strings.Fields("submit --detach "+flags)...).stdout.String())
}

func TestCollectWritesTheFilesOfSubmit(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	m.worker()
	must(t, os.Mkdir(m.path("in"), 0o700))
	m.write("in/a.npy", noise("<f4", 2, 5000).npy())
	m.write("in/b.npy", noise("<f4", 2, 6000).npy())
	m.write("long.npy", noise("<f8", 2, 150_000).npy()) // each channel is two pieces
	m.write("short-window.npy", noise("<f4", 100).npy())
	m.write("long-window.npy", noise("<f8", 4096).npy())

	for _, c := range []struct{ work, outputs, files string }{
		{"in --op psd --scaling amplitude --unit g --peaks 5", "-o out/peaks.csv --plot p.svg", "out/peaks.csv out/b.p.svg"},
		{"in/a.npy --op rfft --threshold 80 --distance 3", "-o p.csv", "p.csv"},
		{"long.npy --op psd --db --peaks 2", "--plot p.svg", "p.svg"},
		{"in/a.npy --op transfer", "-o h.npz --plot h.svg", "h.npz h.svg"},
		{"long.npy --op transfer", "-o h.npy --plot h.svg", "h.npy h.svg"},
		{"in/a.npy --op stft --window short-window.npy", "-o s.npz", "s.npz"},
		{"in --op stft --window long-window.npy --output-format npz", "-o out/", "out/a.npz out/b.npz"},
		{"long.npy --op psd --window long-window.npy --average median --scaling spectrum --bands octave,1", "-o s.csv", "s.csv"},
	} {
		m.run(0, strings.Fields("submit --fs 8k "+c.work+" "+c.outputs)...)
		want := map[string][]byte{}
		for name := range strings.FieldsSeq(c.files) {
			want[name] = m.read(name)
			must(t, os.Remove(m.path(name)))
		}
		m.run(0, strings.Fields("collect "+m.detachWith("--fs 8k "+c.work)+" "+c.outputs)...)
		for name, data := range want {
			if !bytes.Equal(m.read(name), data) {
				t.Errorf("%s: collect writes another %s than submit", c.work, name)
			}
		}
	}
}

func TestPeaksAmongManyValuesAreDrawnAlone(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	m.worker()
	m.write("in.npy", spikes(300_000, 5, 200_000).npy())
	m.write("one.npy", array{descr: "<f8", shape: []int{1}, values: []complex128{1}}.npy())
	const convolve = "in.npy --op convolve --kernel one.npy --threshold 1"
	for _, c := range []struct{ flags, heading string }{
		{convolve, "2 peaks marked.{1,5}other values not kept"},
		{convolve + " --keep-values", "2 peaks marked.{1,5}peak per pixel"},
		{"in.npy --op spectrogram --noverlap 200 --threshold 1e9", "0 peaks marked.{1,5}other values not kept"},
	} {
		id := m.detachWith(c.flags)
		m.run(0, "collect", id, "--plot", "p.svg").says("the batch stays")
		if !regexp.MustCompile(c.heading).Match(m.read("p.svg")) {
			t.Errorf("%s: the plot does not say %q", c.flags, c.heading)
		}
		m.run(0, "collect", id, "-o", "peaks.csv")
		m.run(1, "collect", id, "--plot", "p.svg").says("holds no batch")
	}
}
