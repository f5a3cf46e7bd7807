package plot

import (
	"io"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/output/axes"
)

const lineWidth = 1.6

// lineColours returns the Okabe-Ito palette, which colour-blind readers can tell apart,
// with grey in place of its yellow. No more lines are drawn than there are colours.
func lineColours() []uint32 {
	return []uint32{0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x000000, 0x999999}
}

// drawLines draws each array as a line, all in one area.
func (p *page) drawLines(o *axes.Output, data io.ReaderAt) error {
	area := vg.Rectangle{
		Min: vg.Point{X: leftMargin, Y: bottomMargin},
		Max: vg.Point{X: pageWidth - rightMargin, Y: bottomMargin + areaHeight},
	}
	colours := lineColours()
	colours = colours[:min(o.Sizes.Arrays, len(colours))]
	oneRow := newCellAxis(new(op.Counting(op.Index, 1)), 1)
	columns := newCellAxis(o.Last(), int(area.Size().X))
	grids, err := readGrids(len(colours), o, data, oneRow, columns)
	if err != nil {
		return err
	}

	xScale := scaleOf(columns).padded(0.005)
	yScale := valueScale(o, grids).padded(0.04)
	p.drawHeading(o, len(grids), columns.isReduced(), area.Max.X)
	p.drawXAxis(area, xScale, true)
	p.drawYAxis(area, yScale, leftSide, true)
	p.drawBorder(area)
	if o.Sizes.Arrays > 1 || o.Named() {
		p.drawLegend(o, colours, area)
	}

	pointAt := func(cell int, value float64) vg.Point {
		cellMiddle := columns.coordinate(float64(cell) + 0.5)
		return area.Min.Add(vg.Point{
			X: area.Size().X * vg.Length(xScale.fraction(cellMiddle)),
			Y: area.Size().Y * vg.Length(yScale.fraction(value)),
		})
	}
	for i, g := range slices.Backward(grids) { // the first array is drawn last, so that it is on top
		var segment []vg.Point
		for cell, most := range g.most {
			if math.IsNaN(most) { // a cell with no finite value leaves a gap
				p.drawSegment(segment, colours[i])
				segment = segment[:0]
				continue
			}
			// In a waveform, the troughs matter as much as the peaks.
			if isSigned(o) && g.least[cell] != most {
				segment = append(segment, pointAt(cell, g.least[cell]))
			}
			segment = append(segment, pointAt(cell, most))
		}
		p.drawSegment(segment, colours[i])
	}
	return nil
}

// drawSegment joins the points. It draws a single point as a small square.
func (p *page) drawSegment(points []vg.Point, colour uint32) {
	if len(points) == 1 {
		p.stroke(colour, 6, points[0].Sub(vg.Point{X: 3}), points[0].Add(vg.Point{X: 3}))
	} else if len(points) > 1 {
		p.stroke(colour, lineWidth, points...)
	}
}

// drawLegend draws the arrays' names above the area, where they hide no data.
func (p *page) drawLegend(o *axes.Output, colours []uint32, area vg.Rectangle) {
	const (
		swatchWidth = 24
		gap         = 8
	)
	at := vg.Point{X: area.Min.X, Y: area.Max.Y + 20}
	for i, colour := range colours {
		entryWidth := (area.Max.X - at.X) / vg.Length(len(colours)-i) // the remaining entries share what is left
		name := p.fitText(o.Name(i), entryWidth-swatchWidth-3*gap, textSize)
		p.stroke(colour, 4, at, at.Add(vg.Point{X: swatchWidth}))
		p.drawText(name, at.X+swatchWidth+gap, at.Y, alignLeft, textSize, textColour)
		at.X += swatchWidth + 3*gap + p.textWidth(name, textSize)
	}
}
