package param

import (
	"strings"
	"testing"
)

func TestParseHertz(t *testing.T) {
	for text, want := range map[string]float64{
		"48000": 48e3, "2e6": 2e6, "2.4M": 2.4e6, "1090MHz": 1090e6, "433.92M": 433.92e6, "44.1 kHz": 44100, "250K": 250e3,
		"2.4Msps": 2.4e6, "1.42GHz": 1.42e9, "-5k": -5e3, ".5hz": 0.5,
	} {
		if got, err := ParseHertz(text); got != want || err != nil {
			t.Errorf("%q gives %v and %v, want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "2.4m", "1090mhz", "M", "2,4M", "1e3k"} {
		if _, err := ParseHertz(text); err == nil || !strings.Contains(err.Error(), "is not a frequency") {
			t.Errorf("%q gives the error %v", text, err)
		}
	}
}
