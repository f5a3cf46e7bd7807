package axes

// Kind is what an axis measures. It is also the axis's name in a table.
type Kind string

// The kinds of axis.
const (
	Frequency Kind = "frequency"
	Time      Kind = "time"
	Lag       Kind = "lag"
	Filter    Kind = "filter"
	Index     Kind = "index"
)

// Axis gives the coordinate of each element along one axis. It holds no list of
// them, since an axis may be as long as a recording.
//
// The coordinates lie on an ascending, even scale. An element's place on that
// scale differs from its index where a spectrum wraps around or is cut.
type Axis struct {
	Kind Kind
	Unit string // "Hz", "s", or "" where it counts in samples
	Len  int

	turn, period int // element i has the place (i + turn) mod period

	// Dividing last keeps round coordinates round: offset + (origin + place·step) / per.
	offset, origin, step, per float64
}

// Counting returns an axis whose coordinates are 0 to n−1.
func Counting(kind Kind, n int) Axis {
	return Axis{Kind: kind, Len: n, period: max(n, 1), step: 1, per: 1}
}

// At returns the coordinate of element i.
func (a *Axis) At(i int) float64 { return a.Coordinate(float64(a.Place(i))) }

// Place returns where element i is on the ascending scale.
func (a *Axis) Place(i int) int { return (i + a.turn) % a.period }

// Places returns the lowest place of any element, and how many there are from it to the highest.
func (a *Axis) Places() (first, count int) {
	if first = a.Place(0); first+a.Len <= a.period {
		return first, a.Len
	}
	return 0, a.period
}

// Coordinate returns the coordinate of a place, which may lie between two elements.
func (a *Axis) Coordinate(place float64) float64 {
	return a.offset + (a.origin+place*a.step)/a.per
}
