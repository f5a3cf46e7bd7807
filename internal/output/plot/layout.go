package plot

import (
	"gonum.org/v1/plot/vg"

	"github.com/fftq/fftq/internal/op"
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

	// These are for pictures, whose panels have one scale along both axes.
	maxPictureHeight = 900 // of all rows of panels
	minPictureSide   = 120 // a longer and thinner array is stretched
	minPageWidth     = 800 // for the heading
	pictureGap       = 50  // between two columns of panels
)

// MaxTimes is the most rows of a spectrogram that a plot can show, one for each pixel.
const MaxTimes = panelWidth

// panelLayout says where the panels of an image lie, and how an array's rows and columns lie in each.
type panelLayout struct {
	width, height int // of a panel
	across, down  int // how many panels there are in each direction

	rows, columns    cellAxis
	x, y             cellAxis // the same two, by their direction on the page
	xStride, yStride int      // from one cell of a grid to the next, in each direction
	xScale, yScale   scale
}

func newPanelLayout(f *figure) *panelLayout {
	if f.Times() == nil {
		return newPictureLayout(f)
	}
	return newWaterfallLayout(f)
}

// newWaterfallLayout puts time along x, and the panels one above the other.
func newWaterfallLayout(f *figure) *panelLayout {
	l := &panelLayout{width: panelWidth, height: panelHeight, across: 1, down: len(f.arrays)}
	if len(f.arrays) == 1 {
		l.height = areaHeight
	}
	l.rows = newCellAxis(f.Times(), l.width)
	if f.Intervals != nil {
		l.rows.lead = 0 // an interval's time is that of its start
	}
	l.columns = f.cellsOfLastAxis(l.height)
	l.x, l.xStride, l.xScale = l.rows, l.columns.cells, l.rows.scale()
	l.y, l.yStride, l.yScale = l.columns, 1, l.columns.scale()
	return l
}

// newPictureLayout is for an output of rank 2. Its last axis goes along x.
func newPictureLayout(f *figure) *panelLayout {
	l := &panelLayout{across: 1, down: len(f.arrays)}
	tall, wide := f.extent(0), f.extent(1)
	if len(f.arrays) > 1 && wide < 3*tall {
		l.across = 2
		l.down = (len(f.arrays) + 1) / 2
	}
	maxWidth := float64(panelWidth-(l.across-1)*pictureGap) / float64(l.across)
	maxHeight := float64(maxPictureHeight / l.down)
	zoom := min(maxWidth/wide, maxHeight/tall)
	l.width = max(int(wide*zoom+0.5), minPictureSide)
	l.height = max(int(tall*zoom+0.5), minPictureSide)

	l.rows = newCellAxis(&f.Axes[0], l.height)
	l.columns = newCellAxis(f.Last(), l.width)
	l.x, l.xStride, l.xScale = l.columns, 1, l.columns.scale()
	l.y, l.yStride, l.yScale = l.rows, l.columns.cells, l.rows.scale()
	l.yScale.descends = f.Axes[0].Kind != op.Frequency // a picture's first row is at its top
	if f.Axes[0].Kind == op.Index {
		l.yScale.name = "Row"
	}
	if f.Last().Kind == op.Index {
		l.xScale.name = "Column"
	}
	return l
}

// extent returns the length of a picture's axis: in elements, or for a spectrum in cycles per sample, so that a ring is round.
func (f *figure) extent(axis int) float64 {
	length := float64(f.Axes[axis].Len)
	if f.Axes[axis].Kind == op.Frequency {
		return length / float64(f.Sizes.N[axis])
	}
	return length
}

// bounds returns the rectangle around all panels.
func (l *panelLayout) bounds() vg.Rectangle {
	corner := vg.Point{X: leftMargin, Y: bottomMargin}
	size := vg.Point{
		X: vg.Length(l.across*(l.width+pictureGap) - pictureGap),
		Y: vg.Length(l.down*(l.height+panelGap) - panelGap),
	}
	return vg.Rectangle{Min: corner, Max: corner.Add(size)}
}

// frame returns the ith panel, in reading order.
func (l *panelLayout) frame(i int) frame {
	panelsLeft := i % l.across
	panelsBelow := l.down - 1 - i/l.across
	corner := vg.Point{
		X: vg.Length(leftMargin + panelsLeft*(l.width+pictureGap)),
		Y: vg.Length(bottomMargin + panelsBelow*(l.height+panelGap)),
	}
	size := vg.Point{X: vg.Length(l.width), Y: vg.Length(l.height)}
	return frame{area: vg.Rectangle{Min: corner, Max: corner.Add(size)}, x: l.xScale, y: l.yScale}
}

// cellAt returns the cell of a grid that a pixel of a panel shows. y counts from the bottom.
func (l *panelLayout) cellAt(x, y int) int {
	if l.yScale.descends {
		y = l.height - 1 - y
	}
	return l.x.cellAt(x)*l.xStride + l.y.cellAt(y)*l.yStride
}
