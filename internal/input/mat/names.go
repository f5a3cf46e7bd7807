package mat

import (
	"slices"
	"strings"
)

// NamesRate reports whether a variable's name is one that people give to a sample rate.
func NamesRate(name string) bool {
	return slices.Contains([]string{"fs", "sample_rate", "samplerate", "sampling_rate", "sr", "srate"}, strings.ToLower(name))
}

// NamesTimes reports whether a variable's name is one that people give to the times of samples. T is as often a temperature.
func NamesTimes(name string) bool {
	return name == "t" || slices.Contains([]string{"time", "times", "timestamp", "timestamps"}, strings.ToLower(name))
}
