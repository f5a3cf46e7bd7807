package plot

import (
	"image/color"
	"strings"
	"unicode"
	"unicode/utf8"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"golang.org/x/image/font/opentype"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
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
	textColour      = 0x222222
	faintColour     = 0x666666
	gridColour      = 0xe4e4e4
	minorGridColour = 0xf1f1f1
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

func pathThrough(points []vg.Point) vg.Path {
	var path vg.Path
	path.Move(points[0])
	for _, point := range points[1:] {
		path.Line(point)
	}
	return path
}

func (p *page) stroke(colour uint32, thickness vg.Length, points ...vg.Point) {
	p.canvas.SetColor(rgb(colour))
	p.canvas.SetLineWidth(thickness)
	p.canvas.Stroke(pathThrough(points))
}

func (p *page) drawSquare(middle vg.Point, side vg.Length, colour uint32) {
	half := vg.Point{X: side / 2}
	p.stroke(colour, side, middle.Sub(half), middle.Add(half))
}

func (p *page) fill(colour uint32, corners ...vg.Point) {
	p.canvas.SetColor(rgb(colour))
	p.canvas.Fill(pathThrough(corners))
}

// drawHeading writes the title on the left, and the figure's notes on the right.
func (p *page) drawHeading(f *figure, isReduced bool, rightEdge vg.Length) {
	const minTitleWidth = 200
	note := p.fitText(strings.Join(f.notes(isReduced), " · "), rightEdge-leftMargin-minTitleWidth, textSize)
	_, height := p.canvas.Size()
	p.drawText(note, rightEdge, height-36, alignRight, textSize, faintColour)

	maxTitleWidth := rightEdge - leftMargin - p.textWidth(note, textSize) - 30
	title := p.fitText(f.Title, maxTitleWidth, titleSize)
	p.drawText(title, leftMargin, height-34, alignLeft, titleSize, textColour)
}

// drawBorder draws just outside the area, so that it does not hide a peak at the edge.
func (p *page) drawBorder(area vg.Rectangle) {
	halfPixel := vg.Point{X: 0.5, Y: 0.5}
	p.canvas.SetColor(rgb(faintColour))
	p.canvas.SetLineWidth(1)
	p.canvas.Stroke(vg.Rectangle{Min: area.Min.Sub(halfPixel), Max: area.Max.Add(halfPixel)}.Path())
}
