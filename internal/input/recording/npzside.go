package recording

import (
	"archive/zip"
	"math"
	"slices"
	"strings"

	"github.com/fftq/fftq/internal/input/mat"
	"github.com/fftq/fftq/internal/input/npy"
)

// This file reads the side arrays of a .npz: those that describe its signal.

// outputKey is the key of the signal or the spectrum in fftq's own archives.
const outputKey = "output"

// An npzArchive is the arrays of a .npz.
type npzArchive struct {
	keys    []string // in the archive's order
	members map[string]*zip.File
}

func newNpzArchive(files []*zip.File) npzArchive {
	a := npzArchive{members: map[string]*zip.File{}}
	for _, f := range files {
		key, isArray := strings.CutSuffix(f.Name, ".npy")
		if isArray && a.members[key] == nil {
			a.keys = append(a.keys, key)
			a.members[key] = f
		}
	}
	return a
}

// withSideArray calls use with an array, unless it is missing or cannot be opened.
func (a npzArchive) withSideArray(key string, use func(npy.SideArray)) {
	if a.members[key] == nil {
		return
	}
	member, err := a.members[key].Open()
	if err != nil {
		return
	}
	defer member.Close()
	use(npy.OpenSideArray(member))
}

// isAxis reports whether an array holds the coordinates of another, or the window of its frames.
func (a npzArchive) isAxis(key string) bool {
	return mat.NamesTimes(key) || (a.members[outputKey] != nil && (key == "freqs" || key == "lags" || key == windowKey))
}

// isSetting reports whether an array is a scalar, a rate, a centre or text.
func (a npzArchive) isSetting(key string) (isSetting bool) {
	a.withSideArray(key, func(array npy.SideArray) {
		hasTuningName := mat.NamesRate(key) || namesCenter(key)
		isSetting = array.IsScalar() || array.IsText() || (hasTuningName && array.Count == 1)
	})
	return isSetting
}

func namesCenter(key string) bool { return strings.EqualFold(key, "fc") }

// number returns the value of an array of one finite number, and otherwise 0.
func (a npzArchive) number(key string) (x float64) {
	a.withSideArray(key, func(array npy.SideArray) {
		if array.Count == 1 {
			x, _ = array.Ends()
		}
	})
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return 0
	}
	return x
}

// useSideArrays completes the recording of the chosen array, whose header has been read.
func (s *source) useSideArrays(a npzArchive, chosen string) {
	if a.isAxis(chosen) {
		return
	}
	s.useNpzTuning(a, chosen)
	// Archives of earlier releases lack is_iq, but only a radio's samples have a centre.
	r := &s.recording
	r.IQ = r.Array.DType.IsComplex() && (a.number("is_iq") != 0 || r.Center != 0)
	if chosen == outputKey && s.options.Axis == nil && !s.mustPair() {
		s.useNpzChannels(a)
		r.Framing = a.framing()
	}
}

// useNpzTuning takes the rate and the centre from the archive's numbers of such names.
func (s *source) useNpzTuning(a npzArchive, chosen string) {
	r := &s.recording
	var rateKey, centerKey string
	for _, key := range a.keys {
		if !mat.NamesRate(key) {
			continue
		}
		switch rate := a.number(key); {
		case rate <= 0:
		case r.Rate == 0:
			r.Rate, rateKey = rate, key
		case rate != r.Rate:
			s.note("no sample rate is taken from the file, since %s is %v and %s is %v; --fs gives one", rateKey, r.Rate, key, rate)
			r.Rate = 0
			return
		}
	}
	if r.Rate == 0 {
		return
	}
	if i := slices.IndexFunc(a.keys, namesCenter); i >= 0 {
		centerKey = a.keys[i]
		r.Center = a.number(centerKey)
	}
	if chosen == outputKey {
		a.withSideArray("freqs", func(freqs npy.SideArray) { r.SpectrumOf = pointsOf(freqs, r.Rate) })
	}
	switch {
	case r.SpectrumOf != 0 || s.options.Rate != nil:
	case r.Center != 0 && s.options.Center == nil:
		s.note("taking a sample rate of %.12g Hz and a centre frequency of %.12g Hz from its arrays %s and %s", r.Rate, r.Center, rateKey, centerKey)
	default:
		s.note("taking a sample rate of %.12g Hz from its array %s", r.Rate, rateKey)
	}
}

// pointsOf returns the length of the transform that has these bins, or 0 if there are none. It measures
// from the first bin to the last, since a high centre leaves few digits in the step between two neighbours.
func pointsOf(freqs npy.SideArray, rate float64) int {
	if freqs.Count < 2 {
		return int(freqs.Count)
	}
	first, last := freqs.Ends()
	width := last - first
	if width < 0 { // they have wrapped round to the negative frequencies
		width += rate
	}
	if !(width > 0) {
		return 0
	}
	points := math.Round(float64(freqs.Count-1) * rate / width)
	return int(min(max(points, 1), 1<<53))
}

// useNpzChannels takes the names of the channels, if those lie along the first axis. With --every, times lie along it.
func (s *source) useNpzChannels(a npzArchive) {
	var names []string
	var times int64
	a.withSideArray("channels", func(array npy.SideArray) { names = array.Strings() })
	a.withSideArray("times", func(array npy.SideArray) { times = array.Count })
	if len(s.axes) > 1 && len(names) == s.axes[0].Len && int64(len(names)) != times {
		s.recording.Channels = names
	}
}
