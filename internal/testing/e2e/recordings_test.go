package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// recordingPath returns the path of one of the readers' test files.
func recordingPath(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs("../../input/recording/testdata/" + name)
	must(t, err)
	return path
}

func (p *process) wantTuning(rate, center float64) {
	p.t.Helper()
	if in := p.summary().Input; in.SampleRate != rate || in.CenterFrequency != center {
		p.t.Errorf("got %v Hz at %v Hz, want %v Hz at %v Hz: %s", in.SampleRate, in.CenterFrequency, rate, center, p)
	}
}

func TestRadioRecordingsGetTheirTuning(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	wav := recordingPath(t, "HDSDR_20240102_030405Z_7100kHz_RF.wav")
	m.run(0, "run", wav, "--op", "psd", "--json").says("as I and Q").wantTuning(192e3, 7.1e6)
	if shape := m.run(0, "run", wav, "--op", "psd", "--no-iq", "--json").summary().Input.Shape; shape[0] != 2 {
		t.Errorf("--no-iq gives the shape %v", shape)
	}
	m.run(0, "run", wav, "--op", "psd", "--every", "2ms").says("as I and Q")

	m.write("x.cu8", tone(1000, 0.1))
	m.run(0, "run", "x.cu8", "--fs", "2.4M", "--fc", "1090MHz", "--json").wantTuning(2.4e6, 1090e6)
	m.run(0, "run", "x.cu8").says("cycles per sample")
	m.run(2, "run", "x.cu8", "--fs", "2.4m").says("not a frequency")
}

func TestOurArchivesKeepTheirTuning(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write("x.cu8", tone(1000, 0.1))
	m.write("taps.npy", noise("<f4", 5).npy())
	m.run(0, "run", "x.cu8", "--fs", "250k", "--fc", "433.92M", "--op", "convolve", "--kernel", "taps.npy", "-o", "filtered.npz")
	m.run(0, "run", "filtered.npz", "-o", "spectrum.npz", "--json").wantTuning(250e3, 433.92e6)

	// Twice the points over the same time are twice the rate.
	m.run(0, "run", "spectrum.npz", "--op", "ifft", "--n", "2008", "-o", "finer.npz")
	m.run(0, "run", "finer.npz", "--op", "psd", "--json").wantTuning(500e3, 433.92e6)
	// A spectrum is no signal of that rate.
	m.run(0, "run", "spectrum.npz", "--op", "psd", "--json").wantTuning(0, 0)
}

func TestOurArchivesKeepACarrierAtTheCentre(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write("x.cu8", tone(1000, 0))
	m.write("taps.npy", noise("<f4", 1).npy())
	m.run(0, "run", "x.cu8", "--op", "convolve", "--kernel", "taps.npy", "-o", "filtered.npz")
	m.run(0, "run", "filtered.npz", "--op", "psd", "-o", "default.npy")
	m.run(0, "run", "filtered.npz", "--op", "psd", "--detrend", "none", "-o", "kept.npy")
	if !bytes.Equal(m.read("default.npy"), m.read("kept.npy")) {
		t.Error("the carrier was detrended away")
	}
}

func TestFlagsTakeNegativeNumbers(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write("x.u8", tone(100, 0.1))
	for _, flags := range []string{"--shape 2,-1 --order F --axis -1", "--shape -1,2"} {
		p := m.run(0, strings.Fields("run x.u8 --iq --fs 48k --fc -5k --json "+flags)...)
		p.wantTuning(48e3, -5e3)
		if shape := p.summary().Input.Shape; !slices.Equal(shape, []int{1, 100}) {
			t.Errorf("%s gives the shape %v", flags, shape)
		}
	}
}

func TestRecursiveMirrorsAFolderAndNamesWhatIsLeftOut(t *testing.T) {
	t.Parallel()
	m, a, b := newMachine(t), noise("<f8", 8), noise("<f4", 8)
	must(t, os.MkdirAll(m.path("in/sub/deep"), 0o700))
	m.write("in/a.npy", a.npy())
	m.write("in/sub/deep/a.npy", b.npy())
	m.write("in/song.mp3", nil)

	p := m.run(0, "run", "in", "-o", "flat").says("in/sub: left out.*--recursive", "in/song.mp3: left out.*ffmpeg")
	p.await(p.stdout, "1 file done.* 2 left out")
	for range 2 { // the second run must not take the first one's outputs for inputs
		p = m.run(0, "run", "in", "--recursive", "-o", "in/out")
		p.await(p.stdout, "2 files done")
	}
	m.checkOutput("in/out/a.npy", "<c16", oracle(a, "fft", "", 8))
	m.checkOutput("in/out/sub/deep/a.npy", "<c8", oracle(b, "fft", "", 8))
}

func TestFiltersOverDifferentRatesAreNoted(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write("bank.npy", noise("<f4", 2, 16).npy())
	for _, name := range []string{"a_433M_250k.cu8", "b_433M_250k.cu8", "c_433M_1024k.cu8"} {
		m.write(name, tone(100, 0.1))
	}
	flags := []string{"run", "--op", "psd", "--nperseg", "16", "--filters", "bank.npy", "a_433M_250k.cu8"}
	m.run(0, append(flags, "c_433M_1024k.cu8")...).says("--filters gives them different bands")
	if p := m.run(0, append(flags, "b_433M_250k.cu8")...); strings.Contains(p.stderr.String(), "different bands") {
		t.Errorf("the rates are equal: %s", p)
	}
}

func TestInputRewrittenDuringABatchIsRefused(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	m.write("in.cu8", tone(1000, 0.1))
	p := m.start("submit", "in.cu8", "-o", "out.npy")
	p.await(p.stderr, "waiting")
	m.write("in.cu8", tone(1000, 0.2))
	m.worker()
	p.wait(1).says("in.cu8: the file changed while it was read")
	if _, err := os.Stat(m.path("out.npy")); err == nil {
		t.Error("it wrote an output")
	}
}
