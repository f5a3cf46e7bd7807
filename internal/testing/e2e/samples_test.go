package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fftq/fftq/internal/testing/samples"
)

// sharedSamples returns the folder of sample files, or skips the test.
func TestSampleFiles(t *testing.T) {
	t.Parallel()
	dir := samples.Path(t, "npy")
	for name, c := range map[string]struct {
		status int
		want   string // the output's type, or what is said
	}{
		"sample_data_1.npy":                  {0, "<c16"},
		"c8_4.npy":                           {0, "<c8"},
		"data_int16_2x3_forder.npy":          {0, "<c8"},
		"i1_2.npy":                           {0, "<c8"},
		"example_c64_big_endian_fortran.npy": {0, "<c16"},
		"nans_inf.npy":                       {3, "array 0: NaN or Inf in the input"},
		"data_float64_scalar_corder.npy":     {1, ": .*at least one axis"},
		"ragged-array.npy":                   {1, ": .*object"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			data, err := os.ReadFile(filepath.Join(dir, name))
			must(t, err)
			m := newMachine(t)
			switch p := m.run(c.status, "run", filepath.Join(dir, name), "-o", "out.npy"); c.status {
			case 0:
				in := parseNPY(t, data)
				m.checkOutput("out.npy", c.want, oracle(in, "fft", "", in.shape[len(in.shape)-1]))
			case 1:
				p.says(name + c.want)
			case 3:
				p.await(p.stdout, c.want)
			}
			if files := m.files(); (files == "") != (c.status == 1) {
				t.Errorf("got the files %q with exit status %d", files, c.status)
			}
		})
	}
}
