package plot

// This file draws a batch that has returned only its peaks, and not the values between them.

func (f *figure) hasOnlyPeaks() bool { return f.Task.Peaks != nil }

// scaleOfValues returns the scale for the grids, or for the peaks if those are all there is.
func (f *figure) scaleOfValues(grids []grid) scale {
	if f.hasOnlyPeaks() {
		return f.scaleOfPeaks()
	}
	return valueScale(f.Output, grids)
}

// scaleOfPeaks returns a scale of values that reaches every peak.
func (f *figure) scaleOfPeaks() scale {
	var values []float64
	for _, peak := range f.peaks {
		values = append(values, clamp(peak.Value))
	}
	s := valueScale(f.Output, []grid{{least: values, most: values}})
	if !s.log && !f.Sizes.Params.DB { // so that the stems' lengths can be compared
		s.low = min(s.low, 0)
	}
	for _, value := range values {
		if value > 0 || !s.log {
			s.low = min(s.low, value)
		}
	}
	return s
}
