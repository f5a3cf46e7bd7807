package recording

import (
	"fmt"
	"testing"
)

// The files are SciPy's. In each array, the number at the Fortran index i is 7·i mod 101 − 50.
func TestMATLABTimeRunsDownTheColumns(t *testing.T) {
	rows := 1
	for _, c := range []struct {
		name        string
		axis        *int
		shape, head string
		rate        float64
		note        string
	}{
		{"plain.mat:int16", nil, "[5 3]", "[(-50+0i) (-43+0i)]", 0, "give --axis 1"},
		{"compressed.mat:float32", &rows, "[3 5]", "[(-50+0i) (-29+0i)]", 0, ""},
		{"plain.mat:small", nil, "[1 2]", "[(-50+0i) (-43+0i)]", 0, ""},
		{"plain.mat", nil, "[3 4 2]", "[(-50+0i) (-43+0i)]", 0, `the largest array, "cube"`},
		{"long.mat", nil, "[1 40000]", "[(-50+0i) (-43+1i)]", 2.4e6, `from the variable "Fs"`},
		{"struct.mat:scope.channel.data", nil, "[1 20]", "[(-50+0i) (-43+0i)]", 500, "SampleRate"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := mustOpen(t, "../mat/testdata/"+c.name, Options{Axis: c.axis})
			shape, head := fmt.Sprint(r.Array.Shape), fmt.Sprint(values(t, r)[:2])
			if shape != c.shape || head != c.head || r.Rate != c.rate {
				t.Errorf("shape %s at %v Hz, beginning %s", shape, r.Rate, head)
			}
			if c.note != "" {
				wantNote(t, r.Notes, c.note)
			}
		})
	}
}

func TestAKernelAmongSeveralVariablesNeedsItsName(t *testing.T) {
	_, err := Load(t.Context(), "../mat/testdata/plain.mat", 1<<20)
	wantError(t, err, "FILE.mat:NAME")
}
