package recording

import (
	"encoding/json"
	"math"
	"math/cmplx"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// An input is a small file in a form that an instrument or a program writes, with its right values.
type input struct {
	sample
	Peak *float64 // where its strongest tone lies, in Hz
}

// optionsOf returns the options that some flags stand for.
func optionsOf(t *testing.T, flags []string) (o Options) {
	t.Helper()
	for i := 0; i < len(flags); i += 2 {
		switch flags[i] {
		case "--ignore-length":
			o.IgnoreLength = true
			i--
		case "--skip-rows":
			n, _ := strconv.Atoi(flags[i+1])
			o.Table.SkipRows = &n
		case "--time-column":
			o.Table.TimeColumn = flags[i+1]
		case "--encoding":
			o.Table.Encoding = flags[i+1]
		case "--columns":
			o.Table.Columns = strings.Split(flags[i+1], ",")
		default:
			t.Fatalf("unknown flag %s", flags[i])
		}
	}
	return o
}

func TestFilesOfInstrumentsAndPrograms(t *testing.T) {
	text, err := os.ReadFile("testdata/expected.json")
	if err != nil {
		t.Fatal(err)
	}
	var inputs []input
	if err := json.Unmarshal(text, &inputs); err != nil || len(inputs) == 0 {
		t.Fatalf("%d inputs, error %v", len(inputs), err)
	}
	for _, in := range inputs {
		t.Run(in.File, func(t *testing.T) {
			path := filepath.Join("testdata", in.File)
			r, err := Open(t.Context(), path, Options{})
			switch {
			case in.Refuse != "":
				wantError(t, err, in.Refuse)
				return
			case err == nil:
				in.check(t, r)
			case in.Flags == nil:
				t.Fatal(err)
			default:
				wantError(t, err, in.Flags[0])
			}
			in.check(t, mustOpen(t, path, optionsOf(t, in.Flags)))
		})
	}
}

func (in input) check(t *testing.T, r *Recording) {
	t.Helper()
	const listedDigits = 1e-6
	x := in.compare(t, r, listedDigits)
	if in.Peak == nil {
		return
	}
	// The signal is one tone, so its frequency is the mean turn from one sample to the next.
	var turn complex128
	for i := 1; i < len(x); i++ {
		turn += x[i] * cmplx.Conj(x[i-1])
	}
	if got := r.Center + r.Rate*cmplx.Phase(turn)/(2*math.Pi); math.Abs(got-*in.Peak) > r.Rate/1e3 {
		t.Errorf("the tone is at %v Hz, want %v", got, *in.Peak)
	}
}
