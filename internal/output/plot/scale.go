package plot

import (
	"math"
	"strconv"
	"strings"

	"github.com/fftq/fftq/internal/op"
)

// A scale is the range that one side of a plot, or its colours, spans.
type scale struct {
	name, unit string
	low, high  float64 // exponents, if log
	log        bool
	whole      bool // ticks fall on whole numbers
}

func scaleOf(r ruler) scale {
	s := scale{name: capital(string(r.Kind)), unit: r.Unit, low: r.at(0), high: r.at(float64(r.cells))}
	switch {
	case r.Unit != "":
	case r.Kind == op.Frequency:
		s.unit = "cycles/sample"
	case r.Kind == op.Time || r.Kind == op.Lag:
		s.unit, s.whole = "samples", true
	default:
		s.whole = true
	}
	return s.widened()
}

// widened gives room to a range that is too narrow to divide.
func (s scale) widened() scale {
	size := max(math.Abs(s.low), math.Abs(s.high))
	switch {
	case !(size > 1/largest && size <= 2*largest):
		s.low, s.high = 0, 1
	case s.high-s.low < size*1e-14:
		s.low, s.high = s.low-size/10, s.high+size/10
	}
	return s
}

// padded adds a part of the range at each end.
func (s scale) padded(part float64) scale {
	pad := (s.high - s.low) * part
	s.low, s.high = s.low-pad, s.high+pad
	return s
}

// fraction says how far along the scale v is, from 0 to 1. A value beyond an end is at that end.
func (s scale) fraction(v float64) float64 {
	if s.log {
		v = math.Log10(v)
	}
	return min(max((v-s.low)/(s.high-s.low), 0), 1)
}

type tick struct {
	at    float64 // from 0 to 1
	label string
}

// ticks returns at most about so many round values, and the scale's title with the unit that they are in.
func (s scale) ticks(most int) (ticks []tick, title string) {
	span, size := s.high-s.low, max(math.Abs(s.low), math.Abs(s.high))
	exponent := int(math.Floor(math.Log10(span / float64(most))))
	if s.whole || s.log {
		exponent = max(exponent, 0)
	}
	step := math.Pow10(exponent)
	for _, factor := range []float64{2, 2.5, 2} {
		if span/step > float64(most) {
			step *= factor
		}
	}
	if step > 9*math.Pow10(exponent) {
		exponent++
	}
	power, unit := prefixed(s.unit, size)
	for i := range most + 2 {
		v := (math.Ceil(s.low/step) + float64(i)) * step
		if v > s.high {
			break
		}
		label := strconv.FormatFloat(v/math.Pow10(power), 'f', max(power-exponent, 0), 64)
		if scaled := size / math.Pow10(power); s.log {
			label = "1e" + label
		} else if scaled < 1e-3 || scaled >= 1e7 && !s.whole {
			label = strconv.FormatFloat(v/math.Pow10(power), 'g', int(math.Log10(size/step))+2, 64)
		}
		ticks = append(ticks, tick{(v - s.low) / span, strings.ReplaceAll(label, "-", "−")})
	}
	if unit == "" {
		return ticks, s.name
	}
	return ticks, s.name + " (" + unit + ")"
}

// prefixed returns the power of ten in which to show values up to size, and the unit with that SI prefix.
func prefixed(unit string, size float64) (int, string) {
	if unit != "Hz" && unit != "s" {
		return 0, unit
	}
	// Radio people say 1090 MHz, so a prefix lasts up to 3000.
	thousands := min(max(int(math.Floor(math.Log10(size/3)/3)), -4), 4)
	if unit == "s" && thousands > 0 || size >= 1 && thousands < 0 {
		thousands = 0
	}
	return 3 * thousands, []string{"p", "n", "µ", "m", "", "k", "M", "G", "T"}[thousands+4] + unit
}

func capital(s string) string { return strings.ToUpper(s[:1]) + s[1:] }
