// Package plot draws an output as lines or as a waterfall.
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

	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/internal/output/peaktable"
)

// Options are what a plot shows beyond its output.
type Options struct {
	LogFrequency bool
	Peaks        []peaktable.Peak // to be marked
}

// Check refuses an output that cannot be drawn.
func Check(o *axes.Output, _ Options) error {
	switch {
	case o.Sizes.Arrays == 0:
		return errors.New("the input has no arrays, so there is nothing to plot; leave out --plot")
	case len(o.Axes) > 2 || (len(o.Axes) > 1 && o.Intervals != nil):
		return fmt.Errorf("a plot has two axes, too few for arrays of shape %v; use rank 1 or 2, or write a .npz file and plot a slice of it", o.Sizes.Out)
	}
	return nil
}

// PNG draws an output that Check accepts, from its packed bytes.
func PNG(w io.Writer, o *axes.Output, data *io.SectionReader, _ Options) error {
	canvas := vgimg.NewWith(vgimg.UseWH(pageWidth, pageHeight(o)), vgimg.UseDPI(72)) // at 72 DPI, a point is a pixel
	if err := draw(canvas, o, data); err != nil {
		return err
	}
	return png.Encode(w, canvas.Image())
}

// SVG draws the same picture as PNG, as SVG.
func SVG(w io.Writer, o *axes.Output, data *io.SectionReader, _ Options) error {
	canvas := vgsvg.New(pageWidth, pageHeight(o))
	if err := draw(canvas, o, data); err != nil {
		return err
	}
	var svg bytes.Buffer
	if _, err := canvas.WriteTo(&svg); err != nil {
		return err
	}
	// Correct two faults of gonum's SVG: it names no fallback font, and it labels embedded
	// PNG images as JPEG. A user's text cannot match these patterns, since its quotes are escaped.
	_, err := strings.NewReplacer(
		`"font-family:Liberation Sans;`, `"font-family:Liberation Sans,Arial,Helvetica,sans-serif;`,
		`"data:image/jpg;`, `"data:image/png;`,
	).WriteString(w, svg.String())
	return err
}

// isImage reports whether an output is drawn as a waterfall, and not as lines.
func isImage(o *axes.Output) bool { return len(o.Axes) > 1 || o.Intervals != nil }

func pageHeight(o *axes.Output) vg.Length {
	if !isImage(o) {
		return bottomMargin + areaHeight + topMargin
	}
	count, height := panels(o)
	return vg.Length(bottomMargin + count*(height+panelGap) - panelGap + topMargin)
}

func draw(canvas vg.CanvasSizer, o *axes.Output, data io.ReaderAt) error {
	p, err := newPage(canvas)
	if err != nil {
		return err
	}
	if isImage(o) {
		return p.drawWaterfall(o, data)
	}
	return p.drawLines(o, data)
}
