package device

import "github.com/fftq/fftq/internal/sample"

// Shape is the lengths of a row's axes. A row with fewer than three begins with ones.
type Shape [3]int

// ShapeOf returns the shape with the given one to three lengths.
func ShapeOf(lengths ...int) Shape {
	s := Shape{1, 1, 1}
	copy(s[len(s)-len(lengths):], lengths)
	return s
}

// Points returns the number of elements.
func (s Shape) Points() int { return s[0] * s[1] * s[2] }

// Half returns the shape of the spectrum of real data of this shape.
func (s Shape) Half() Shape { return Shape{s[0], s[1], s[2]/2 + 1} }

// Axes returns the lengths without the leading ones, but always the last.
func (s Shape) Axes() []int {
	switch {
	case s[0] > 1:
		return s[:]
	case s[1] > 1:
		return s[1:]
	}
	return s[2:]
}

// Program is an operation in a device's terms. It never changes once it has been launched.
type Program struct {
	Precision sample.Precision
	// Inputs and Outputs are names. Steps refer to them by their indexes. One
	// step reads each input, and one OutputStep writes each output.
	Inputs, Outputs []string
	Buffers         []Buffer
	Steps           []Step

	Comparisons int  // the number of Compare steps
	Checksums   int  // the number of Checksum and CrossChecksum steps
	Hashed      bool // whether to fill in Measurements.Hashes
}

// Buffer is memory on the device for a packed block of each row. It holds
// garbage until a step writes it.
type Buffer struct {
	Shape   Shape
	Complex bool
}

// Reals returns how many real numbers the buffer holds for one row.
func (b Buffer) Reals() int {
	if b.Complex {
		return 2 * b.Shape.Points()
	}
	return b.Shape.Points()
}

// Ref names one of a program's buffers by its index.
type Ref int

// Buffer adds a buffer to the program.
func (p *Program) Buffer(shape Shape, isComplex bool) Ref {
	p.Buffers = append(p.Buffers, Buffer{shape, isComplex})
	return Ref(len(p.Buffers) - 1)
}

// Bytes returns the size of one row of a buffer.
func (p *Program) Bytes(r Ref) int { return p.Buffers[r].Reals() * p.Precision.Real().Size() }

// Writer returns the step that writes an output, or nil if there is none.
func (p *Program) Writer(output int) OutputStep {
	for _, step := range p.Steps {
		if writer, ok := step.(OutputStep); ok && writer.OutputIndex() == output {
			return writer
		}
	}
	return nil
}

// Constant is numbers that a step reads, such as a window. A device may keep a
// copy for as long as it knows the pointer.
type Constant struct{ Data []byte }

// ConstantOf returns a constant that shares memory with the values.
func ConstantOf[T Float](values []T) *Constant { return &Constant{Bytes(values)} }
