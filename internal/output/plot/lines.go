package plot

import (
	"io"
	"math"

	"gonum.org/v1/plot/vg"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/output/axes"
)

const lineWidth = 1.6

// lineColours are Okabe and Ito's, which the colour-blind can tell apart, with grey for their yellow.
// No more lines are drawn than there are colours.
func lineColours() []uint32 {
	return []uint32{0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x000000, 0x999999}
}

func (p *page) lines(o *axes.Output, data io.ReaderAt) error {
	area := vg.Rectangle{Min: vg.Point{X: left, Y: bottom}, Max: vg.Point{X: width - right, Y: bottom + fullHeight}}
	colours := lineColours()[:min(o.Sizes.Arrays, len(lineColours()))]
	columns := newRuler(o.Last(), int(area.Size().X))
	grids, err := reduceFirst(len(colours), o, data, newRuler(new(op.Counting(op.Index, 1)), 1), columns)
	if err != nil {
		return err
	}
	x, y := scaleOf(columns).padded(0.005), valueScale(o, grids).padded(0.04)
	p.heading(o, len(grids), columns.cells < columns.places, area.Max.X)
	p.across(area, x, true)
	p.up(area, y, before, true)
	p.frame(area)
	if o.Sizes.Arrays > 1 || o.Named() {
		p.legend(o, colours, area)
	}
	for i := len(grids) - 1; i >= 0; i-- { // the first goes on top
		var run []vg.Point
		for cell, most := range grids[i].most {
			if math.IsNaN(most) {
				p.line(run, colours[i])
				run = run[:0]
				continue
			}
			at := func(v float64) vg.Point {
				return area.Min.Add(vg.Point{
					X: area.Size().X * vg.Length(x.fraction(columns.at(float64(cell)+0.5))),
					Y: area.Size().Y * vg.Length(y.fraction(v)),
				})
			}
			// A waveform's troughs are peaks too.
			if least := grids[i].least[cell]; isSigned(o) && least != most {
				run = append(run, at(least))
			}
			run = append(run, at(most))
		}
		p.line(run, colours[i])
	}
	return nil
}

// line joins the points, or marks a lone one.
func (p *page) line(points []vg.Point, colour uint32) {
	if len(points) == 1 {
		p.stroke(colour, 6, points[0].Sub(vg.Point{X: 3}), points[0].Add(vg.Point{X: 3}))
	} else if len(points) > 1 {
		p.stroke(colour, lineWidth, points...)
	}
}

// legend goes above the area, where it hides nothing.
func (p *page) legend(o *axes.Output, colours []uint32, area vg.Rectangle) {
	const swatch, gap = 24, 8
	at := vg.Point{X: area.Min.X, Y: area.Max.Y + 20}
	for i, colour := range colours {
		name := p.fit(o.Name(i), (area.Max.X-at.X)/vg.Length(len(colours)-i)-swatch-3*gap, textSize)
		p.stroke(colour, 4, at, at.Add(vg.Point{X: swatch}))
		p.text(name, at.X+swatch+gap, at.Y, after, textSize, ink)
		at.X += swatch + 3*gap + p.face(textSize).Width(name)
	}
}
