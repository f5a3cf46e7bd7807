package plot

import (
	"fmt"
	"image/color"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"golang.org/x/image/font/opentype"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/fftq/fftq/internal/output/axes"
)

// The layout, in pixels. The origin is at the bottom left.
const (
	pageWidth    = 1400
	leftMargin   = 130
	rightMargin  = 40
	bottomMargin = 76
	topMargin    = 90
	areaHeight   = 540 // of the data, in a plot with one panel

	titleSize  = 26
	textSize   = 19
	tickLength = 6

	minXTickSpacing = 90
	minYTickSpacing = 48
)

// maxLabelRunes is about the most of a user's text that is kept, however narrow its characters are.
const maxLabelRunes = 200

// Colours, as 0xRRGGBB.
const (
	textColour  = 0x222222
	faintColour = 0x666666
	gridColour  = 0xe4e4e4
)

// An alignment is the fraction of a text's width that lies to the left of its anchor.
const (
	alignLeft   = 0
	alignCentre = 0.5
	alignRight  = 1
)

// side says on which side of an area a vertical axis is drawn.
type side int

const (
	leftSide side = iota
	rightSide
)

func rgb(hex uint32) color.Color {
	return color.NRGBA{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 255}
}

// page is a canvas and the font to write on it.
type page struct {
	canvas vg.CanvasSizer
	font   *opentype.Font
}

// newPage fills the canvas with white.
func newPage(canvas vg.CanvasSizer) (*page, error) {
	sans, err := opentype.Parse(liberationsansregular.TTF)
	if err != nil {
		return nil, err
	}
	width, height := canvas.Size()
	canvas.SetColor(color.White)
	canvas.Fill(vg.Rectangle{Max: vg.Point{X: width, Y: height}}.Path())
	return &page{canvas: canvas, font: sans}, nil
}

func (p *page) face(size vg.Length) *font.Face {
	return &font.Face{Font: font.Font{Size: size}, Face: p.font}
}

func (p *page) textWidth(s string, size vg.Length) vg.Length { return p.face(size).Width(s) }

// drawText writes s with the middle of its digits at the height y.
func (p *page) drawText(s string, x, y, align, size vg.Length, colour uint32) {
	start := vg.Point{X: x - align*p.textWidth(s, size), Y: y - size*0.35}
	p.canvas.SetColor(rgb(colour))
	p.canvas.FillString(*p.face(size), start, s)
}

// fitText turns a user's text into one printable line, no wider than maxWidth.
func (p *page) fitText(s string, maxWidth, size vg.Length) string {
	s = strings.Map(p.drawableRune, s)
	runes := []rune(s)
	// Names differ at their ends as often as at their starts, so the middle is left out.
	for keep := min(len(runes), maxLabelRunes) / 2; keep > 0; keep-- {
		if len(s) <= utf8.UTFMax*maxLabelRunes && p.textWidth(s, size) <= maxWidth {
			break
		}
		s = string(runes[:keep]) + "…" + string(runes[len(runes)-keep:])
	}
	return s
}

// drawableRune returns r, or what is drawn in its place.
func (p *page) drawableRune(r rune) rune {
	_, isRaster := p.canvas.(*vgimg.Canvas)
	glyph, _ := p.font.GlyphIndex(nil, r)
	switch {
	case unicode.IsSpace(r):
		return ' '
	case !unicode.IsGraphic(r):
		return '□'
	case isRaster && glyph == 0: // our font lacks it; an SVG's viewer has other fonts to try
		return '□'
	}
	return r
}

func (p *page) stroke(colour uint32, thickness vg.Length, points ...vg.Point) {
	var path vg.Path
	path.Move(points[0])
	for _, point := range points[1:] {
		path.Line(point)
	}
	p.canvas.SetColor(rgb(colour))
	p.canvas.SetLineWidth(thickness)
	p.canvas.Stroke(path)
}

// drawHeading writes the title on the left. On the right, it names the operation and says what the plot leaves out.
func (p *page) drawHeading(o *axes.Output, arraysShown int, reduced bool, rightEdge vg.Length) {
	notes := []string{o.Task.Op.Name}
	if n := o.Sizes.Params.NPerSeg; n != 0 {
		notes = append(notes, fmt.Sprintf("frames of %d", n))
	}
	if arraysShown < o.Sizes.Arrays {
		notes = append(notes, fmt.Sprintf("first %d of %d arrays", arraysShown, o.Sizes.Arrays))
	}
	if reduced {
		notes = append(notes, "peak per pixel")
	}
	note := strings.Join(notes, " · ")
	_, height := p.canvas.Size()
	p.drawText(note, rightEdge, height-36, alignRight, textSize, faintColour)

	maxTitleWidth := rightEdge - leftMargin - p.textWidth(note, textSize) - 30
	title := p.fitText(o.Title, maxTitleWidth, titleSize)
	p.drawText(title, leftMargin, height-34, alignLeft, titleSize, textColour)
}

// drawBorder draws just outside the area, so that it does not hide a peak at the edge.
func (p *page) drawBorder(area vg.Rectangle) {
	halfPixel := vg.Point{X: 0.5, Y: 0.5}
	p.canvas.SetColor(rgb(faintColour))
	p.canvas.SetLineWidth(1)
	p.canvas.Stroke(vg.Rectangle{Min: area.Min.Sub(halfPixel), Max: area.Max.Add(halfPixel)}.Path())
}

// pixelCentre returns the centre of the pixel at a fraction of the way between two edges. A thin line is sharp there.
func pixelCentre(from, to vg.Length, fraction float64) vg.Length {
	return from + vg.Length(math.Floor(float64(to-from-1)*fraction+0.5)) + 0.5
}

// drawXAxis draws a scale under the area.
func (p *page) drawXAxis(area vg.Rectangle, s scale, withGrid bool) {
	ticks, title := s.ticks(int(area.Size().X / minXTickSpacing))
	if len(ticks) > 0 {
		labelWidth := p.textWidth(ticks[len(ticks)-1].label, textSize) + 20
		if vg.Length(len(ticks))*labelWidth > area.Size().X { // the labels would touch
			ticks, title = s.ticks(len(ticks) / 2)
		}
	}
	for _, t := range ticks {
		foot := vg.Point{X: pixelCentre(area.Min.X, area.Max.X, t.fraction), Y: area.Min.Y}
		if withGrid {
			p.stroke(gridColour, 1, foot, vg.Point{X: foot.X, Y: area.Max.Y})
		}
		p.stroke(faintColour, 1, foot, foot.Sub(vg.Point{Y: tickLength}))
		labelX := min(foot.X, pageWidth-2-p.textWidth(t.label, textSize)/2) // it stays on the page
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

	titleX := edge + outward*(widestLabel+34)
	titleX = min(max(titleX, textSize/2), pageWidth-textSize/2) // it stays on the page
	p.canvas.Push()
	defer p.canvas.Pop()
	p.canvas.Translate(vg.Point{X: titleX, Y: (area.Min.Y + area.Max.Y) / 2})
	p.canvas.Rotate(math.Pi / 2)
	p.drawText(title, 0, 0, alignCentre, textSize, textColour)
}
