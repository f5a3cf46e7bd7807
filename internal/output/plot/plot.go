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
)

// Check refuses an output that cannot be drawn.
func Check(o *axes.Output) error {
	switch {
	case o.Sizes.Arrays == 0:
		return errors.New("the input has no arrays, so there is nothing to plot; leave out --plot")
	case len(o.Axes) > 2 || len(o.Axes) > 1 && o.Intervals != nil:
		return fmt.Errorf("a plot has two axes, too few for arrays of shape %v; use rank 1 or 2, or write a .npz file and plot a slice of it", o.Sizes.Out)
	}
	return nil
}

// PNG draws an output that Check accepts, from its packed bytes.
func PNG(w io.Writer, o *axes.Output, data io.ReaderAt) error {
	c := vgimg.NewWith(vgimg.UseWH(width, height(o)), vgimg.UseDPI(72)) // a point is a pixel
	if err := draw(c, o, data); err != nil {
		return err
	}
	return png.Encode(w, c.Image())
}

// SVG is PNG for the other format.
func SVG(w io.Writer, o *axes.Output, data io.ReaderAt) error {
	c := vgsvg.New(width, height(o))
	if err := draw(c, o, data); err != nil {
		return err
	}
	var svg bytes.Buffer
	if _, err := c.WriteTo(&svg); err != nil {
		return err
	}
	// gonum names no font to fall back on, and calls its PNGs JPEGs. A user's text cannot match, as its quotes are escaped.
	_, err := strings.NewReplacer(
		`"font-family:Liberation Sans;`, `"font-family:Liberation Sans,Arial,Helvetica,sans-serif;`,
		`"data:image/jpg;`, `"data:image/png;`,
	).WriteString(w, svg.String())
	return err
}

func isImage(o *axes.Output) bool { return len(o.Axes) > 1 || o.Intervals != nil }

func height(o *axes.Output) vg.Length {
	if !isImage(o) {
		return bottom + fullHeight + top
	}
	count, each := panels(o)
	return vg.Length(bottom + count*(each+panelGap) - panelGap + top)
}

func draw(c vg.CanvasSizer, o *axes.Output, data io.ReaderAt) error {
	p, err := newPage(c)
	if err != nil {
		return err
	}
	if isImage(o) {
		return p.waterfall(o, data)
	}
	return p.lines(o, data)
}
