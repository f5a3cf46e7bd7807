package e2e

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// checkNoGPU checks that auto names the cause and uses the CPU, and that cuda names it and fails.
func (m *machine) checkNoGPU(cause string) {
	m.t.Helper()
	m.write("in.npy", noise("<c8", 2, 16).npy())
	m.run(1, "run", "in.npy", "-o", "out.npy", "--engine", "cuda").says("fftq: --engine cuda: .*" + cause)
	if files := m.files(); files != "in.npy" {
		m.t.Errorf("--engine cuda left the files %q", files)
	}
	p := m.run(0, "run", "in.npy", "--json").says("fftq: note: using the CPU.*" + cause)
	if strings.Count(p.stderr.String(), "using the CPU") != 1 {
		m.t.Errorf("want the CPU to be named once: %s", p)
	}
	if w := p.summary().Workers; len(w) != 1 || w[0].Engine != "cpu" {
		m.t.Errorf("want one worker on the CPU: %s", p)
	}
}

func TestNoGPUWorks(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		gpus  []string // nil for no program
		cause string
	}{
		"no program":  {nil, "no fftq-cuda"},
		"no GPU":      {[]string{}, "finds no GPU"},
		"only faulty": {[]string{"dead", "wrong"}, "GPU 0: .*fell off the bus; GPU 1: .*wrong answers"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			if c.gpus != nil {
				m.fakeGPUs(c.gpus...)
			}
			m.checkNoGPU(c.cause)
		})
	}
}

func TestRealProgramWithoutCUDA(t *testing.T) {
	t.Parallel()
	program, stubs := os.Getenv("FFTQ_TEST_CUDA_BINARY"), os.Getenv("FFTQ_TEST_CUDA_STUBS")
	if program == "" || stubs == "" {
		t.Skip("needs the absolute paths of fftq-cuda in FFTQ_TEST_CUDA_BINARY and of CUDA's stub libraries in FFTQ_TEST_CUDA_STUBS")
	}
	file, err := elf.Open(program)
	must(t, err)
	defer file.Close()
	needed, err := file.ImportedLibraries() // cuFFT's number differs between CUDA 12 and 13
	must(t, err)

	for cause, missing := range map[string]string{
		"no NVIDIA driver": "libcuda.so", "no cuFFT": "libcufft.so", "driver does not start": "",
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			must(t, os.Symlink(program, filepath.Join(m.bin, "fftq-cuda")))
			m.setenv("LD_LIBRARY_PATH=" + m.bin)
			for _, library := range needed {
				stub := strings.TrimRight(library, ".0123456789")
				if stub != missing && slices.Contains([]string{"libcuda.so", "libcufft.so"}, stub) {
					must(t, os.Symlink(filepath.Join(stubs, stub), filepath.Join(m.bin, library)))
				}
			}
			if missing != "" && !strings.Contains(m.launch(exec.Command("ldd", program)).wait(0).stdout.String(), "not found") {
				t.Skipf("this machine has a real %s, which cannot be hidden", missing)
			}
			m.checkNoGPU(cause)
		})
	}
}

func TestAutoUsesEveryGPUThatWorks(t *testing.T) {
	t.Parallel()
	m, in := newMachine(t), noise("<c16", 3*63, 1024) // three jobs, and a held GPU takes two
	m.serve()
	m.fakeGPUs("good", "dead", "good")
	release := m.holdLaunches()
	m.write("in.npy", in.npy())
	worker := m.worker().says(`a GPU takes no jobs.*"gpu": 1.*fell off the bus`)
	submit := m.start("submit", "in.npy", "-o", "out.npy", "--json")
	worker.says("(?s)" + held + ".*" + held)
	release()

	var devices []string
	for _, w := range submit.wait(0).summary().Workers {
		devices = append(devices, w.Engine+" "+w.Device)
	}
	slices.Sort(devices)
	if !slices.Equal(devices, []string{"cuda fake GPU 0", "cuda fake GPU 2"}) {
		t.Errorf("got the devices %q", devices)
	}
	m.checkOutput("out.npy", "<c16", oracle(in, "fft", "", 1024))
	worker.terminate().wait(0)
}

func TestDeviceFlag(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.fakeGPUs("good", "good", "dead")
	m.write("in.npy", noise("<c8", 2, 16).npy())
	p := m.run(0, "run", "in.npy", "--json", "--device", "1", "--log-level", "info")
	if w := p.summary().Workers; len(w) != 1 || w[0].Device != "fake GPU 1" || strings.Count(p.stderr.String(), "taking jobs") != 1 {
		t.Errorf("want GPU 1 and no other: %s", p)
	}
	m.run(1, "run", "in.npy", "--device", "2", "--engine", "cuda").says("GPU 2: .*fell off the bus")
	m.run(1, "run", "in.npy", "--device", "3").says("--device 3: .*last is 2")
	if p := m.run(0, "run", "in.npy", "--fs", "1", "--json", "--engine", "cpu"); p.summary().Workers[0].Engine != "cpu" || p.stderr.String() != "" {
		t.Errorf("want the CPU, with no warning: %s", p)
	}
}
