package plot

import (
	"image"
	"image/color"
	"io"
	"math"

	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/vg"

	"github.com/fftq/fftq/internal/output/axes"
)

const (
	maxPanels   = 4
	panelHeight = 280 // of each of several
	panelGap    = 40
	barRoom     = 170
	barGap      = 22
	barWidth    = 24
	shades      = 255 // and one more for cells with nothing finite
)

// panels returns how many arrays are drawn, and the height of each.
func panels(o *axes.Output) (count, height int) {
	if o.Sizes.Arrays == 1 {
		return 1, fullHeight
	}
	return min(o.Sizes.Arrays, maxPanels), panelHeight
}

// waterfall draws each array as an image. Time runs across; without it, the last axis does.
func (p *page) waterfall(o *axes.Output, data io.ReaderAt) error {
	const w = width - left - barRoom
	count, h := panels(o)
	rows, columns := newRuler(&o.Axes[0], h), newRuler(o.Last(), w)
	x, y, xStep, yStep := columns, rows, 1, columns.cells
	if o.Times() != nil {
		rows, columns = newRuler(o.Times(), w), newRuler(o.Last(), h)
		if o.Intervals != nil {
			rows.lead = 0 // an interval goes by its start
		}
		x, y, xStep, yStep = rows, columns, columns.cells, 1
	}
	grids, err := reduceFirst(count, o, data, rows, columns)
	if err != nil {
		return err
	}
	colours, err := palette()
	if err != nil {
		return err
	}
	values := valueScale(o, grids)
	p.heading(o, count, x.cells < x.places || y.cells < y.places, left+w)
	var area vg.Rectangle
	for i, g := range grids {
		area.Min = vg.Point{X: left, Y: vg.Length(bottom + (count-1-i)*(h+panelGap))}
		area.Max = area.Min.Add(vg.Point{X: w, Y: vg.Length(h)})
		p.paint(area, colours, func(across, up int) float64 {
			return values.fraction(g.most[across*x.cells/w*xStep+up*y.cells/h*yStep])
		})
		p.up(area, scaleOf(y), before, false)
		if o.Sizes.Arrays > 1 || o.Named() {
			p.text(p.fit(o.Name(i), w, textSize), left, area.Max.Y+16, after, textSize, ink)
		}
	}
	p.across(area, scaleOf(x), false)

	bar := vg.Rectangle{Min: vg.Point{X: left + w + barGap, Y: bottom}, Max: vg.Point{X: left + w + barGap + barWidth, Y: height(o) - top}}
	p.paint(bar, colours, func(_, up int) float64 { return float64(up) / float64(bar.Size().Y-1) })
	p.up(bar, values, after, false)
	return nil
}

// paint fills the area pixel for pixel, since scaling an image would blur a thin line away.
func (p *page) paint(area vg.Rectangle, colours color.Palette, fraction func(across, up int) float64) {
	w, h := int(area.Size().X), int(area.Size().Y)
	img := image.NewPaletted(image.Rect(0, 0, w, h), colours)
	for up := range h {
		for across := range w {
			shade := uint8(shades)
			if f := fraction(across, up); !math.IsNaN(f) {
				shade = uint8(math.Round(f * (shades - 1)))
			}
			img.SetColorIndex(across, h-1-up, shade)
		}
	}
	p.DrawImage(area, img)
	p.frame(area)
}

// palette follows Matplotlib's inferno, which brightens evenly.
func palette() (color.Palette, error) {
	var controls []color.Color
	for _, hex := range []uint32{0x000004, 0x210c4a, 0x57106e, 0x8a226a, 0xbc3754, 0xe45a31, 0xf98e09, 0xf9cb35, 0xfcffa4} {
		controls = append(controls, rgb(hex))
	}
	m, err := moreland.NewLuminance(controls)
	if err != nil {
		return nil, err
	}
	m.SetMax(shades - 1)
	return append(m.Palette(shades).Colors(), rgb(0xc8c8c8)), nil
}
