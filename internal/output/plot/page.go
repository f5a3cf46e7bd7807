package plot

import (
	"fmt"
	"image/color"
	"math"
	"strings"
	"unicode"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"golang.org/x/image/font/opentype"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/fftq/fftq/internal/output/axes"
)

// The layout, in pixels from the bottom left.
const (
	width             = 1400
	left, right       = 130, 40
	bottom, top       = 76, 90
	fullHeight        = 540
	titleSize         = 26
	textSize          = 19
	tickLength        = 6
	pixelsPerAcross   = 90 // for each tick, at least
	pixelsPerUp       = 48
	maxLabelRunes     = 200
	ink, faint, ruled = 0x222222, 0x666666, 0xe4e4e4
)

// How a text lies about its point.
const (
	after, centred, before = 0, 0.5, 1
)

func rgb(hex uint32) color.Color {
	return color.NRGBA{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 255}
}

type page struct {
	vg.CanvasSizer
	font *opentype.Font
}

func newPage(c vg.CanvasSizer) (*page, error) {
	f, err := opentype.Parse(liberationsansregular.TTF)
	if err != nil {
		return nil, err
	}
	w, h := c.Size()
	c.SetColor(color.White)
	c.Fill(vg.Rectangle{Max: vg.Point{X: w, Y: h}}.Path())
	return &page{c, f}, nil
}

func (p *page) face(size vg.Length) *font.Face {
	return &font.Face{Font: font.Font{Size: size}, Face: p.font}
}

// text writes s with the middle of its digits at the height y.
func (p *page) text(s string, x, y, align, size vg.Length, hex uint32) {
	p.SetColor(rgb(hex))
	p.FillString(*p.face(size), vg.Point{X: x - align*p.face(size).Width(s), Y: y - size*0.35}, s)
}

// fit makes a user's text one printable line, no wider than room.
func (p *page) fit(s string, room, size vg.Length) string {
	_, isRaster := p.CanvasSizer.(*vgimg.Canvas) // an SVG's viewer has other fonts
	runes := []rune(strings.Map(func(r rune) rune {
		switch glyph, _ := p.font.GlyphIndex(nil, r); {
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsGraphic(r) || isRaster && glyph == 0:
			return '□'
		}
		return r
	}, s))
	s = string(runes)
	// Names differ at their ends as often as at their starts, so the middle goes.
	for keep := min(len(runes), maxLabelRunes) / 2; keep > 0 && (len(s) > 4*maxLabelRunes || p.face(size).Width(s) > room); keep-- {
		s = string(runes[:keep]) + "…" + string(runes[len(runes)-keep:])
	}
	return s
}

func (p *page) stroke(hex uint32, thickness vg.Length, points ...vg.Point) {
	var path vg.Path
	path.Move(points[0])
	for _, point := range points[1:] {
		path.Line(point)
	}
	p.SetColor(rgb(hex))
	p.SetLineWidth(thickness)
	p.Stroke(path)
}

// heading writes the title and, opposite, what was done and what is left out.
func (p *page) heading(o *axes.Output, shown int, reduced bool, end vg.Length) {
	notes := []string{o.Task.Op.Name}
	if n := o.Sizes.Params.NPerSeg; n != 0 {
		notes = append(notes, fmt.Sprintf("frames of %d", n))
	}
	if shown < o.Sizes.Arrays {
		notes = append(notes, fmt.Sprintf("first %d of %d arrays", shown, o.Sizes.Arrays))
	}
	if reduced {
		notes = append(notes, "peak per pixel")
	}
	note := strings.Join(notes, " · ")
	_, h := p.Size()
	p.text(note, end, h-36, before, textSize, faint)
	p.text(p.fit(o.Title, end-left-p.face(textSize).Width(note)-30, titleSize), left, h-34, after, titleSize, ink)
}

// frame goes just outside the area, so as to hide no carrier at its edge.
func (p *page) frame(area vg.Rectangle) {
	half := vg.Point{X: 0.5, Y: 0.5}
	p.SetColor(rgb(faint))
	p.SetLineWidth(1)
	p.Stroke(vg.Rectangle{Min: area.Min.Sub(half), Max: area.Max.Add(half)}.Path())
}

// onPixel returns the middle of the pixel at a fraction of the way, where a thin line is sharp.
func onPixel(from, to vg.Length, fraction float64) vg.Length {
	return from + vg.Length(math.Floor(float64(to-from-1)*fraction+0.5)) + 0.5
}

// across draws a scale under the area, and if asked, rules through it.
func (p *page) across(area vg.Rectangle, s scale, rules bool) {
	ticks, title := s.ticks(int(area.Size().X / pixelsPerAcross))
	if n := vg.Length(len(ticks)); n > 0 && n*(p.face(textSize).Width(ticks[len(ticks)-1].label)+20) > area.Size().X {
		ticks, title = s.ticks(len(ticks) / 2)
	}
	for _, t := range ticks {
		foot := vg.Point{X: onPixel(area.Min.X, area.Max.X, t.at), Y: area.Min.Y}
		if rules {
			p.stroke(ruled, 1, foot, vg.Point{X: foot.X, Y: area.Max.Y})
		}
		p.stroke(faint, 1, foot, foot.Sub(vg.Point{Y: tickLength}))
		p.text(t.label, min(foot.X, width-2-p.face(textSize).Width(t.label)/2), foot.Y-21, centred, textSize, ink)
	}
	p.text(title, (area.Min.X+area.Max.X)/2, area.Min.Y-52, centred, textSize, ink)
}

// up draws a scale beside the area: on its left, or with the alignment after on its right.
func (p *page) up(area vg.Rectangle, s scale, align vg.Length, rules bool) {
	edge, outward := area.Min.X, vg.Length(-1)
	if align == after {
		edge, outward = area.Max.X, 1
	}
	ticks, title := s.ticks(int(area.Size().Y / pixelsPerUp))
	var widest vg.Length
	for _, t := range ticks {
		y := onPixel(area.Min.Y, area.Max.Y, t.at)
		if rules {
			p.stroke(ruled, 1, vg.Point{X: area.Min.X, Y: y}, vg.Point{X: area.Max.X, Y: y})
		}
		p.stroke(faint, 1, vg.Point{X: edge, Y: y}, vg.Point{X: edge + outward*tickLength, Y: y})
		p.text(t.label, edge+outward*11, y, align, textSize, ink)
		widest = max(widest, p.face(textSize).Width(t.label))
	}
	p.Push()
	defer p.Pop()
	x := min(max(edge+outward*(widest+34), textSize/2), width-textSize/2)
	p.Translate(vg.Point{X: x, Y: (area.Min.Y + area.Max.Y) / 2})
	p.Rotate(math.Pi / 2)
	p.text(title, 0, 0, centred, textSize, ink)
}
