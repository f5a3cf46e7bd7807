package npy

import (
	"slices"
	"strings"
	"testing"
)

func TestHeaderMatchesNumPy(t *testing.T) {
	// The texts and sizes are those of numpy.save in NumPy 2.4.
	for _, c := range []struct {
		dtype string
		shape []int
		text  string
		size  int
	}{
		{"complex64", []int{23, 256}, "{'descr': '<c8', 'fortran_order': False, 'shape': (23, 256), }", 128},
		{"uint8", []int{7}, "{'descr': '|u1', 'fortran_order': False, 'shape': (7,), }", 128},
		{"float64", []int{0, 3}, "{'descr': '<f8', 'fortran_order': False, 'shape': (0, 3), }", 128},
		{"int16", []int{}, "{'descr': '<i2', 'fortran_order': False, 'shape': (), }", 128},
		{"complex128", []int{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}, "{'descr': '<c16', 'fortran_order': False, 'shape': (1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1), }", 128},
		{"float32", []int{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}, "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1), }", 192},
	} {
		want := file(1, c.text+strings.Repeat(" ", c.size-11-len(c.text))+"\n", nil)
		if got := Header(c.dtype, c.shape); !slices.Equal(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}
