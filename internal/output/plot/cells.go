package plot

import (
	"math"
	"slices"

	"github.com/fftq/fftq/internal/op"
)

// A cellAxis divides an axis into cells, in ascending order, with at most one cell for each pixel.
// Places are those of op.Axis. Bands are drawn evenly, whatever their centres.
type cellAxis struct {
	axis       *op.Axis
	firstPlace int
	places     int
	cells      int
	pixels     int
	lead       float64 // the fraction of an element that is drawn before its coordinate; 0.5 centres it
	lagRate    float64 // if not 0, the rate by which lags are shown in seconds

	// These are nil unless the scale is logarithmic, where cells have different numbers of places.
	starts  []int // the first place of each cell
	byPixel []int // the cell that each pixel shows
}

func newCellAxis(axis *op.Axis, pixels int) cellAxis {
	firstPlace, places := axis.Places()
	places = max(places, 1) // a live input may end before its first interval
	return cellAxis{axis: axis, firstPlace: firstPlace, places: places, cells: min(places, pixels), pixels: pixels, lead: 0.5}
}

// placeOf returns the place that has a coordinate.
func placeOf(axis *op.Axis, coordinate float64) float64 {
	return (coordinate - axis.Coordinate(0)) / axis.Step()
}

// positivePlaces is like Places, but leaves out zero and the coordinates below it.
func positivePlaces(axis *op.Axis) (first, count int) {
	const rounding = 0.01 // a coordinate that is so few steps above zero stands for zero
	first, count = axis.Places()
	skipped := int(min(max(math.Ceil(placeOf(axis, 0)+rounding)-float64(first), 0), float64(count)))
	return first + skipped, count - skipped
}

// newLogCellAxis divides the positive part of an axis. A cell is the places that fall on one pixel.
func newLogCellAxis(axis *op.Axis, pixels int) cellAxis {
	a := newCellAxis(axis, pixels)
	a.firstPlace, a.places = positivePlaces(axis)
	a.starts = []int{a.firstPlace}
	end := a.firstPlace + a.places
	s := a.scale()
	placeAt := func(pixel float64) float64 {
		return placeOf(axis, math.Pow(10, s.low+(s.high-s.low)*pixel/float64(pixels)))
	}

	shown := make([]int, pixels) // a place for each pixel
	for pixel := range pixels {
		from := max(int(math.Ceil(placeAt(float64(pixel)))), a.firstPlace)
		to := min(int(math.Ceil(placeAt(float64(pixel+1)))), end)
		if from >= to { // the pixel lies between two places
			nearest := int(math.Round(placeAt(float64(pixel) + 0.5)))
			shown[pixel] = min(max(nearest, a.firstPlace), end-1)
			continue
		}
		shown[pixel] = from
		if from > a.firstPlace {
			a.starts = append(a.starts, from)
		}
	}
	a.cells = len(a.starts)
	for _, place := range shown {
		a.byPixel = append(a.byPixel, a.cellOfPlace(place))
	}
	return a
}

func (a cellAxis) isLog() bool { return a.starts != nil }

// isReduced reports whether some cell stands for several elements.
func (a cellAxis) isReduced() bool { return a.cells < a.places }

// notDrawn is the cell of an element that a logarithmic scale leaves out.
const notDrawn = -1

// cellOf returns the cell that element i falls in.
func (a *cellAxis) cellOf(i int) int { return a.cellOfPlace(a.axis.Place(i)) }

func (a *cellAxis) cellOfPlace(place int) int {
	if a.starts == nil {
		return int(int64(place-a.firstPlace) * int64(a.cells) / int64(a.places))
	}
	cell, isStart := slices.BinarySearch(a.starts, place)
	if isStart {
		return cell
	}
	return cell - 1
}

// cellAt returns the cell that a pixel of an image shows.
func (a *cellAxis) cellAt(pixel int) int {
	if a.byPixel != nil {
		return a.byPixel[pixel]
	}
	return pixel * a.cells / a.pixels
}

// coordinate returns where a place, which may lie between two elements, is on the scale.
func (a cellAxis) coordinate(place float64) float64 {
	if a.lagRate != 0 {
		return a.axis.Coordinate(place) / a.lagRate
	}
	return a.axis.Coordinate(place)
}

// middleOfElement returns the coordinate at which element i is drawn.
func (a cellAxis) middleOfElement(i int) float64 {
	return a.coordinate(float64(a.axis.Place(i)) + 0.5 - a.lead)
}

// middleOfCell returns the coordinate at which a cell is drawn.
func (a cellAxis) middleOfCell(cell int) float64 {
	if !a.isLog() {
		return a.coordinate(float64(a.firstPlace) - a.lead + (float64(cell)+0.5)*float64(a.places)/float64(a.cells))
	}
	end := a.firstPlace + a.places
	if cell+1 < a.cells {
		end = a.starts[cell+1]
	}
	return a.coordinate(float64(a.starts[cell]+end-1) / 2)
}

// scale returns the scale from the outer edge of the first cell to that of the last.
func (a cellAxis) scale() scale {
	kind := a.axis.Kind
	edge := float64(a.firstPlace) - a.lead
	s := scale{name: capital(string(kind)), low: a.coordinate(edge), high: a.coordinate(edge + float64(a.places))}
	switch {
	case a.lagRate != 0:
		s.unit = "s"
	case a.axis.Unit != "":
		s.unit = a.axis.Unit
	case kind == op.Frequency:
		s.unit = "cycles/sample"
	case kind == op.Time || kind == op.Lag:
		s.unit = "samples"
		s.whole = true
	default:
		s.whole = true
	}

	switch {
	case a.axis.Listed != nil:
		s.name = "Band centre"
		s.listed = a.axis.Listed
	case a.isLog():
		// Half a bin below the first may be a long way on this scale, or not on it at all.
		s.low = math.Log10(max(s.low, 0.9*a.coordinate(float64(a.firstPlace))))
		s.high = math.Log10(s.high)
		s.log = true
		s.isLogFrequency = true
	}
	return s.widened()
}
