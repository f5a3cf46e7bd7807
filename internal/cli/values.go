package cli

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/fftq/fftq/internal/input/recording"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/window"
)

// This file has the types that read the values of flags about signals.

// count is a whole number of 1 or more. A 0 would pass for the default.
type count int

func (c *count) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(text))
	if err != nil || n < 1 {
		return fmt.Errorf("%q is not a whole number of 1 or more", text)
	}
	*c = count(n)
	return nil
}

// hertz is a frequency, written as 2400000, 2.4e6, 2.4M or 2.4MHz.
type hertz float64

func (h *hertz) UnmarshalText(text []byte) error {
	value, err := param.ParseHertz(string(text))
	*h = hertz(value)
	return err
}

// seconds is a time above zero, written as 100ms, 2m or 0.1.
type seconds float64

func (s *seconds) UnmarshalText(text []byte) error {
	value, err := strconv.ParseFloat(string(text), 64)
	if duration, durationErr := time.ParseDuration(string(text)); durationErr == nil {
		value, err = duration.Seconds(), nil
	}
	if err != nil || !isPositive(value) {
		return fmt.Errorf("%q is not a time above 0, like 100ms, 1s or 2m", text)
	}
	*s = seconds(value)
	return nil
}

// isPositive is false for infinity and NaN too.
func isPositive(x float64) bool { return x > 0 && x < math.Inf(1) }

// timeOrCount is a time with its unit, as 600s or 1h30m, or a count of samples, as 48000 or 2e6. It may be zero.
type timeOrCount struct {
	recording.Time
	given bool
}

func (t *timeOrCount) UnmarshalText(text []byte) error {
	*t = timeOrCount{given: true}
	if number, err := strconv.ParseFloat(string(text), 64); err == nil {
		if !(number >= 0 && number <= 1<<53) || number != math.Trunc(number) {
			return fmt.Errorf("%q is not a count of samples; a time needs its unit, as in 1.5s", text)
		}
		t.Samples = int(number)
		return nil
	}
	duration, err := time.ParseDuration(string(text))
	if err != nil || duration < 0 {
		return fmt.Errorf("%q is not a time like 250ms, 600s or 1h30m, nor a count of samples", text)
	}
	t.Seconds = duration.Seconds()
	return nil
}

// channelOrFile is a channel's number, "all", or else a file's name.
type channelOrFile struct {
	channel int
	file    string
}

func (c *channelOrFile) UnmarshalText(text []byte) error {
	name := string(text)
	number, err := strconv.Atoi(name)
	switch {
	case name == "all":
		*c = channelOrFile{channel: param.AllChannels}
	case err == nil && number >= 1:
		*c = channelOrFile{channel: number}
	case err != nil && looksLikeFile(name):
		*c = channelOrFile{file: name}
	default:
		return fmt.Errorf("%q is not a channel's number of 1 or more, nor all, nor a file", text)
	}
	return nil
}

// windowOrFile is a window's name, or else a file's.
type windowOrFile struct {
	window window.Window
	file   string
}

func (w *windowOrFile) UnmarshalText(text []byte) error {
	*w = windowOrFile{}
	err := w.window.UnmarshalText(text)
	if err != nil && looksLikeFile(string(text)) {
		w.file = string(text)
		return nil
	}
	return err
}

// pathOrExtension matches a folder, or an extension with any :KEY. The digits of kaiser,8.6 are no extension.
var pathOrExtension = regexp.MustCompile(`[/\\]|\.[A-Za-z][\w-]*(:.*)?$`)

// looksLikeFile tells a file that may be missing from a mistyped word, so that each gets its own error.
func looksLikeFile(name string) bool {
	_, err := os.Stat(name)
	return err == nil || pathOrExtension.MatchString(name)
}
