package bands

import (
	"fmt"
	"math"

	"github.com/fftq/fftq/internal/op/param"
)

// addOctaves adds IEC 61260's base-ten bands, in which an octave is a ratio of 10^0.3. It takes those that are
// at least one bin wide and end within the spectrum. With a range, it takes only those that reach into the range.
func (b *Bank) addOctaves(s Spec) error {
	// at returns the frequency that lies so many bands above 1 kHz.
	at := func(bands float64) float64 { return 1000 * math.Pow(10, 0.3*bands/float64(s.number)) }
	wanted := param.Band{High: math.Inf(1)}
	if s.edges != nil {
		wanted = s.edges[0]
	}

	// With an odd number of bands in an octave, 1 kHz is a centre. With an even number, it is an edge.
	place := math.Floor(math.Log10(b.spectrum.BinWidth()/1000) * float64(s.number) / 0.3)
	if s.number%2 == 0 {
		place += 0.5
	}
	for ; at(place+0.5) <= b.spectrum.Rate/2; place++ {
		edges := param.Band{Low: at(place - 0.5), High: at(place + 0.5)}
		if edges.High-edges.Low >= b.spectrum.BinWidth() && edges.High > wanted.Low && edges.Low < wanted.High {
			b.add(at(place), edges)
		}
	}
	switch {
	case len(b.edges) == 0:
		return fmt.Errorf("no such band is as wide as a bin of %.6g Hz and ends below %.12g Hz; give a larger nperseg", b.spectrum.BinWidth(), b.spectrum.Rate/2)
	case len(b.edges) > MaxBands:
		return fmt.Errorf("that makes %d bands; at most %d are allowed", len(b.edges), MaxBands)
	}
	return nil
}
