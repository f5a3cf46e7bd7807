package plot

import (
	"cmp"
	"math"
	"slices"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/schema"
)

// How far below its peak a plot reaches, in dB. Rounding noise, far below, would squeeze all the rest.
const (
	lineDepth  = 160
	imageDepth = 100
)

// darkest is the fraction of an image's cells that get its darkest colour. The deepest nulls of noise are not worth any of the scale.
const darkest = 0.02

// quantity returns what the drawn values are: "power", "magnitude", "phase", or "value" for real numbers of either sign.
func quantity(o *axes.Output) string {
	if o.Sizes.OutType.IsComplex() {
		return "magnitude"
	}
	if v := o.Sizes.Params.Value; v != "complex" {
		return cmp.Or(v, "value")
	}
	return "value"
}

func isSigned(o *axes.Output) bool { return quantity(o) == "value" || quantity(o) == "phase" }

// isCoherence reports whether the values lie from 0 to 1.
func isCoherence(o *axes.Output) bool {
	p := &o.Sizes.Params
	return o.Job.Op == schema.Coherence && !p.DB && p.Filters == nil && p.Bands == ""
}

func valueTitle(o *axes.Output) (name, unit string) {
	p := &o.Sizes.Params
	name = capital(quantity(o))
	if p.DB {
		unit = "dB"
	}
	switch {
	case p.Value == "phase":
		unit = "rad"
	case o.Task.Quantity.Name != "":
		name = o.Task.Quantity.Name
		if o.Task.Quantity.PerHertz && o.Rate != 0 {
			unit = cmp.Or(unit, "units²") + "/Hz"
		}
	}
	return name, cmp.Or(o.ValueUnit(), unit)
}

// valueScale returns the scale that shows the grids best.
func valueScale(o *axes.Output, grids []grid) (s scale) {
	s.name, s.unit = valueTitle(o)
	var values []float64
	for _, g := range grids {
		values = append(values, g.most...)
		if isSigned(o) && !isImage(o) {
			values = append(values, g.least...)
		}
	}
	values = slices.DeleteFunc(values, math.IsNaN)
	slices.Sort(values)
	if len(values) == 0 {
		return s.widened()
	}
	s.low, s.high = values[0], values[len(values)-1]

	p := &o.Sizes.Params
	isPower := quantity(o) == "power" || o.Task.Quantity.IsPower
	perDecade := 10.0 // decibels
	if quantity(o) == "magnitude" && !isPower {
		perDecade = 20
	}
	last := o.Last()
	isSpectrum := last.Kind == op.Frequency || last.Kind == op.Filter && last.Filtered != op.Index
	switch {
	case p.DB:
		floor := *p.DBFloor + math.Abs(*p.DBFloor)*1e-6 // it may have been rounded to single precision
		low, reach := lowest(o, values, floor)
		if s.high <= floor { // silence belongs at the bottom
			s.high += 10
		}
		s.low = min(max(low, s.high-reach), s.high-1)
	case isCoherence(o):
		s.low, s.high = 0, 1
	case isSigned(o) || s.low < 0: // a filter's weights may be negative
	case isSpectrum && s.high > 0 && (isPower || o.Task.Quantity.IsRatio || isImage(o)):
		low, reach := lowest(o, values, 0)
		from, to := math.Log10(low), math.Log10(s.high)
		if to-from >= 2 { // with fewer decades, too few ticks
			s.low, s.high = max(from, to-reach/perDecade), to
			s.log = true
			break
		}
		fallthrough
	default:
		s.low = 0
	}
	return s.widened()
}

// lowest returns the least of the sorted values that is worth showing, and how many dB below its peak the plot may reach.
// Values at the floor stand for silence. They are left out, unless all the others are equal.
func lowest(o *axes.Output, values []float64, floor float64) (low, depth float64) {
	low, depth = values[0], lineDepth
	above := values[len(values)-1:]
	if i := slices.IndexFunc(values, func(v float64) bool { return v > floor }); i >= 0 {
		above = values[i:]
	}
	skip := 0
	if isImage(o) {
		skip, depth = int(darkest*float64(len(above))), imageDepth
	}
	if above[skip] < above[len(above)-1] {
		low = above[skip]
	}
	return low, depth
}
