package plot

import (
	"io"
	"math"
	"slices"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/output/axes"
)

// largest is the limit on the size of a drawn value. It keeps the difference of two values finite.
const largest = 1e300

// readBytes is how much of an output is read at a time.
const readBytes = 1 << 20

// A cellAxis divides an axis into cells, in ascending order, with at most one cell for each pixel.
// Places are those of op.Axis.
type cellAxis struct {
	axis       *op.Axis
	firstPlace int
	places     int
	cells      int
	lead       float64 // the fraction of an element that is drawn before its coordinate; 0.5 centres it
}

func newCellAxis(axis *op.Axis, pixels int) cellAxis {
	firstPlace, places := axis.Places()
	places = max(places, 1) // a live input may end before its first interval
	return cellAxis{axis: axis, firstPlace: firstPlace, places: places, cells: min(places, pixels), lead: 0.5}
}

// isReduced reports whether some cell stands for several elements.
func (a cellAxis) isReduced() bool { return a.cells < a.places }

// cellOf returns the cell that element i falls in.
func (a cellAxis) cellOf(i int) int {
	return int(int64(a.axis.Place(i)-a.firstPlace) * int64(a.cells) / int64(a.places))
}

// coordinate returns the coordinate at a distance, in cells, from the outer edge of the first cell.
func (a cellAxis) coordinate(cells float64) float64 {
	return a.axis.Coordinate(float64(a.firstPlace) - a.lead + cells*float64(a.places)/float64(a.cells))
}

// A grid is one array, reduced to the least and the greatest value in each cell. A cell with no finite value holds NaN.
type grid struct {
	least, most []float64 // by row, then column
}

// readGrids reduces each of the first count arrays to a grid.
func readGrids(count int, o *axes.Output, data io.ReaderAt, rows, columns cellAxis) ([]grid, error) {
	grids := make([]grid, count)
	for array := range grids {
		g, err := readGrid(o, data, array, rows, columns)
		if err != nil {
			return nil, err
		}
		grids[array] = g
	}
	return grids, nil
}

// readGrid reads an array once, through a buffer of limited size. For a line plot, rows has one cell.
func readGrid(o *axes.Output, data io.ReaderAt, array int, rows, columns cellAxis) (grid, error) {
	empty := slices.Repeat([]float64{math.NaN()}, rows.cells*columns.cells)
	g := grid{least: empty, most: slices.Clone(empty)}

	isComplex := o.Sizes.OutType.IsComplex()
	elementBytes := o.Sizes.OutType.Size()
	rowLen := columns.axis.Len
	rowBytes := int64(rowLen) * int64(elementBytes)
	rowStride := rowBytes
	if o.Intervals != nil { // each row is an interval, and the other arrays' rows lie between
		rowStride *= int64(o.Sizes.Arrays)
	}
	block := make([]byte, min(rowBytes, readBytes))
	blockLen := len(block) / elementBytes

	for row := range rows.axis.Len {
		rowOffset := int64(array)*int64(o.Sizes.OutBytes) + int64(row)*rowStride
		firstCell := rows.cellOf(row) * columns.cells
		for first := 0; first < rowLen; first += blockLen {
			n := min(blockLen, rowLen-first)
			if _, err := data.ReadAt(block[:n*elementBytes], rowOffset+int64(first)*int64(elementBytes)); err != nil {
				return grid{}, err
			}
			for i := range n {
				var value float64
				if isComplex {
					value = math.Hypot(o.Number(block, 2*i), o.Number(block, 2*i+1))
				} else {
					value = o.Number(block, i)
				}
				g.add(firstCell+columns.cellOf(first+i), value)
			}
		}
	}
	return g, nil
}

func (g *grid) add(cell int, value float64) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return
	}
	value = min(max(value, -largest), largest)
	isEmpty := math.IsNaN(g.most[cell])
	if isEmpty || value > g.most[cell] {
		g.most[cell] = value
	}
	if isEmpty || value < g.least[cell] {
		g.least[cell] = value
	}
}
