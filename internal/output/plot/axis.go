package plot

import (
	"math"

	"gonum.org/v1/plot/vg"
)

// A frame is an area of the page, with the scales along it.
type frame struct {
	area vg.Rectangle
	x, y scale
}

// point returns where a pair of values is drawn.
func (f frame) point(x, y float64) vg.Point {
	size := f.area.Size()
	return f.area.Min.Add(vg.Point{X: size.X * vg.Length(f.x.fraction(x)), Y: size.Y * vg.Length(f.y.fraction(y))})
}

// pixelCentre returns the centre of the pixel at a fraction of the way between two edges. A thin line is sharp there.
func pixelCentre(from, to vg.Length, fraction float64) vg.Length {
	return from + vg.Length(math.Floor(float64(to-from-1)*fraction+0.5)) + 0.5
}

// xTicks returns as many ticks as have space for their labels.
func (p *page) xTicks(area vg.Rectangle, s scale) (ticks []tick, title string) {
	ticks, title = s.ticks(int(area.Size().X / minXTickSpacing))
	if len(ticks) > 0 {
		labelWidth := p.textWidth(ticks[len(ticks)-1].label, textSize) + 20
		if vg.Length(len(ticks))*labelWidth > area.Size().X { // the labels would touch
			return s.ticks(len(ticks) / 2)
		}
	}
	return ticks, title
}

// drawXGrid draws a line through the area at each tick.
func (p *page) drawXGrid(area vg.Rectangle, s scale) {
	drawAt := func(fraction float64, colour uint32) {
		x := pixelCentre(area.Min.X, area.Max.X, fraction)
		p.stroke(colour, 1, vg.Point{X: x, Y: area.Min.Y}, vg.Point{X: x, Y: area.Max.Y})
	}
	for _, fraction := range s.minorTicks() {
		drawAt(fraction, minorGridColour)
	}
	ticks, _ := p.xTicks(area, s)
	for _, t := range ticks {
		drawAt(t.fraction, gridColour)
	}
}

// drawXAxis draws a scale under the area.
func (p *page) drawXAxis(area vg.Rectangle, s scale) {
	width, _ := p.canvas.Size()
	ticks, title := p.xTicks(area, s)
	for _, t := range ticks {
		foot := vg.Point{X: pixelCentre(area.Min.X, area.Max.X, t.fraction), Y: area.Min.Y}
		p.stroke(faintColour, 1, foot, foot.Sub(vg.Point{Y: tickLength}))
		labelX := min(foot.X, width-2-p.textWidth(t.label, textSize)/2) // it stays on the page
		p.drawText(t.label, labelX, foot.Y-21, alignCentre, textSize, textColour)
	}
	p.drawText(title, (area.Min.X+area.Max.X)/2, area.Min.Y-52, alignCentre, textSize, textColour)
}

// drawYAxis draws a scale beside the area.
func (p *page) drawYAxis(area vg.Rectangle, s scale, on side, withGrid bool) {
	edge := area.Min.X
	outward := vg.Length(-1)
	align := vg.Length(alignRight)
	if on == rightSide {
		edge = area.Max.X
		outward = 1
		align = alignLeft
	}
	for _, fraction := range s.minorTicks() {
		y := pixelCentre(area.Min.Y, area.Max.Y, fraction)
		p.stroke(faintColour, 1, vg.Point{X: edge, Y: y}, vg.Point{X: edge + outward*tickLength/2, Y: y})
	}
	ticks, title := s.ticks(int(area.Size().Y / minYTickSpacing))
	var widestLabel vg.Length
	for _, t := range ticks {
		y := pixelCentre(area.Min.Y, area.Max.Y, t.fraction)
		if withGrid {
			p.stroke(gridColour, 1, vg.Point{X: area.Min.X, Y: y}, vg.Point{X: area.Max.X, Y: y})
		}
		p.stroke(faintColour, 1, vg.Point{X: edge, Y: y}, vg.Point{X: edge + outward*tickLength, Y: y})
		p.drawText(t.label, edge+outward*11, y, align, textSize, textColour)
		widestLabel = max(widestLabel, p.textWidth(t.label, textSize))
	}

	width, _ := p.canvas.Size()
	titleX := edge + outward*(widestLabel+34)
	titleX = min(max(titleX, textSize/2), width-textSize/2)          // it stays on the page
	title = p.fitText(title, area.Size().Y+2*bottomMargin, textSize) // it may hold a user's unit
	p.canvas.Push()
	defer p.canvas.Pop()
	p.canvas.Translate(vg.Point{X: titleX, Y: (area.Min.Y + area.Max.Y) / 2})
	p.canvas.Rotate(math.Pi / 2)
	p.drawText(title, 0, 0, alignCentre, textSize, textColour)
}
