package split

import (
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/param"
)

// Job says what one job of a batch holds.
type Job struct {
	First, Units int // its units
	FirstArray   int

	// Inputs are the main input and then the task's paired ones.
	Inputs []Range
	// Span places a piece's frames in its inputs. It is nil for whole arrays.
	Span *param.Span
	// Position is the number of a piece's first sample in its signal. It is nil unless the operation needs it.
	Position *int
	// OutOffset is where its output begins in that of its first array. With OutBytes, it
	// is 0 for a term of an average.
	OutOffset, OutBytes int
}

// Range is the samples that one job has of one input.
type Range struct {
	Shape []int // with one batch axis
	// Offset counts from the start of the batch's input. For a channel, that is the main input.
	Offset, Bytes int
}

// JobAt returns the job that begins at a unit.
func (p *Plan) JobAt(first int) Job {
	t := p.Task
	j := Job{First: first, Units: min(p.UnitsPerJob, p.Units()-first), FirstArray: first / p.Pieces()}
	if p.FramesPerPiece == 0 {
		j.Units = min(j.Units, p.boundary()-j.FirstArray%p.boundary())
	}
	j.OutBytes = j.Units * t.OutBytes()

	arrayLength := t.InBytes() / t.Input.DType.Size()
	shape, length, from := t.In, arrayLength, 0
	if p.FramesPerPiece > 0 {
		first, samples := p.placePiece(&j)
		shape = append([]int{samples}, t.In[1:]...)
		from, length = first*t.SampleElements(), samples*t.SampleElements()
	}
	addInput := func(firstArray, arrays, elementBytes int) {
		j.Inputs = append(j.Inputs, Range{
			Shape:  append([]int{arrays}, shape...),
			Offset: (firstArray*arrayLength + from) * elementBytes,
			Bytes:  arrays * length * elementBytes,
		})
	}
	addInput(j.FirstArray%max(1, t.InputArrays), j.Units, t.Input.DType.Size())
	for _, paired := range t.Paired {
		addInput(t.PairedArray(paired, j.FirstArray), min(j.Units, t.Period), paired.DType.Size())
	}
	return j
}

// placePiece sets a piece's Span and its output. It returns which samples of the array the piece needs.
func (p *Plan) placePiece(j *Job) (first, samples int) {
	t, at := p.Task, p.pieceAt(j.First)
	first, grid := t.Grid.Slice(at.firstFrame, at.frames)
	j.Span = &param.Span{Start: grid.Start, Count: at.frames}
	if t.NeedsPosition() {
		j.Position = new(op.Position.Of(t.Params) + first)
	}
	j.OutOffset, j.OutBytes = 0, 0
	if !p.AveragesPieces() {
		j.OutOffset, j.OutBytes = t.OutRange(at.firstFrame, at.frames)
	}
	return first, grid.Samples
}

// MaxInputBytes returns the most bytes that any job has of each input, in the order of Job.Inputs.
func (p *Plan) MaxInputBytes() []int {
	t := p.Task
	if p.FramesPerPiece == 0 {
		var all []int
		for _, input := range p.JobAt(0).Inputs {
			all = append(all, input.Bytes)
		}
		return all
	}
	// The first piece is no guide, since it may begin outside its signal.
	length := min(t.In[0], (p.FramesPerPiece-1)*t.Grid.Hop+t.Grid.Length+1) * t.SampleElements()
	all := []int{length * t.Input.DType.Size()}
	for _, paired := range t.Paired {
		all = append(all, length*paired.DType.Size())
	}
	return all
}
