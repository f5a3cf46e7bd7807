package device

import (
	"cmp"

	"github.com/fftq/fftq/internal/sample"
)

// Launch is one call on a device. Its rows are its arrays, or their frames.
type Launch struct {
	Program *Program
	Arrays  int
	Frames  Frames   // zero if the rows are whole arrays
	Inputs  []Source // one for each of Program.Inputs, each with Arrays arrays
	// Outputs has an entry for each of Program.Outputs. An entry holds the
	// arrays' outputs one after another, each of the size of its Extent.
	Outputs [][]byte
	Measurements
}

// Rows returns the number of rows in the launch.
func (l *Launch) Rows() int { return l.Arrays * l.Frames.RowsPerArray() }

// Frames places the rows of a program that has Frame steps. It holds for every array of every input.
type Frames struct {
	Start int // the sample of the launch's input at which the first frame begins; may be negative
	Hop   int // samples from one frame to the next
	Count int // frames in each array
	// Position is the number of the first frame in its whole signal, of which the launch may hold only a piece.
	Position int
}

// RowsPerArray returns Count, or 1 if rows are whole arrays.
func (f Frames) RowsPerArray() int { return max(1, f.Count) }

// Source is arrays of samples in host memory, at any address. Element j of array
// r, counted in C order, is element r*Dist + j*Stride of Data.
type Source struct {
	Data   []byte
	DType  sample.DType
	Shape  Shape // of one array
	Stride int   // other than 1 only for arrays of one axis
	Dist   int   // 0 if one array stands for all

	Offset, Scale float64 // as in sample.Array
}

// Packed returns a source whose arrays lie one after another.
func Packed(data []byte, dtype sample.DType, shape Shape) Source {
	return Source{Data: data, DType: dtype, Shape: shape, Stride: 1, Dist: shape.Points()}
}

// From returns the source without its first arrays.
func (s Source) From(array int) Source {
	if s.Shape.Points() > 0 {
		s.Data = s.Data[array*s.Dist*s.DType.Size():]
	}
	return s
}

// Scaling returns the source's offset and its scale, which is not 0, and whether they change anything.
func (s Source) Scaling() (offset, scale float64, matters bool) {
	return s.Offset, cmp.Or(s.Scale, 1), s.Offset != 0 || s.Scale != 0
}
