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
	degrees := func(re, im float64) float64 { return math.Atan2(im, re) * 180 / math.Pi }
	phases, err := f.readLines(f.data, degrees, columns)
	if err != nil {
		return nil, err
	}
	phaseScale := scale{name: "Phase", unit: "degrees", low: -180, high: 180, fixedStep: 90}
	below := []curves{{grids: phases, scale: phaseScale.padded(0.06), height: smallAreaHeight, withTroughs: true}}
	if f.coherence == nil {
		return below, nil
	}

	coherences, err := f.readLines(f.coherence, math.Hypot, columns)
	// Its dips are what matters, since they show where the transfer function is not to be trusted.
	coherenceScale := scale{name: "Coherence", high: 1}
	return append(below, curves{grids: coherences, scale: coherenceScale.padded(0.06), height: smallAreaHeight, withTroughs: true}), err
}
