package op

import "cmp"

// AxisKind is what an axis measures. It is also the axis's name in a table.
type AxisKind string

// The kinds of axis.
const (
	Frequency AxisKind = "frequency"
	Time      AxisKind = "time"
	Lag       AxisKind = "lag"
	Filter    AxisKind = "filter"
	Index     AxisKind = "index"
)

// Axis gives the coordinate of each element along one axis. It holds no list of
// them, since an axis may be as long as a recording.
//
// The coordinates lie on an ascending, even scale. An element's place on that
// scale differs from its index where a spectrum wraps around or is cut.
type Axis struct {
	Kind AxisKind
	Unit string // "Hz", "s", or "" where it counts in samples
	Len  int
	// Filtered is, for an axis of filters, the kind of the axis that they were applied to.
	Filtered AxisKind

	// Listed, if not nil, has the coordinates in place of the even scale. Bands have such centres.
	Listed []float64

	lastShort        float64 // the fraction of a step by which the last element comes early
	rotation, period int     // element i has the place (i + rotation) mod period

	// A coordinate is offset + (origin + place·step) / divisor. Dividing last keeps round coordinates round.
	offset, origin, step, divisor float64
}

// Counting returns an axis whose coordinates are 0 to n−1.
func Counting(kind AxisKind, n int) Axis {
	return Axis{Kind: kind, Len: n, period: max(n, 1), step: 1, divisor: 1}
}

// Intervals returns an axis of n times, so many seconds apart.
func Intervals(n int, seconds float64) Axis {
	a := Counting(Time, n)
	a.Unit = "s"
	a.step = seconds
	return a
}

// sampleTimes returns the times of n samples.
func sampleTimes(n int, rate float64) Axis {
	a := Counting(Time, n)
	if rate != 0 {
		a.Unit = "s"
		a.divisor = rate
	}
	return a
}

// frequencies returns the bins of a transform of n points, in NumPy's order.
func frequencies(n int, rate float64, twoSided bool) Axis {
	a := Counting(Frequency, n/2+1)
	step := cmp.Or(rate, 1)
	if twoSided {
		a = Counting(Frequency, n)
		a.rotation = n / 2
		a.origin = -float64(n/2) * step
	}
	a.step = step
	a.divisor = float64(n)
	if rate != 0 {
		a.Unit = "Hz"
	}
	return a
}

// At returns the coordinate of element i.
func (a *Axis) At(i int) float64 {
	switch {
	case a.Listed != nil:
		return a.Listed[i]
	case i == a.Len-1:
		return a.Coordinate(float64(a.Place(i)) - a.lastShort)
	}
	return a.Coordinate(float64(a.Place(i)))
}

// Step returns the distance between two places.
func (a *Axis) Step() float64 { return a.step / a.divisor }

// IsWrapped reports whether the coordinates do not ascend, as in a two-sided spectrum that is not shifted.
func (a *Axis) IsWrapped() bool { return a.Place(0)+a.Len > a.period }

// Delay makes an axis of times or lags count from so many samples before the input's first. rate is the input's, or 0.
func (a *Axis) Delay(samples int, rate float64) {
	switch {
	case a.Kind != Time && a.Kind != Lag:
	case a.Unit == "":
		a.origin += float64(samples) * a.divisor
	default:
		a.origin += float64(samples) * (a.divisor / rate)
	}
}

// Place returns where element i is on the ascending scale.
func (a *Axis) Place(i int) int { return (i + a.rotation) % a.period }

// Places returns the lowest place of any element, and how many there are from it to the highest.
func (a *Axis) Places() (first, count int) {
	if a.IsWrapped() {
		return 0, a.period
	}
	return a.Place(0), a.Len
}

// Coordinate returns the coordinate of a place, which may lie between two elements.
func (a *Axis) Coordinate(place float64) float64 {
	return a.offset + (a.origin+place*a.step)/a.divisor
}

// Axes returns the axes of one output array, after the steps that follow the
// operation. The rate and the centre frequency, in Hz, belong to the input's last axis.
func (t *Task) Axes(rate, center float64) []Axis {
	axes := t.Op.Axes(t, rate)
	last := &axes[len(axes)-1]
	if last.Kind == Frequency {
		last.offset = center
	}
	if shift.Of(t.Params) {
		for i := len(axes) - t.Rank; i < len(axes); i++ {
			axes[i].rotation += axes[i].Len - axes[i].Len/2
		}
	}
	if bins.In(t.Params) {
		kept := bins.Of(t.Params)
		last.rotation += kept.From
		last.Len = kept.To - kept.From
	}
	if filters.In(t.Params) {
		filtered := last.Kind
		*last = Counting(Filter, t.Out[len(t.Out)-1])
		last.Filtered = filtered
	}
	if t.bank != nil {
		unit := last.Unit
		*last = Counting(Frequency, len(t.bank.Centres))
		last.Unit = unit
		last.Listed = t.bank.Centres
	}
	return axes
}

// Tuning returns the sample rate and the centre frequency of the output's signal, given those of the input. Only resample changes them.
func (t *Task) Tuning(rate, center float64) (newRate, newCenter float64) {
	if tune.In(t.Params) {
		center = tune.Of(t.Params)
	}
	if up.In(t.Params) {
		rate = rate * float64(up.Of(t.Params)) / float64(down.Of(t.Params))
	}
	return rate, center
}
