package recording

import (
	"archive/zip"
	"io"
	"math"
	"slices"

	"github.com/fftq/fftq/internal/input/npy"
)

// The keys under which fftq's own archives hold their sample rate and their centre frequency.
const (
	rateKey   = "fs"
	centerKey = "fc"
)

// useNpzTuning takes the rate and the centre from the archive's numbers of those names.
func (s *source) useNpzTuning(files []*zip.File, chosen *zip.File) {
	isAxis := slices.Contains([]string{"freqs.npy", "times.npy", "lags.npy"}, chosen.Name)
	rate := leadingNumbers(files, rateKey)
	if isAxis || len(rate) != 1 || !(rate[0] > 0 && rate[0] < math.Inf(1)) {
		return
	}
	r := &s.recording
	r.Rate = rate[0]
	if center := leadingNumbers(files, centerKey); len(center) == 1 && math.Abs(center[0]) < math.Inf(1) {
		r.Center = center[0]
	}
	if freqs := leadingNumbers(files, "freqs"); chosen.Name == "output.npy" && len(freqs) > 0 {
		r.SpectrumOf = 1
		if len(freqs) > 1 {
			points := math.Round(r.Rate / math.Abs(freqs[1]-freqs[0]))
			r.SpectrumOf = int(min(max(points, 1), 1<<53))
		}
		return
	}
	switch {
	case s.options.Rate != nil:
	case r.Center != 0 && s.options.Center == nil:
		s.note("taking a sample rate of %.12g Hz and a centre frequency of %.12g Hz from its arrays fs and fc", r.Rate, r.Center)
	default:
		s.note("taking a sample rate of %.12g Hz from its array fs", r.Rate)
	}
}

// leadingNumbers returns up to the first two numbers of an array in the archive. It returns none if there is no such array of real numbers.
func leadingNumbers(files []*zip.File, key string) []float64 {
	i := slices.IndexFunc(files, func(f *zip.File) bool { return f.Name == key+".npy" })
	if i < 0 {
		return nil
	}
	member, err := files[i].Open()
	if err != nil {
		return nil
	}
	defer member.Close()
	const usualHeaderBytes = 4 << 10
	start, err := io.ReadAll(io.LimitReader(member, usualHeaderBytes))
	if err != nil {
		return nil
	}
	return npy.LeadingNumbers(start, 2)
}
