package plot

import (
	"io"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"

	"github.com/fftq/fftq/internal/op"
)

const (
	lineWidth = 1.6
	dotSize   = 6
)

// lineColours returns the Okabe-Ito palette, which colour-blind readers can tell apart,
// with grey in place of its yellow. No more lines are drawn than there are colours.
func lineColours() []uint32 {
	return []uint32{0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x000000, 0x999999}
}

// curves are one quantity of every drawn array, for one area.
type curves struct {
	grids       []grid
	scale       scale
	height      vg.Length
	withTroughs bool // the least value of a cell matters as much as the greatest, as in a waveform
	wraps       bool // the values are degrees, and no line is drawn where they wrap around
}

// linesHeight returns the height of all the areas.
func (f *figure) linesHeight() vg.Length {
	if f.isTransferFunction() {
		return f.transferHeight()
	}
	return areaHeight
}

// readLines is readGrids for arrays of one axis.
func (f *figure) readLines(data io.ReaderAt, part drawnPart, columns cellAxis) ([]grid, error) {
	oneRow := newCellAxis(new(op.Counting(op.Index, 1)), 1)
	return f.readGrids(data, part, oneRow, columns)
}

// readCurves returns the curves of each area, from the top down.
func (f *figure) readCurves(columns cellAxis) ([]curves, error) {
	grids, err := f.readLines(f.data, math.Hypot, columns)
	if err != nil {
		return nil, err
	}
	values := curves{
		grids: grids, scale: f.scaleOfValues(grids).padded(0.04), height: areaHeight,
		withTroughs: isSigned(f.Output) || isCoherence(f.Output),
	}
	if len(f.peaks) > 0 { // make space for the marks
		values.scale.high += 0.05 * (values.scale.high - values.scale.low)
	}
	if !f.isTransferFunction() {
		return []curves{values}, nil
	}
	values.height = magnitudeHeight
	below, err := f.readTransferCurves(columns)
	return append([]curves{values}, below...), err
}

// drawLines draws each array as a line. Areas that lie above one another share the scale under the lowest.
func (p *page) drawLines(f *figure) error {
	const right = pageWidth - rightMargin
	columns := f.cellsOfLastAxis(right - leftMargin)
	areas, err := f.readCurves(columns)
	if err != nil {
		return err
	}
	top := bottomMargin + f.linesHeight()
	p.drawHeading(f, columns.isReduced(), right)
	if f.hasNames() {
		p.drawLegend(f, vg.Point{X: leftMargin, Y: top + 20}, right)
	}

	for i, c := range areas {
		frame := frame{
			area: vg.Rectangle{Min: vg.Point{X: leftMargin, Y: top - c.height}, Max: vg.Point{X: right, Y: top}},
			x:    columns.scale().padded(0.005),
			y:    c.scale,
		}
		p.drawXGrid(frame.area, frame.x)
		if i == len(areas)-1 {
			p.drawXAxis(frame.area, frame.x)
		}
		p.drawYAxis(frame.area, frame.y, leftSide, true)
		p.drawBorder(frame.area)
		p.drawCurves(c, frame, columns)
		if i == 0 {
			p.markPeaksOfLines(f, frame, columns)
		}
		top -= c.height + areaGap
	}
	return nil
}

func (p *page) drawCurves(c curves, frame frame, columns cellAxis) {
	const maxDots = 100
	hasDots := columns.axis.Listed != nil && columns.cells <= maxDots // the line between two bands stands for nothing
	for i, g := range slices.Backward(c.grids) {                      // the first array is drawn last, so that it is on top
		colour := lineColours()[i]
		var segment []vg.Point
		for cell, most := range g.most {
			isEmpty := math.IsNaN(most) // a cell with no finite value leaves a gap
			hasWrapped := c.wraps && cell > 0 && math.Abs(g.middle(cell)-g.middle(cell-1)) > 180
			if isEmpty || hasWrapped {
				p.drawSegment(segment, colour)
				segment = segment[:0]
			}
			if isEmpty {
				continue
			}
			x := columns.middleOfCell(cell)
			if c.withTroughs && g.least[cell] != most {
				segment = append(segment, frame.point(x, g.least[cell]))
			}
			segment = append(segment, frame.point(x, most))
			if hasDots {
				p.drawSquare(frame.point(x, most), dotSize, colour)
			}
		}
		p.drawSegment(segment, colour)
	}
}

// drawSegment joins the points. It draws a single point as a small square.
func (p *page) drawSegment(points []vg.Point, colour uint32) {
	if len(points) == 1 {
		p.drawSquare(points[0], dotSize, colour)
	} else if len(points) > 1 {
		p.stroke(colour, lineWidth, points...)
	}
}

// drawLegend draws the arrays' names above the area, where they hide no data.
func (p *page) drawLegend(f *figure, at vg.Point, right vg.Length) {
	const (
		swatchWidth = 24
		gap         = 8
	)
	for i, array := range f.arrays {
		entryWidth := (right - at.X) / vg.Length(len(f.arrays)-i) // the remaining entries share what is left
		name := p.fitText(f.label(array), entryWidth-swatchWidth-3*gap, textSize)
		p.stroke(lineColours()[i], 4, at, at.Add(vg.Point{X: swatchWidth}))
		p.drawText(name, at.X+swatchWidth+gap, at.Y, alignLeft, textSize, textColour)
		at.X += swatchWidth + 3*gap + p.textWidth(name, textSize)
	}
}
