package mat

import (
	"fmt"
	"math"

	"github.com/fftq/fftq/internal/sample"
)

// isRate reports whether v is a real scalar with the name of a sample rate.
func (v *variable) isRate() bool {
	return v.class.isNumeric() && !v.complex && !v.logical && v.count() == 1 && NamesRate(v.ownName())
}

// readRate sets v.rate from a stream that has just read v's header.
func (s *stream) readRate(v *variable) error {
	p, err := s.openPart(v)
	if err != nil {
		return err
	}
	value, err := p.read(1, sample.Float64)
	if err != nil {
		return err
	}
	v.rate = loadNumber(value, sample.Float64)
	return nil
}

// nearestRate is findRate for the innermost struct around v that states a rate, or else for the file's own variables.
func nearestRate(v *variable, variables []*variable) (rate float64, note string) {
	for owner := v.parent; owner != nil; owner = owner.parent {
		if rate, note := findRate(owner.fields); note != "" {
			return rate, note
		}
	}
	return findRate(variables)
}

// findRate returns the sample rate that the variables state, or 0, and a note if they state any.
func findRate(variables []*variable) (rate float64, note string) {
	rates := filter(variables, func(v *variable) bool { return v.rate > 0 && !math.IsInf(v.rate, 0) })
	if len(rates) == 0 {
		return 0, ""
	}
	first := rates[0]
	for _, other := range rates[1:] {
		if other.rate != first.rate {
			return 0, fmt.Sprintf("no sample rate is taken from the file, since %.64q is %v and %.64q is %v; --fs gives one",
				first.name, first.rate, other.name, other.rate)
		}
	}
	return first.rate, fmt.Sprintf("the sample rate, %.12g Hz, is from the variable %.64q", first.rate, first.name)
}
