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
	panelHeight = 280 // if there are several
	panelGap    = 40

	// The colour bar and its labels take the right margin.
	colourBarMargin = 170
	colourBarGap    = 22
	colourBarWidth  = 24
	panelWidth      = pageWidth - leftMargin - colourBarMargin

	// The palette has this many shades for values, and then one for cells with no finite value.
	shades     = 255
	emptyShade = shades
)

// panels returns how many arrays are drawn, and the height of each.
func panels(o *axes.Output) (count, height int) {
	if o.Sizes.Arrays == 1 {
		return 1, areaHeight
	}
	return min(o.Sizes.Arrays, maxPanels), panelHeight
}

// panelLayout says how an array's rows and columns lie in a panel.
type panelLayout struct {
	rows, columns    cellAxis
	x, y             cellAxis // the same two, by their direction on the page
	xStride, yStride int      // from one cell of a grid to the next, in each direction
}

// newPanelLayout puts time along x. If the output has no time axis, its last axis goes there.
func newPanelLayout(o *axes.Output, height int) panelLayout {
	if o.Times() == nil {
		rows := newCellAxis(&o.Axes[0], height)
		columns := newCellAxis(o.Last(), panelWidth)
		return panelLayout{rows: rows, columns: columns, x: columns, y: rows, xStride: 1, yStride: columns.cells}
	}
	rows := newCellAxis(o.Times(), panelWidth)
	if o.Intervals != nil {
		rows.lead = 0 // an interval's time is that of its start
	}
	columns := newCellAxis(o.Last(), height)
	return panelLayout{rows: rows, columns: columns, x: rows, y: columns, xStride: columns.cells, yStride: 1}
}

// drawWaterfall draws each array as an image, one above the other, with one colour bar for all.
func (p *page) drawWaterfall(o *axes.Output, data io.ReaderAt) error {
	count, height := panels(o)
	layout := newPanelLayout(o, height)
	grids, err := readGrids(count, o, data, layout.rows, layout.columns)
	if err != nil {
		return err
	}
	colours, err := palette()
	if err != nil {
		return err
	}
	values := valueScale(o, grids)
	p.drawHeading(o, count, layout.x.isReduced() || layout.y.isReduced(), leftMargin+panelWidth)

	var area vg.Rectangle
	for i, g := range grids {
		panelsBelow := count - 1 - i
		area.Min = vg.Point{X: leftMargin, Y: vg.Length(bottomMargin + panelsBelow*(height+panelGap))}
		area.Max = area.Min.Add(vg.Point{X: panelWidth, Y: vg.Length(height)})
		p.drawImage(area, colours, func(x, y int) float64 {
			cellX := x * layout.x.cells / panelWidth
			cellY := y * layout.y.cells / height
			return values.fraction(g.most[cellX*layout.xStride+cellY*layout.yStride])
		})
		p.drawYAxis(area, scaleOf(layout.y), leftSide, false)
		if o.Sizes.Arrays > 1 || o.Named() {
			name := p.fitText(o.Name(i), panelWidth, textSize)
			p.drawText(name, leftMargin, area.Max.Y+16, alignLeft, textSize, textColour)
		}
	}
	p.drawXAxis(area, scaleOf(layout.x), false) // under the lowest panel

	const barLeft = leftMargin + panelWidth + colourBarGap
	bar := vg.Rectangle{
		Min: vg.Point{X: barLeft, Y: bottomMargin},
		Max: vg.Point{X: barLeft + colourBarWidth, Y: pageHeight(o) - topMargin},
	}
	p.drawImage(bar, colours, func(_, y int) float64 { return float64(y) / float64(bar.Size().Y-1) })
	p.drawYAxis(bar, values, rightSide, false)
	return nil
}

// drawImage colours each pixel of the area by its level, from 0 to 1 or NaN. y counts from
// the bottom. The image is made at the area's size, since scaling would blur a thin line away.
func (p *page) drawImage(area vg.Rectangle, colours color.Palette, levelAt func(x, y int) float64) {
	width := int(area.Size().X)
	height := int(area.Size().Y)
	img := image.NewPaletted(image.Rect(0, 0, width, height), colours)
	for y := range height {
		for x := range width {
			shade := uint8(emptyShade)
			if level := levelAt(x, y); !math.IsNaN(level) {
				shade = uint8(math.Round(level * (shades - 1)))
			}
			img.SetColorIndex(x, height-1-y, shade)
		}
	}
	p.canvas.DrawImage(area, img)
	p.drawBorder(area)
}

// palette follows Matplotlib's inferno, which brightens evenly.
func palette() (color.Palette, error) {
	var controls []color.Color
	for _, hex := range []uint32{0x000004, 0x210c4a, 0x57106e, 0x8a226a, 0xbc3754, 0xe45a31, 0xf98e09, 0xf9cb35, 0xfcffa4} {
		controls = append(controls, rgb(hex))
	}
	colourMap, err := moreland.NewLuminance(controls)
	if err != nil {
		return nil, err
	}
	colourMap.SetMax(shades - 1)
	return append(colourMap.Palette(shades).Colors(), rgb(0xc8c8c8)), nil
}
