package csv

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/testing/samples"
)

// A sample is a file that another program wrote, with what NumPy reads from it.
type sample struct {
	File, Refuse      string
	Channels, Samples int
	Rate              float64 `json:"sample_rate"`
	HeaderRate        float64 `json:"header_rate"`
	First, RMS        []float64
	Flags             []string
}

func TestSampleFiles(t *testing.T) {
	for _, entry := range samples.Expected[json.RawMessage](t) {
		var s sample
		err := json.Unmarshal(entry, &s) // this fails for the complex samples of other formats, which are skipped
		if !strings.HasPrefix(s.File, "csv/") && !strings.HasPrefix(s.File, "ref/") {
			continue
		}
		t.Run(s.File, func(t *testing.T) {
			data, readErr := os.ReadFile(samples.Path(t, s.File))
			if err := errors.Join(err, readErr); err != nil {
				t.Fatal(err)
			}
			info, values, err := read(t, string(data), "")
			switch {
			case s.Refuse != "":
				wantError(t, err, "not evenly spaced")
			case err != nil && len(s.Flags) > 0:
				wantError(t, err, s.Flags[0])
			default:
				s.check(t, info, values, err)
			}
			if len(s.Flags) > 0 {
				info, values, err := read(t, string(data), strings.Join(s.Flags, " "))
				s.check(t, info, values, err)
			}
		})
	}
}

func (s sample) check(t *testing.T, info *Info, values []float64, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if info.Rows != s.Samples || len(info.Channels) != s.Channels || !near(info.Rate, s.Rate+s.HeaderRate) {
		t.Fatalf("got %+v, want %+v", info, s)
	}
	for i, want := range s.First {
		if got := values[i*s.Channels]; got != want {
			t.Errorf("sample %d is %v, want %v", i, got, want)
		}
	}
	for c, want := range s.RMS {
		var sum float64
		for i := c; i < len(values); i += s.Channels {
			sum += values[i] * values[i]
		}
		if got := math.Sqrt(sum / float64(s.Samples)); !near(got, want) {
			t.Errorf("channel %d has an RMS of %v, want %v", c, got, want)
		}
	}
}
