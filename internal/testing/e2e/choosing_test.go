package e2e

import (
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestChoosingAgainstSciPy(t *testing.T) {
	t.Parallel()
	script, err := filepath.Abs("testdata/choosing.py")
	must(t, err)
	for _, check := range []string{"stretches", "long_stretches", "radio", "references", "peaks", "files_as_parameters", "live_rows", "round_trips"} {
		t.Run(check, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			must(t, os.Symlink(self(t), filepath.Join(m.bin, "fftq")))
			m.serve()
			m.worker("--share", "lab=.")
			m.worker("--queue", "small", "--stream-bytes", "256KiB")
			m.python("scipy", script, check).wait(0)
		})
	}
}

func TestWrongUsageOfChoosing(t *testing.T) {
	t.Parallel()
	for args, says := range map[string]string{
		"--start 1.5":                                     "a time needs its unit",
		"--start -1s":                                     "not a time like",
		"--duration 0s":                                   "--duration must be above 0",
		"--gain 0":                                        "gain is 0",
		"--unit \x1b[2J":                                  "printable characters",
		"--op psd --band 2k:1k":                           "lower end first",
		"--op psd --band 1:2 --bins 1:2":                  "both band and bins",
		"--op psd --bands bark,24":                        "mel",
		"--op psd --distance 3":                           "distance needs peaks or threshold",
		"--op psd --peaks 1 --distance 2.5":               "not a count like 20",
		"--op psd --integrate 1s":                         "psd takes no integrate",
		"--op psd --reference r.wav":                      "psd takes no reference",
		"--op csd --reference first":                      "nor all, nor a file",
		"--op fft --window w.npy":                         "fft takes no window",
		"--op spectrogram --integrate 0":                  "not a time above 0",
		"--op spectrogram --every 1s":                     "--integrate TIME in place of --every",
		"--op resample --every 1s --rate 1k":              "--every needs --op psd",
		"--op resample":                                   "needs a rate",
		"--op resample --rate 0":                          "rate is 0",
		"--op hilbert --band 1:2":                         "hilbert takes no band",
		"--op convolve --kernel k.npy --rank 3":           "rank of 1 or 2",
		"--op convolve --kernel k.npy --rank 2 --peaks 1": "need rank 1",
	} {
		t.Run(args, func(t *testing.T) {
			t.Parallel()
			newMachine(t).run(2, strings.Fields("run x.npy "+args)...).says(says)
		})
	}
}

// endlessInput starts a command whose standard input stays open, and returns the other end.
func (m *machine) endlessInput(args string) (*process, *os.File) {
	m.t.Helper()
	reader, writer, err := os.Pipe()
	must(m.t, err)
	defer reader.Close()
	m.t.Cleanup(func() { writer.Close() })
	cmd := m.command(strings.Fields(args)...)
	cmd.Stdin = reader
	return m.launch(cmd), writer
}

func TestDurationEndsAnEndlessPipe(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	p, radio := m.endlessInput("run - --format cu8 --fs 1000 --start 1s --duration 2s -o out.npy")
	_, err := radio.Write(tone(3000, 0.1))
	must(t, err)
	p.wait(0)
	if shape := parseNPY(t, m.read("out.npy")).shape; !slices.Equal(shape, []int{1, 2000}) {
		t.Errorf("the output has the shape %v: %s", shape, p)
	}
}

func TestRowsOfAPipeComeAsItArrives(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	p, radio := m.endlessInput("run - --format cu8 --fs 8000 --op spectrogram --nperseg 8 --noverlap 0 --integrate 1s -o out.npy")
	for _, row := range []struct {
		frequency float64
		line      string
	}{{1000, `0\.500 s .* at 1 kHz\n`}, {-2000, `1\.500 s .* at -2 kHz\n`}} {
		_, err := radio.Write(tone(8000, row.frequency/8000))
		must(t, err)
		p.await(p.stdout, row.line)
	}
	p.terminate().wait(0)
	if shape := parseNPY(t, m.read("out.npy")).shape; !slices.Equal(shape, []int{1, 2, 8}) {
		t.Errorf("the output has the shape %v: %s", shape, p)
	}
}

func TestEverySaysWhatItsFramesLeaveOut(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write("in.cu8", tone(2000, 0.1))
	const command = "run in.cu8 --fs 1000 --op psd --every 1s --noverlap 0 --nperseg "
	m.run(0, strings.Fields(command+"410")...).says(`last 180 of its 1000 samples \(18 %\); --op spectrogram --integrate 1s`)
	if p := m.run(0, strings.Fields(command+"250")...); strings.Contains(p.stderr.String(), "leave out") {
		t.Errorf("these frames leave nothing out: %s", p)
	}
}

func TestRatioThatCanOnlyBeOneHasANote(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write("one.npy", spikes(600, 200).npy())
	m.write("two.npy", spikes(600, 200, 210).npy())
	const command = "run --op coherence --detrend none "
	m.run(0, strings.Fields(command+"one.npy")...).says("compared with itself")
	m.run(0, strings.Fields(command+"two.npy --nperseg 600")...).says("only one frame")
	for _, flags := range []string{"", "--every 600ms"} {
		p := m.run(0, strings.Fields(command+"one.npy --fs 1k --reference one.npy "+flags)...)
		if said := p.stderr.String(); strings.Contains(said, "itself") || strings.Contains(said, "one frame") {
			t.Errorf("it has a reference of its own, and several frames: %s", p)
		}
	}
}

func TestPlotAloneAsksForFewRowsAndKeepsABurst(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	// One frame of 20,000 has a strong tone, and the others a weak one.
	samples := slices.Repeat([]byte{129, 128, 127, 128}, 8*20_000)
	copy(samples[32*12_345:], tone(16, 0.25))
	m.write("in.cu8", samples)
	const command = "run in.cu8 --fs 1000 --op spectrogram --nperseg 16 --noverlap 0 --json "
	all := m.run(0, strings.Fields(command+"--plot all.png -o all.npy")...)
	few := m.run(0, strings.Fields(command+"--plot few.png")...).says("no room for 20000 rows")
	if a, f := all.summary().Output.Shape[1], few.summary().Output.Shape[1]; a != 20_000 || f > 2000 {
		t.Errorf("got %d rows with -o, and %d without", a, f)
	}
	// The colours span the values, so a burst that was averaged away would change most pixels.
	if share := differingPixels(m.picture("all.png"), m.picture("few.png")); share > 0.03 {
		t.Errorf("the plots differ in %.1f %% of their pixels", 100*share)
	}
}

func (m *machine) picture(name string) image.Image {
	m.t.Helper()
	picture, err := png.Decode(strings.NewReader(string(m.read(name))))
	must(m.t, err)
	return picture
}

// differingPixels returns a fraction.
func differingPixels(a, b image.Image) float64 {
	size := a.Bounds().Size()
	differing := 0
	for y := range size.Y {
		for x := range size.X {
			if a.At(x, y) != b.At(x, y) {
				differing++
			}
		}
	}
	return float64(differing) / float64(size.X*size.Y)
}
