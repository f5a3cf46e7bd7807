// Package plot draws an output as lines, as a waterfall or as a picture.
//
// It uses gonum's canvases but not its package plot, which would link twelve
// fonts and the PDF, EPS and TeX back ends, and parse the fonts at every start.
package plot

import (
	"bytes"
	"errors"
	"fmt"
	"image/png"
	"io"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/internal/output/peaktable"
)

// Options are what a plot shows beyond its output.
type Options struct {
	LogFrequency bool
	Peaks        []peaktable.Peak // to be marked
}

// Check refuses an output that cannot be drawn.
func Check(o *axes.Output, options Options) error {
	o, err := o.WithoutCoherence()
	switch {
	case err != nil:
		return err
	case o.Sizes.Arrays == 0:
		return errors.New("the input has no arrays, so there is nothing to plot; leave out --plot")
	case len(o.Axes) > 2 || (len(o.Axes) > 1 && o.Intervals != nil):
		return fmt.Errorf("a plot has two axes, too few for arrays of shape %v; use rank 1 or 2, or write a .npz file and plot a slice of it", o.Sizes.Out)
	case options.LogFrequency:
		return checkLogFrequency(o)
	}
	return nil
}

func checkLogFrequency(o *axes.Output) error {
	last := o.Last()
	if last.Kind != op.Frequency || o.Task.Rank > 1 {
		return fmt.Errorf("--log-frequency needs one axis of frequencies, which the output of this %s does not have", o.Task.Op.Name)
	}
	if _, count := positivePlaces(last); count == 0 && last.Listed == nil {
		return errors.New("--log-frequency needs frequencies above zero, and the output has none")
	}
	return nil
}

// PNG draws an output that Check accepts, from its packed bytes. Those are nil if its job has found the peaks.
func PNG(w io.Writer, o *axes.Output, data *io.SectionReader, options Options) error {
	f, err := newFigure(o, data, options)
	if err != nil {
		return err
	}
	canvas := vgimg.NewWith(vgimg.UseWH(f.pageSize()), vgimg.UseDPI(72)) // at 72 DPI, a point is a pixel
	if err := f.draw(canvas); err != nil {
		return err
	}
	return png.Encode(w, canvas.Image())
}

// SVG draws the same picture as PNG, as SVG.
func SVG(w io.Writer, o *axes.Output, data *io.SectionReader, options Options) error {
	f, err := newFigure(o, data, options)
	if err != nil {
		return err
	}
	canvas := vgsvg.New(f.pageSize())
	if err := f.draw(canvas); err != nil {
		return err
	}
	var svg bytes.Buffer
	if _, err := canvas.WriteTo(&svg); err != nil {
		return err
	}
	// Correct two faults of gonum's SVG: it names no fallback font, and it labels embedded
	// PNG images as JPEG. A user's text cannot match these patterns, since its quotes are escaped.
	_, err = strings.NewReplacer(
		`"font-family:Liberation Sans;`, `"font-family:Liberation Sans,Arial,Helvetica,sans-serif;`,
		`"data:image/jpg;`, `"data:image/png;`,
	).WriteString(w, svg.String())
	return err
}

// isImage reports whether an output is drawn as a waterfall or a picture, and not as lines.
func isImage(o *axes.Output) bool { return len(o.Axes) > 1 || o.Intervals != nil }

func (f *figure) pageSize() (width, height vg.Length) {
	if !isImage(f.Output) {
		return pageWidth, bottomMargin + f.linesHeight() + topMargin
	}
	corner := newPanelLayout(f).bounds().Max
	return max(corner.X+colourBarMargin, minPageWidth), corner.Y + topMargin
}

func (f *figure) draw(canvas vg.CanvasSizer) error {
	p, err := newPage(canvas)
	if err != nil {
		return err
	}
	if isImage(f.Output) {
		return p.drawImages(f)
	}
	return p.drawLines(f)
}
