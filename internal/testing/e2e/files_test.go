package e2e

import (
	"encoding/json"
	"io"
	"math"
	"math/cmplx"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestFolderGoesOnPastABadFileAndResumes(t *testing.T) {
	t.Parallel()
	m, a, b := newMachine(t), noise("<f8", 2, 16), noise("<f4", 40)
	must(t, os.Mkdir(m.path("in"), 0o700))
	m.write("in/a.npy", a.npy())
	m.write("in/a.csv", []byte("volts\n1\n3\n2\n2\n"))
	m.write("in/b.npy", b.npy()[:140])
	m.write("in/notes.md", []byte("not a signal"))
	m.run(1, "run", "in", "-o", "out", "--metrics", "errors.csv").says("in/b.npy: ", "2 files done.* 1 failed")
	m.checkOutput("out/a.npy.npy", "<c16", oracle(a, "fft", "", 16))
	m.checkOutput("out/a.csv.npy", "<c16", array{shape: []int{1, 4}, values: []complex128{8, -1 - 1i, -2, -1 + 1i}})
	m.metrics("out/a.npy.errors.csv", 2)

	m.write("in/b.npy", b.npy())
	m.write("out/a.npy.npy", []byte("kept"))
	if file := m.run(0, "run", "in", "-o", "out", "--skip-existing", "--json").summary().Input.File; file != "in/b.npy" || string(m.read("out/a.npy.npy")) != "kept" {
		t.Errorf("the second run did %q", file)
	}
	m.checkOutput("out/b.npy", "<c8", oracle(b, "fft", "", 40))
}

func TestSeveralFilesNeverReplaceAnInputOrEachOther(t *testing.T) {
	t.Parallel()
	m, data := newMachine(t), noise("<f8", 8).npy()
	must(t, os.Mkdir(m.path("d"), 0o700))
	for _, name := range []string{"a.npy", "b.npy", "d/a.npy"} {
		m.write(name, data)
	}
	m.run(1, "run", "a.npy", "b.npy", "-o", ".").says("replaced by its own output")
	m.run(1, "run", "a.npy", "d", "-o", "out").says("would both be written")
	m.run(1, "run", "a.npy", "b.npy", "-o", "x.npy").says("need a folder")
}

// tone returns I/Q bytes of a tone at so many turns a sample.
func tone(samples int, frequency float64) (data []byte) {
	for i := range samples {
		v := cmplx.Rect(100, 2*math.Pi*frequency*float64(i))
		data = append(data, byte(128+real(v)), byte(128+imag(v)))
	}
	return data
}

func TestEveryFollowsALivePipe(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	m.worker()
	reader, radio, err := os.Pipe()
	must(t, err)
	defer radio.Close()
	defer reader.Close()
	cmd := m.command(strings.Fields("submit - --format cu8 --fs 8000 --fc 1e6 --op psd --nperseg 8 --every 1s --json -o out.npy")...)
	cmd.Stdin = reader
	p := m.launch(cmd)

	// The first spectrum must come while the pipe is open. The others are written in one go, and must keep their order.
	offsets := []float64{0, 1000, -2000, 3000, -1000, 2000}
	for i, offset := range offsets {
		_, err := radio.Write(tone(8000, offset/8000))
		must(t, err)
		if i == 0 {
			p.await(p.stdout, `\n`)
		}
	}
	p.await(p.stdout, `(.+\n){6}`)
	lines := json.NewDecoder(strings.NewReader(p.terminate().wait(0).stdout.String()))
	for i, offset := range offsets {
		var line struct {
			Time   float64
			Freqs  []float64
			Output [][]float64
		}
		must(t, lines.Decode(&line))
		if peak := line.Freqs[slices.Index(line.Output[0], slices.Max(line.Output[0]))]; peak != 1e6+offset || line.Time != float64(i) {
			t.Errorf("line %d has its peak at %v Hz, at %v s; want %v Hz", i, peak, line.Time, 1e6+offset)
		}
	}
	if shape := parseNPY(t, m.read("out.npy")).shape; lines.Decode(new(any)) != io.EOF || !slices.Equal(shape, []int{6, 1, 8}) {
		t.Errorf("the output has the shape %v: %s", shape, p)
	}
}

func TestWhatIsLeftOverIsSaid(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write("in.cu8", tone(2500, 0.1))
	m.run(0, strings.Fields("run in.cu8 --fs 1000 --op psd --every 1s -o every.npy")...).says("500 samples .* left over")
	m.run(0, strings.Fields("run in.cu8 --length 1000 -o cut.npy")...).says("500 samples")
	m.run(0, strings.Fields("run in.cu8 --op psd --nperseg 4096 --db --db-floor -90")...).says("2500 samples long, not 4096")
	if every, cut := parseNPY(t, m.read("every.npy")).shape, parseNPY(t, m.read("cut.npy")).shape; !slices.Equal(every, []int{2, 1, 256}) || !slices.Equal(cut, []int{1, 2, 1000}) {
		t.Errorf("got the shapes %v and %v", every, cut)
	}
}

func TestCollectKnowsTheAxesAndNames(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	m.worker()
	m.write("in.csv", []byte("time,probe\n0,1\n0.5,3\n1,2\n1.5,2\n"))
	m.run(0, "collect", m.detach("in.csv", "--op", "rfft", "--value", "power", "--fc", "10"), "-o", "out.csv")
	if got, want := string(m.read("out.csv")), "frequency_hz,probe\n10,64\n10.5,2\n11,4\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDoubtfulInputsAreNamed(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	wav := func(rate byte, declared byte) []byte {
		header := "RIFF\x00\x01\x00\x00WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00" + string([]byte{rate, 0, 0, 0, rate, 0, 0, 0}) + "\x01\x00\x08\x00data"
		return append(append([]byte(header), declared, 0, 0, 0), tone(50, 0.1)...)
	}
	m.write("stale.wav", wav(100, 20))
	m.write("kernel.wav", wav(50, 100))
	m.write("in.cu8", tone(2500, 0.1))
	m.write("columns.npy", noise("<f4", 300, 2).npy())
	m.run(0, strings.Fields("run stale.wav --op convolve --kernel kernel.wav")...).says("80 bytes after the 20", "100 Hz and the kernel's is 50 Hz")
	m.run(0, strings.Fields("run columns.npy --op psd")...).says("--axis 0")
	m.run(1, strings.Fields("run in.cu8 --fc 1e9 --op psd")...).says("--fc needs the sample rate")
	m.run(1, strings.Fields("run in.cu8 --fs 1000 --op psd --every 100ms")...).says("less than a frame")
}
