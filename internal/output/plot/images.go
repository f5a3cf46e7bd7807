package plot

import (
	"image"
	"image/color"
	"math"

	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/vg"

	"github.com/fftq/fftq/internal/output/peaktable"
)

// The palette has this many shades for values, and then one for cells with no finite value.
const (
	shades     = 255
	emptyShade = shades
)

// drawImages draws each array as a panel of coloured cells, with one colour bar for all.
func (p *page) drawImages(f *figure) error {
	layout := newPanelLayout(f)
	grids, err := f.readGrids(f.data, math.Hypot, layout.rows, layout.columns)
	if err != nil {
		return err
	}
	colours, err := palette()
	if err != nil {
		return err
	}
	values := f.scaleOfValues(grids)
	bounds := layout.bounds()
	p.drawHeading(f, layout.x.isReduced() || layout.y.isReduced(), max(bounds.Max.X, minPageWidth-rightMargin))

	for i, g := range grids {
		frame := layout.frame(i)
		area := frame.area
		p.drawImage(area, colours, func(x, y int) float64 { return values.fraction(g.most[layout.cellAt(x, y)]) })
		p.markPeaksOfWaterfall(f, f.arrays[i], frame, layout, func(peak peaktable.Peak) uint32 {
			if !f.hasOnlyPeaks() {
				return imageMarkColour
			}
			return hexOf(colours[shadeOf(values.fraction(clamp(peak.Value)))])
		})
		if area.Min.X == bounds.Min.X {
			p.drawYAxis(area, frame.y, leftSide, false)
		}
		if isLowest := i+layout.across >= len(grids); isLowest {
			p.drawXAxis(area, frame.x)
		}
		if f.hasNames() {
			name := p.fitText(f.label(f.arrays[i]), area.Size().X, textSize)
			p.drawText(name, area.Min.X, area.Max.Y+16, alignLeft, textSize, textColour)
		}
	}

	bar := bounds
	bar.Min.X = bounds.Max.X + colourBarGap
	bar.Max.X = bar.Min.X + colourBarWidth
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
			img.SetColorIndex(x, height-1-y, shadeOf(levelAt(x, y)))
		}
	}
	p.canvas.DrawImage(area, img)
	p.drawBorder(area)
}

// shadeOf returns the place in the palette of a level from 0 to 1, or of NaN.
func shadeOf(level float64) uint8 {
	if math.IsNaN(level) {
		return emptyShade
	}
	return uint8(math.Round(level * (shades - 1)))
}

func hexOf(c color.Color) uint32 {
	rgb := color.RGBAModel.Convert(c).(color.RGBA)
	return uint32(rgb.R)<<16 | uint32(rgb.G)<<8 | uint32(rgb.B)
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
