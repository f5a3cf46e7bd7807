package device

// OutputStep is a step that writes one of a launch's outputs.
type OutputStep interface {
	Step
	OutputIndex() int
	// Extent returns the part of one array's whole output that some of its frames write.
	Extent(p *Program, f Frames) Extent
}

// Extent is a range of the real numbers in one array's output.
type Extent struct {
	First, Count int
	NumberSize   int // bytes in each
}

// Bytes returns the size of the range.
func (e Extent) Bytes() int { return e.Count * e.NumberSize }

// Rescale undoes the scaling of rows. It names the inputs whose row scales a
// buffer is multiplied by again: one for a spectrum, two for a product of two
// spectra, which may be the same twice, and none for a phase.
type Rescale struct {
	Count  int
	Inputs [2]int
}

// ByScaleOf returns the Rescale of up to two inputs.
func ByScaleOf(inputs ...int) Rescale {
	var r Rescale
	r.Count = copy(r.Inputs[:], inputs)
	return r
}

// Factors returns two numbers to multiply a row by, one after the other, since
// their product may be out of range. They are never on opposite sides of 1.
func (r Rescale) Factors(scales [][]RowScale, row int) (first, second float64) {
	first, second = 1, 1
	if r.Count > 0 {
		first = scales[r.Inputs[0]][row].Scale
	}
	if r.Count > 1 {
		second = scales[r.Inputs[1]][row].Scale
	}
	if (first > 1) != (second > 1) {
		return first * second, 1
	}
	return first, second
}

// Store writes each row of Src, times Scale and rescaled, in the program's precision.
type Store struct {
	Output  int
	Src     Ref
	Scale   float64
	Rescale Rescale
	// Decibels, if not 0, writes that many times log₁₀ of the value, but at least Floor.
	Decibels, Floor float64
}

// Reduce writes the sum or the maximum, over an array's frames, of Src times
// Scale and rescaled. It adds and writes in double precision. Src may be complex
// for a sum. For a maximum it is real and not negative.
type Reduce struct {
	Output  int
	Src     Ref
	Scale   float64
	Rescale Rescale
	Max     bool
	// Group, if not 0, gives a result for each group of so many frames, counted
	// from the start of the whole signal. A launch may hold only some frames of its first and last groups.
	Group int
}

// OverlapAdd adds up an array's frames of Src, times Scale and rescaled, each Hop
// elements after the one before. It adds and writes in double precision. Src has one axis, of Hop elements or more.
type OverlapAdd struct {
	Output  int
	Src     Ref
	Scale   float64
	Rescale Rescale
	Hop     int
}

func (Store) step()      {}
func (Reduce) step()     {}
func (OverlapAdd) step() {}

// OutputIndex implements OutputStep.
func (s Store) OutputIndex() int { return s.Output }

// OutputIndex implements OutputStep.
func (s Reduce) OutputIndex() int { return s.Output }

// OutputIndex implements OutputStep.
func (s OverlapAdd) OutputIndex() int { return s.Output }

const doubleSize = 8

// Extent implements OutputStep.
func (s Store) Extent(p *Program, f Frames) Extent {
	reals := p.Buffers[s.Src].Reals()
	return Extent{First: f.Position * reals, Count: f.RowsPerArray() * reals, NumberSize: p.Precision.Real().Size()}
}

// Extent implements OutputStep.
func (s Reduce) Extent(p *Program, f Frames) Extent {
	reals := p.Buffers[s.Src].Reals()
	first := s.GroupOf(f.Position)
	last := s.GroupOf(f.Position + f.RowsPerArray() - 1)
	return Extent{First: first * reals, Count: (last - first + 1) * reals, NumberSize: doubleSize}
}

// GroupOf returns the group of a frame. Both are counted from the start of the whole signal.
func (s Reduce) GroupOf(frame int) int {
	if s.Group == 0 {
		return 0
	}
	return frame / s.Group
}

// Extent implements OutputStep.
func (s OverlapAdd) Extent(p *Program, f Frames) Extent {
	src := p.Buffers[s.Src]
	hop := s.Hop * src.Reals() / src.Shape.Points() // in real numbers
	return Extent{First: f.Position * hop, Count: (f.RowsPerArray()-1)*hop + src.Reals(), NumberSize: doubleSize}
}
