package plot

import (
	"math"

	"gonum.org/v1/plot/vg"
)

// A transfer function is drawn as its magnitude, with its phase and its coherence in smaller areas below.
const (
	magnitudeHeight = 400
	smallAreaHeight = 200
	areaGap         = 24
)

func (f *figure) transferHeight() vg.Length {
	if f.coherence == nil {
		return magnitudeHeight + areaGap + smallAreaHeight
	}
	return magnitudeHeight + 2*(areaGap+smallAreaHeight)
}

// readTransferCurves returns the curves that go below the magnitude.
func (f *figure) readTransferCurves(columns cellAxis) ([]curves, error) {
	phases, err := f.readPhases(columns)
	if err != nil {
		return nil, err
	}
	phaseScale := scale{name: "Phase", unit: "degrees", low: -maxPhase, high: maxPhase, fixedStep: 90}
	below := []curves{{grids: phases, scale: phaseScale, height: smallAreaHeight, withTroughs: true, wraps: true}}
	if f.coherence == nil {
		return below, nil
	}

	coherences, err := f.readLines(f.coherence, math.Hypot, columns)
	// Its dips are what matters, since they show where the transfer function is not to be trusted.
	coherenceScale := scale{name: "Coherence", high: 1}
	return append(below, curves{grids: coherences, scale: coherenceScale.padded(0.06), height: smallAreaHeight, withTroughs: true}), err
}

// maxPhase lets a phase run past ±180°, so that one which hovers there does not jump from edge to edge.
const maxPhase = 220

// readPhases returns each array's phase in degrees. It reads them twice, with the jump at 180° and
// then with the jump at 0°, and takes for each cell the reading in which its phases lie closer together.
func (f *figure) readPhases(columns cellAxis) ([]grid, error) {
	degrees := func(re, im float64) float64 { return math.Atan2(im, re) * 180 / math.Pi }
	phases, err := f.readLines(f.data, degrees, columns)
	if err != nil {
		return nil, err
	}
	turned, err := f.readLines(f.data, func(re, im float64) float64 { return degrees(-re, -im) - 180 }, columns)
	if err != nil {
		return nil, err
	}
	for i, g := range phases {
		other := turned[i]
		for cell := range g.most {
			if other.most[cell]-other.least[cell] < g.most[cell]-g.least[cell] {
				g.least[cell], g.most[cell] = other.least[cell], other.most[cell]
			}
		}
		g.unwrap()
	}
	return phases, nil
}

// unwrap turns each cell of phases to lie near the one before, as far as maxPhase allows.
func (g *grid) unwrap() {
	var previous float64
	for cell := range g.most {
		middle := g.middle(cell)
		if math.IsNaN(middle) {
			continue
		}
		wanted := previous + math.Remainder(middle-previous, 360)
		if math.Abs(wanted) > maxPhase {
			wanted = math.Remainder(wanted, 360)
		}
		g.least[cell] += wanted - middle
		g.most[cell] += wanted - middle
		previous = wanted
	}
}

func (g *grid) middle(cell int) float64 { return (g.least[cell] + g.most[cell]) / 2 }
