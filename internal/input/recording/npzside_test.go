package recording

import (
	"archive/zip"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/input/npy"
)

func scalarNpy(dtype string, x any) string { return string(npy.Header(dtype, nil)) + le(x) }

func floatsNpy(x ...float64) string { return string(npy.Header("float64", []int{len(x)})) + le(x) }

func TestNpzGivesItsSignalAndTuning(t *testing.T) {
	x, rate := bytesNpy("abc", 3), scalarNpy("int64", int64(8000))
	for _, c := range []struct {
		members []string
		want    tuning
		note    string
	}{
		{[]string{"fs", rate, "x", x, "fc", scalarNpy("float32", float32(5))}, tuning{8000, 5}, "from its arrays fs and fc"},
		{[]string{"Fs", rate, "x", x}, tuning{8000, 0}, "from its array Fs"},
		{[]string{"sr", floatsNpy(8000), "x", x}, tuning{8000, 0}, "from its array sr"},
		{[]string{"gain", rate, "x", x}, tuning{}, ""},
		{[]string{"t", floatsNpy(0, 1, 2), "x", x}, tuning{}, `reading "x" of the arrays`},
		{[]string{"time", x}, tuning{}, ""},
		{[]string{"x", x, "fs", rate, "sr", floatsNpy(9)}, tuning{}, "fs is 8000 and sr is 9"},
	} {
		r := openBytes(t, "x.npz", npz(zip.Deflate, c.members...), Options{})
		if data, got := readAll(t, r), (tuning{r.Rate, r.Center}); string(data) != "abc" || got != c.want {
			t.Errorf("with %s first, got %q and %v, want %v", c.members[0], data, got, c.want)
		}
		wantNote(t, r.Notes, c.note)
	}
}

func TestOurNpzKeepsItsChannelsNames(t *testing.T) {
	names := string(npy.Header("<U2", []int{2})) + le('é', rune(0), 'a', 'b')
	r := openBytes(t, "x.npz", npz(zip.Store, "output", bytesNpy("abcd", 2, 2), "lags", floatsNpy(0, 1), "channels", names), Options{})
	defer r.Close()
	if !slices.Equal(r.Channels, []string{"é", "ab"}) {
		t.Errorf("got %q", r.Channels)
	}
	wantNote(t, r.Notes, "")
}

func TestNpzIsIQIfItIsMarkedOrHasACentre(t *testing.T) {
	z := string(npy.Header("complex64", []int{1})) + le(complex64(1))
	for key, want := range map[string]bool{"is_iq": true, "fc": true, "gain": false} {
		r := openBytes(t, "x.npz", npz(zip.Store, "output", z, "fs", floatsNpy(8), key, scalarNpy("bool", true)), Options{})
		if r.IQ != want {
			t.Errorf("with %s, IQ is %v", key, r.IQ)
		}
		r.Close()
	}
}

func TestSpectrumAtAHighCentreKnowsItsLength(t *testing.T) {
	const points, rate, center = 1_000_000, 48e3, 10.489e9
	freqs := make([]float64, points)
	for i := range freqs {
		bin := (i+points/2)%points - points/2
		freqs[i] = center + float64(bin)*rate/points
	}
	shifted := slices.Sorted(slices.Values(freqs))
	for _, bins := range [][]float64{freqs, shifted, freqs[:points/2], freqs[points/2-1000 : points/2+1000]} {
		r := openBytes(t, "x.npz", npz(zip.Store, "output", bytesNpy("a", 1), "freqs", floatsNpy(bins...), "fs", floatsNpy(rate)), Options{})
		if r.SpectrumOf != points {
			t.Errorf("%d bins from %v Hz give %d points", len(bins), bins[0], r.SpectrumOf)
		}
		r.Close()
	}
}
