package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/fftq/fftq/internal/testing/samples"
)

const moreCalls = `
z = (x + 1j * x[::-1]).astype(">c8").T
np.testing.assert_allclose(asyncio.run(transform(z, op="ifft", rank=2, norm="ortho")), np.fft.ifft2(z, norm="ortho"), atol=1e-4)
try:
    asyncio.run(transform(x, nrom="ortho"))
except RuntimeError as refusal:
    print(refusal)
`

// python starts a Python that has the modules, or skips the test.
func (m *machine) python(modules string, args ...string) *process {
	m.t.Helper()
	python := cmp.Or(os.Getenv("FFTQ_TEST_PYTHON"), "python3")
	// The path is asked for because a launcher on PATH may not work in the machine's bare environment.
	path, err := exec.Command(python, "-c", "import sys, "+modules+"; print(sys.executable, end='')").Output()
	if err != nil && os.Getenv("CI") != "true" {
		m.t.Skipf("needs a Python in FFTQ_TEST_PYTHON that can import %s; %s gives: %v", modules, python, err)
	}
	must(m.t, err)
	m.setenv("HOME="+os.Getenv("HOME"), "PYTHONPATH="+os.Getenv("PYTHONPATH")) // where its modules may be
	return m.launch(exec.Command(string(path), args...))
}

func TestAgainstSciPy(t *testing.T) {
	t.Parallel()
	script, err := filepath.Abs("testdata/against_scipy.py")
	must(t, err)
	for _, mode := range []string{"random", "references"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			m, argument := newMachine(t), "40"
			if mode == "references" {
				argument = samples.Path(t, "")
			}
			must(t, os.Symlink(self(t), filepath.Join(m.bin, "fftq")))
			m.serve()
			m.worker()
			m.worker("--queue", "small", "--stream-bytes", "256KiB")
			t.Log(m.python("scipy", script, mode, argument).wait(0).stdout)
		})
	}
}

func TestPythonClientOfTheProtocolPage(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../../docs/protocol.md")
	must(t, err)
	client := regexp.MustCompile("(?s)```python\n(.*?)```").FindSubmatch(page)
	if client == nil {
		t.Fatal("the page has no Python block")
	}

	m := newMachine(t)
	m.serve()
	m.worker()
	p := m.python("nats, msgpack, numpy", "-c", string(client[1])+moreCalls).wait(0)
	difference, err := strconv.ParseFloat(p.await(p.stdout, `^(.*)\n.*unsupported.*nrom`)[1], 64)
	if err != nil || !(difference < 1e-12) {
		t.Errorf("want a difference from NumPy below 1e-12: %s", p)
	}
}
