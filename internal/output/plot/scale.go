package plot

import (
	"math"
	"strconv"
	"strings"
)

// A scale is the range of values that an axis of a plot, or its colour bar, spans.
type scale struct {
	name, unit string
	low, high  float64 // for a log scale, their logarithms to base 10
	log        bool
	whole      bool    // ticks fall only on whole numbers
	descends   bool    // low is at the top
	fixedStep  float64 // if not 0, the whole number between two ticks

	isLogFrequency bool      // ticks are labelled in hertz, and not as powers of ten
	listed         []float64 // if not nil, the scale counts bands, and these are their centres
}

// widened returns a scale whose range is wide enough to divide into ticks.
func (s scale) widened() scale {
	size := s.magnitude()
	drawable := size > 1/largest && size <= 2*largest // false for NaN too
	switch {
	case !drawable:
		s.low = 0
		s.high = 1
	case s.high-s.low < size*1e-14:
		s.low -= size / 10
		s.high += size / 10
	}
	return s
}

// magnitude returns the largest absolute value on the scale.
func (s scale) magnitude() float64 { return max(math.Abs(s.low), math.Abs(s.high)) }

// padded adds a fraction of the range at each end.
func (s scale) padded(fraction float64) scale {
	pad := (s.high - s.low) * fraction
	s.low -= pad
	s.high += pad
	return s
}

// fraction says how far along the scale v is, from 0 to 1. A value beyond an end is at that end.
func (s scale) fraction(v float64) float64 {
	if s.log {
		v = math.Log10(v)
	}
	return s.directed(min(max((v-s.low)/(s.high-s.low), 0), 1))
}

// directed turns a fraction of the way from low to high into one along the page.
func (s scale) directed(fraction float64) float64 {
	if s.descends {
		return 1 - fraction
	}
	return fraction
}

type tick struct {
	fraction float64 // of the way along the scale
	label    string
}

// ticks returns round values on the scale, up to about maxTicks of them. It also
// returns the scale's title, which names the unit that their labels are in.
func (s scale) ticks(maxTicks int) (ticks []tick, title string) {
	maxTicks = max(maxTicks, 2)
	switch {
	case s.listed != nil:
		return s.bandTicks(maxTicks)
	case s.isLogFrequency:
		return s.logFrequencyTicks(maxTicks)
	}
	step, stepExponent := s.tickStep(maxTicks)
	unitExponent, unit := withSIPrefix(s.unit, s.magnitude())
	if s.log { // the magnitude is that of a logarithm
		unitExponent, unit = 0, s.unit
	}
	unitSize := math.Pow10(unitExponent)
	magnitude := s.magnitude() / unitSize
	useExponent := magnitude < 1e-3 || (magnitude >= 1e7 && !s.whole)
	decimals := max(unitExponent-stepExponent, 0)

	for i := range maxTicks + 2 {
		value := (math.Ceil(s.low/step) + float64(i)) * step
		if value > s.high {
			break
		}
		var label string
		switch {
		case s.log:
			label = "1e" + strconv.FormatFloat(value/unitSize, 'f', decimals, 64)
		case useExponent:
			digits := int(math.Log10(s.magnitude()/step)) + 2
			label = strconv.FormatFloat(value/unitSize, 'g', digits, 64)
		default:
			label = strconv.FormatFloat(value/unitSize, 'f', decimals, 64)
		}
		ticks = append(ticks, tick{fraction: s.directed((value - s.low) / (s.high - s.low)), label: withMinusSign(label)})
	}
	return ticks, s.title(unit)
}

func (s scale) title(unit string) string {
	if unit == "" {
		return s.name
	}
	return s.name + " (" + unit + ")"
}

// tickStep returns the distance between ticks, which is 1, 2 or 5 times ten to the exponent.
func (s scale) tickStep(maxTicks int) (step float64, exponent int) {
	if s.fixedStep != 0 {
		return s.fixedStep, 0
	}
	span := s.high - s.low
	exponent = int(math.Floor(math.Log10(span / float64(maxTicks))))
	if s.whole || s.log {
		exponent = max(exponent, 0)
	}
	step = math.Pow10(exponent)
	for _, factor := range []float64{2, 2.5, 2} { // from 1 to 2, 5 and 10
		if span/step > float64(maxTicks) {
			step *= factor
		}
	}
	if step > 9*math.Pow10(exponent) {
		exponent++
	}
	return step, exponent
}

// withSIPrefix gives hertz and seconds the SI prefix that suits values up to
// magnitude. It returns the prefix's power of ten, and the unit with the prefix.
func withSIPrefix(unit string, magnitude float64) (exponent int, prefixed string) {
	if unit != "Hz" && unit != "s" {
		return 0, unit
	}
	// Radio engineers say 1090 MHz and not 1.09 GHz, so a prefix is used for values from 3 to 3000.
	thousands := int(math.Floor(math.Log10(magnitude/3) / 3))
	thousands = min(max(thousands, -4), 4)
	if unit == "s" && thousands > 0 { // nobody says kiloseconds
		thousands = 0
	}
	if magnitude >= 1 && thousands < 0 { // 2 Hz, and not 2000 mHz
		thousands = 0
	}
	prefixes := []string{"p", "n", "µ", "m", "", "k", "M", "G", "T"}
	return 3 * thousands, prefixes[thousands+4] + unit
}

func capital(s string) string { return strings.ToUpper(s[:1]) + s[1:] }
