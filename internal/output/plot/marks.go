package plot

import (
	"cmp"
	"image"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot/vg"

	"github.com/fftq/fftq/internal/output/peaktable"
)

const (
	markSize = 6
	// markSpacing is the side of the squares of which each gets at most one mark. It bounds the size of an SVG.
	markSpacing     = 6
	maxPeakLabels   = 12
	peakLabelSize   = 16
	imageMarkColour = 0x00e5ff // no shade of the palette is near it
)

// markedSquares has the squares of the page that have a mark.
type markedSquares map[image.Point]bool

// claim reports whether a point's square was free.
func (m markedSquares) claim(at vg.Point) bool {
	square := image.Pt(int(at.X/markSpacing), int(at.Y/markSpacing))
	wasFree := !m[square]
	m[square] = true
	return wasFree
}

func highestFirst(peaks []peaktable.Peak) []peaktable.Peak {
	return slices.SortedStableFunc(slices.Values(peaks), func(a, b peaktable.Peak) int { return cmp.Compare(b.Value, a.Value) })
}

// markPeaksOfLines puts a triangle over each peak. Over the highest it writes where they are, as far as there is space.
func (p *page) markPeaksOfLines(f *figure, frame frame, columns cellAxis) {
	marked := markedSquares{}
	var labels []vg.Rectangle
	for _, peak := range highestFirst(f.peaks) {
		tip := frame.point(columns.middleOfElement(peak.Index), peak.Value).Add(vg.Point{Y: 3})
		if columns.cellOf(peak.Index) == notDrawn || !marked.claim(tip) {
			continue
		}
		colour := lineColours()[slices.Index(f.arrays, peak.Array)]
		if f.hasOnlyPeaks() { // a stem stands in for the line
			p.stroke(colour, lineWidth, vg.Point{X: tip.X, Y: frame.area.Min.Y}, tip)
		}
		p.fill(colour, tip, tip.Add(vg.Point{X: -markSize, Y: 2 * markSize}), tip.Add(vg.Point{X: markSize, Y: 2 * markSize}))
		if len(labels) == maxPeakLabels {
			continue
		}

		label := positionLabel(frame.x, columns, peak.Index)
		half := vg.Point{X: p.textWidth(label, peakLabelSize)/2 + 4, Y: peakLabelSize / 2}
		middle := vg.Point{X: min(max(tip.X, frame.area.Min.X+half.X), frame.area.Max.X-half.X), Y: tip.Y + 2*markSize + 12}
		box := vg.Rectangle{Min: middle.Sub(half), Max: middle.Add(half)}
		if !slices.ContainsFunc(labels, func(other vg.Rectangle) bool { return overlap(box, other) }) {
			labels = append(labels, box)
			p.drawText(label, middle.X, middle.Y, alignCentre, peakLabelSize, textColour)
		}
	}
}

func overlap(a, b vg.Rectangle) bool {
	return a.Min.X < b.Max.X && b.Min.X < a.Max.X && a.Min.Y < b.Max.Y && b.Min.Y < a.Max.Y
}

// positionLabel writes an element's coordinate, with the digits that tell it from its neighbours.
func positionLabel(s scale, columns cellAxis, i int) string {
	if s.listed != nil {
		return shortNumber(s.listed[i], s.bandDigits())
	}
	position := columns.middleOfElement(i)
	step := columns.coordinate(1) - columns.coordinate(0)
	magnitude := s.magnitude()
	if s.unit == "Hz" { // 50 Hz, and not 0.050 kHz
		magnitude = max(math.Abs(position), step)
	}
	exponent, unit := withSIPrefix(s.unit, magnitude)
	decimals := min(max(exponent-int(math.Floor(math.Log10(step)+1e-6)), 0), 12)
	label := withMinusSign(strconv.FormatFloat(position/math.Pow10(exponent), 'f', decimals, 64))
	if s.unit == "Hz" || s.unit == "s" {
		label += " " + unit
	}
	return label
}

// markPeaksOfWaterfall puts a dot on each peak of one array.
func (p *page) markPeaksOfWaterfall(f *figure, array int, frame frame, layout *panelLayout, colourOf func(peaktable.Peak) uint32) {
	const side = 4
	peaks := f.peaks
	if f.hasOnlyPeaks() { // a dot's colour is then its value, and a burst must not be hidden
		peaks = highestFirst(peaks)
	}
	marked := markedSquares{}
	for _, peak := range peaks {
		row, column := peak.Index/f.Last().Len, peak.Index%f.Last().Len
		if f.Intervals != nil {
			row = peak.Array / f.Sizes.Arrays
		}
		if peak.Array%f.Sizes.Arrays != array || layout.columns.cellOf(column) == notDrawn {
			continue
		}
		at := frame.point(layout.rows.middleOfElement(row), layout.columns.middleOfElement(column))
		if marked.claim(at) {
			p.drawSquare(at, side+2, textColour)
			p.drawSquare(at, side, colourOf(peak))
		}
	}
}
