package recording

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/fftq/fftq/internal/op/param"
)

// A tuning is a sample rate and a centre frequency, in Hz. Either is 0 if it is not known.
type tuning struct{ rate, center float64 }

var (
	gqrxName   = regexp.MustCompile(`gqrx_\d{8}_\d{6}_(?P<center>\d+)_(?P<rate>\d+)_fc`)
	rtl433Name = regexp.MustCompile(`(?:^|_)(?P<center>[\d.]+[MG])(?:Hz)?_(?P<rate>[\d.]+(?:k|ksps|Msps))(?:\b|_)`)
)

// radioNames match the names that radio programs give to I/Q recordings. A bare "1kHz"
// or "10k" in a name could mean anything, so only these forms count.
var radioNames = []*regexp.Regexp{
	gqrxName,
	rtl433Name,
	regexp.MustCompile(`-f(?P<center>[\d.]+(?:e\+?\d+)?)-s(?P<rate>[\d.]+(?:e\+?\d+)?)-t\d`), // osmocom_fft
	regexp.MustCompile(`_(?P<center>[\d.]+[kM]?)Hz_(?:IQ|RF|IF)(?:\b|_)`),                    // SDR# and HDSDR
	regexp.MustCompile(`baseband_(?P<center>\d+)Hz`),                                         // SDR++
	regexp.MustCompile(`^\d{8}T\d{6}Z_(?P<center>\d+)_(?:.*_)?iq\.`),                         // kiwirecorder
}

// audioName matches the names that SDR# and HDSDR give to what they have demodulated.
var audioName = regexp.MustCompile(`Hz_AF(?:\b|_)`)

// tuningInName returns what a radio program has put in a file's name, and whether one has.
func tuningInName(path, format string) (t tuning, isRadio bool) {
	for _, pattern := range radioNames {
		// rtl_433 writes only raw files, and other files have such names by chance.
		if pattern == rtl433Name && rawType(format) == "" {
			continue
		}
		match := pattern.FindStringSubmatch(filepath.Base(path))
		if match == nil {
			continue
		}
		t.center = positiveHertz(match[pattern.SubexpIndex("center")])
		if i := pattern.SubexpIndex("rate"); i >= 0 {
			t.rate = positiveHertz(match[i])
		}
		return t, true
	}
	return tuning{}, false
}

// positiveHertz returns 0 unless text is a finite frequency above 0.
func positiveHertz(text string) float64 {
	hertz, err := param.ParseHertz(text)
	if err != nil || !(hertz > 0 && hertz < math.Inf(1)) {
		return 0
	}
	return hertz
}

var portaPackSetting = regexp.MustCompile(`(?m)^(sample_rate|center_frequency)=(\d+)\s*$`)

// portaPackSettings returns the text file in which a PortaPack keeps a capture's tuning, and that tuning. The path is "" if there is none.
func portaPackSettings(capture string) (path string, t tuning) {
	if ext := extensionOf(capture); ext != "c8" && ext != "c16" {
		return "", tuning{}
	}
	path = SiblingOf(capture, ".txt")
	if pipe, err := isPipe(path); pipe || err != nil {
		return "", tuning{}
	}
	f, err := os.Open(path)
	if err != nil {
		return "", tuning{}
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, 4<<10)) // the capture can be read without it
	for _, match := range portaPackSetting.FindAllStringSubmatch(string(text), -1) {
		if match[1] == "sample_rate" {
			t.rate = positiveHertz(match[2])
		} else {
			t.center = positiveHertz(match[2])
		}
	}
	if t == (tuning{}) {
		return "", t
	}
	return path, t
}

// settleTuning gives the recording its rate and its centre. The flags win, then the file's contents, and then its name.
func (s *source) settleTuning() {
	r, o := &s.recording, s.options
	outside, where := tuning{}, "its name"
	if path, t := portaPackSettings(s.path); path != "" {
		outside, where = t, fmt.Sprintf("%q", filepath.Base(path))
	} else {
		outside, _ = tuningInName(s.path, s.format)
	}
	if !r.Array.DType.IsComplex() { // a radio's centre is that of its I/Q samples
		outside.center = 0
	}

	var taken []string
	settle := func(what, flag string, given *float64, inContents, inName float64) float64 {
		own := cmp.Or(inContents, inName)
		switch {
		case given != nil && own != 0 && differ(*given, own):
			s.note("the %s is %.12g Hz from %s, in place of the file's %.12g Hz", what, *given, flag, own)
		case given == nil && inContents == 0 && inName != 0:
			taken = append(taken, fmt.Sprintf("a %s of %.12g Hz", what, inName))
		case given == nil && inName != 0 && differ(inContents, inName):
			s.note("the %s is %.12g Hz from its contents, though %s says %.12g Hz", what, inContents, where, inName)
		}
		if given != nil {
			return *given
		}
		return own
	}
	r.Rate = settle("sample rate", "--fs", o.Rate, r.Rate, outside.rate)
	r.Center = settle("centre frequency", "--fc", o.Center, r.Center, outside.center)
	if taken != nil {
		s.note("taking %s from %s", strings.Join(taken, " and "), where)
	}
}

// differ reports whether two frequencies differ by more than the rounding of a time column could explain.
func differ(a, b float64) bool { return math.Abs(a-b) > 1e-6*math.Abs(b) }
