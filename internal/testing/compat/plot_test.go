package compat

import (
	"slices"
	"strings"
	"testing"
)

// A plot of a spectrogram asks today's workers for fewer rows, with a key that a release's do not know.
func TestPlotWithReleasedWorkers(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today version) {
		s, _ := newShell(t, today).serve()
		s.using(released).startWorker()
		const frames = 5000
		writeFile(t, s.path("in.cu8"), strings.Repeat("az", 16*frames))
		type shapes struct{ Output struct{ Shape []int } }
		got := decodeJSON[shapes](t, s.fftq(strings.Fields("submit in.cu8 --op spectrogram --nperseg 16 --noverlap 0 --plot out.png --json")...))
		if !slices.Equal(got.Output.Shape, []int{1, frames, 16}) || len(readFile(t, s.path("out.png"))) == 0 {
			t.Errorf("want a plot of all %d frames, and the output has the shape %v", frames, got.Output.Shape)
		}
	})
}
