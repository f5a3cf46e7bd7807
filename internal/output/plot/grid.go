package plot

import (
	"io"
	"math"
	"slices"

	"github.com/fftq/fftq/internal/output/axes"
)

// largest is the limit on the size of a drawn value. It keeps the difference of two values finite.
const largest = 1e300

func clamp(value float64) float64 { return min(max(value, -largest), largest) }

// readBytes is how much of an output is read at a time.
const readBytes = 1 << 20

// A grid is one array, reduced to the least and the greatest value in each cell. A cell with no finite value holds NaN.
type grid struct {
	least, most []float64 // by row, then column
}

// A drawnPart gives the number that is drawn for a complex one.
type drawnPart func(re, im float64) float64

// readGrids reduces each drawn array to a grid. data has the form of the figure's.
func (f *figure) readGrids(data io.ReaderAt, part drawnPart, rows, columns cellAxis) ([]grid, error) {
	grids := make([]grid, len(f.arrays))
	for i, array := range f.arrays {
		g, err := readGrid(f.Output, data, part, array, rows, columns)
		if err != nil {
			return nil, err
		}
		grids[i] = g
	}
	return grids, nil
}

// readGrid reads an array once, through a buffer of limited size. For a line plot, rows has one cell.
func readGrid(o *axes.Output, data io.ReaderAt, part drawnPart, array int, rows, columns cellAxis) (grid, error) {
	empty := slices.Repeat([]float64{math.NaN()}, rows.cells*columns.cells)
	g := grid{least: empty, most: slices.Clone(empty)}

	if o.Task.Peaks != nil { // there are no values to read
		return g, nil
	}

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
					value = part(o.Number(block, 2*i), o.Number(block, 2*i+1))
				} else {
					value = o.Number(block, i)
				}
				if cell := columns.cellOf(first + i); cell != notDrawn {
					g.add(firstCell+cell, value)
				}
			}
		}
	}
	return g, nil
}

func (g *grid) add(cell int, value float64) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return
	}
	value = clamp(value)
	isEmpty := math.IsNaN(g.most[cell])
	if isEmpty || value > g.most[cell] {
		g.most[cell] = value
	}
	if isEmpty || value < g.least[cell] {
		g.least[cell] = value
	}
}
