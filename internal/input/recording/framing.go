package recording

import "github.com/fftq/fftq/internal/input/npy"

// windowKey is the key of the window in the archive of an stft.
const windowKey = "window"

// Framing says how an stft cut its frames.
type Framing struct {
	Window   []float64 // nil if the archive does not have its values
	Overlap  int
	Points   int // of the transform
	Centered bool
	Shifted  bool // its first bin is not that of zero frequency
}

// framing returns nil unless the archive is that of an stft.
func (a npzArchive) framing() *Framing {
	if a.members["noverlap"] == nil || a.members["nfft"] == nil {
		return nil
	}
	whole := func(key string) int { return int(min(max(a.number(key), 0), 1<<53)) }
	f := &Framing{Overlap: whole("noverlap"), Points: whole("nfft"), Centered: a.number("center") != 0}
	a.withSideArray(windowKey, func(window npy.SideArray) { f.Window = window.Numbers() })
	a.withSideArray("freqs", func(freqs npy.SideArray) {
		first, _ := freqs.Ends()
		f.Shifted = first != a.number("fc")
	})
	return f
}
