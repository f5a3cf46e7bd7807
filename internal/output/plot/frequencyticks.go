package plot

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// This file has the ticks of the frequency scales that are not even: a logarithmic one, and one of bands.

// logFrequencyTicks puts ticks at 1, 2 and 5 times the powers of ten, or at fewer if those would crowd.
func (s scale) logFrequencyTicks(maxTicks int) (ticks []tick, title string) {
	decades := s.high - s.low
	if decades < 1 { // too few of those, so take the round values of an even scale
		even := scale{name: s.name, unit: s.unit, low: math.Pow(10, s.low), high: math.Pow(10, s.high)}.widened()
		ticks, title = even.ticks(maxTicks * 2 / 3)
		for i := range ticks {
			ticks[i].fraction = s.fraction(even.low + ticks[i].fraction*(even.high-even.low))
		}
		return ticks, title
	}
	factors := []float64{1, 2, 5}
	if 2*decades > float64(maxTicks) {
		factors = factors[:1]
	}
	for _, value := range s.multiples(factors) {
		ticks = append(ticks, tick{fraction: s.fraction(value), label: shortNumber(value, 1)})
	}
	return ticks, s.title(s.unit)
}

// minorTicks returns the fractions at which a logarithmic frequency scale has a line with no label.
func (s scale) minorTicks() (fractions []float64) {
	if !s.isLogFrequency || s.high-s.low < 1 {
		return nil
	}
	for _, value := range s.multiples([]float64{2, 3, 4, 5, 6, 7, 8, 9}) {
		fractions = append(fractions, s.fraction(value))
	}
	return fractions
}

// multiples returns the values on a logarithmic scale that are one of the factors times a power of ten.
func (s scale) multiples(factors []float64) (values []float64) {
	for exponent := int(math.Floor(s.low)); float64(exponent) <= s.high; exponent++ {
		for _, factor := range factors {
			value := factor * math.Pow10(exponent)
			if at := math.Log10(value); at >= s.low && at <= s.high {
				values = append(values, value)
			}
		}
	}
	return values
}

// bandTicks labels evenly spaced bands by their centres. One of them is 1 kHz, if a band has that centre, as octaves do.
func (s scale) bandTicks(maxTicks int) (ticks []tick, title string) {
	stride := (len(s.listed) + maxTicks - 1) / maxTicks
	first := max(slices.Index(s.listed, 1000), 0) % stride
	digits := s.bandDigits()
	for band := first; band < len(s.listed); band += stride {
		ticks = append(ticks, tick{fraction: s.fraction(float64(band)), label: shortNumber(s.listed[band], digits)})
	}
	return ticks, s.title(s.unit)
}

// bandDigits returns how many digits tell each band's centre from the next one's.
func (s scale) bandDigits() int {
	digits := 3
	for i := 1; i < len(s.listed); i++ {
		if gap := math.Abs(s.listed[i] - s.listed[i-1]); gap > 0 && s.listed[i] != 0 {
			needed := int(math.Floor(math.Log10(math.Abs(s.listed[i])))-math.Floor(math.Log10(gap))) + 1
			digits = max(digits, min(needed, 12))
		}
	}
	return digits
}

// shortNumber writes a frequency as engineers do on an axis: 0.5, 63.1, 2k or 433.92M.
func shortNumber(value float64, digits int) string {
	prefix := ""
	for _, larger := range []string{"k", "M", "G", "T"} {
		if math.Abs(value) >= 1000 {
			value /= 1000
			prefix = larger
		}
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64) // it reads all that FormatFloat writes
	return withMinusSign(strconv.FormatFloat(rounded, 'g', -1, 64)) + prefix
}

// withMinusSign replaces hyphens.
func withMinusSign(number string) string { return strings.ReplaceAll(number, "-", "−") }
