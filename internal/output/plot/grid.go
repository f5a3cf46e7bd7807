package plot

import (
	"io"
	"math"
	"slices"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/output/axes"
)

// largest keeps the difference of two values finite.
const largest = 1e300

// A ruler sorts an axis's elements into ascending cells, at most one for each pixel.
type ruler struct {
	*op.Axis
	first, places, cells int
	lead                 float64 // how much of an element comes before its coordinate
}

func newRuler(a *op.Axis, pixels int) ruler {
	first, places := a.Places()
	places = max(places, 1) // a stream may end before its first interval
	return ruler{a, first, places, min(places, pixels), 0.5}
}

func (r ruler) cell(i int) int {
	return int(int64(r.Place(i)-r.first) * int64(r.cells) / int64(r.places))
}

// at returns the coordinate at a distance, in cells, from the outer edge of the first one.
func (r ruler) at(cells float64) float64 {
	return r.Coordinate(float64(r.first) - r.lead + cells*float64(r.places)/float64(r.cells))
}

// A grid is one array, reduced to the extremes within each cell. A cell with nothing finite holds NaN.
type grid struct {
	least, most []float64 // by row, then column
}

// reduce reads an array once, through a buffer of fixed size. For a line, rows is one cell.
func reduce(o *axes.Output, data io.ReaderAt, array int, rows, columns ruler) (grid, error) {
	g := grid{most: slices.Repeat([]float64{math.NaN()}, rows.cells*columns.cells)}
	g.least = slices.Clone(g.most)
	s := &o.Sizes
	size, isComplex := s.OutType.Size(), s.OutType.IsComplex()
	rowBytes := int64(columns.Len) * int64(size)
	rowStep := rowBytes
	if o.Intervals != nil {
		rowStep *= int64(s.Arrays)
	}
	block := make([]byte, min(rowBytes, 1<<20))
	for row := range rows.Len {
		start, cells := int64(array)*int64(s.OutBytes)+int64(row)*rowStep, rows.cell(row)*columns.cells
		for first := 0; first < columns.Len; first += len(block) / size {
			n := min(len(block)/size, columns.Len-first)
			if _, err := data.ReadAt(block[:n*size], start+int64(first)*int64(size)); err != nil {
				return g, err
			}
			for i := range n {
				v := o.Number(block, i)
				if isComplex {
					v = math.Hypot(o.Number(block, 2*i), o.Number(block, 2*i+1))
				}
				g.add(cells+columns.cell(first+i), v)
			}
		}
	}
	return g, nil
}

func (g *grid) add(cell int, v float64) {
	if !(math.Abs(v) <= math.MaxFloat64) {
		return
	}
	v = min(max(v, -largest), largest)
	if !(v <= g.most[cell]) {
		g.most[cell] = v
	}
	if !(v >= g.least[cell]) {
		g.least[cell] = v
	}
}

func reduceFirst(count int, o *axes.Output, data io.ReaderAt, rows, columns ruler) (grids []grid, err error) {
	grids = make([]grid, count)
	for i := 0; i < count && err == nil; i++ {
		grids[i], err = reduce(o, data, i, rows, columns)
	}
	return grids, err
}
