package split

import "github.com/fftq/fftq/internal/op/param"

// Job says what one job of a batch holds.
type Job struct {
	First, Units int // its units
	FirstArray   int

	// Inputs are the main input and then the task's paired ones.
	Inputs []Range
	// Span places a piece's frames in its inputs. It is nil for whole arrays.
	Span *param.Span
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
	if t.Period > p.UnitsPerJob {
		j.Units = min(j.Units, t.Period-j.FirstArray%t.Period)
	}
	j.OutBytes = j.Units * t.OutBytes()

	arrayLength := t.InBytes() / t.Input.DType.Size()
	shape, length, from := t.In, arrayLength, 0
	if p.FramesPerPiece > 0 {
		from, length = p.placePiece(&j)
		shape = []int{length}
	}
	addInput := func(firstArray, arrays, sampleBytes int) {
		j.Inputs = append(j.Inputs, Range{
			Shape:  append([]int{arrays}, shape...),
			Offset: (firstArray*arrayLength + from) * sampleBytes,
			Bytes:  arrays * length * sampleBytes,
		})
	}
	addInput(j.FirstArray, j.Units, t.Input.DType.Size())
	for _, paired := range t.Paired {
		addInput(paired.FirstArray+j.FirstArray%t.Period, min(j.Units, t.Period), paired.DType.Size())
	}
	return j
}

// placePiece sets a piece's Span and its output. It returns which samples of the array the piece needs.
func (p *Plan) placePiece(j *Job) (from, length int) {
	t := p.Task
	firstFrame := j.First % p.Pieces() * p.FramesPerPiece
	frames := min(p.FramesPerPiece, t.Grid.Count-firstFrame)
	from, piece := t.Grid.Slice(firstFrame, frames)
	j.Span = &param.Span{Start: piece.Start, Count: frames}

	outPerFrame := t.OutBytes() / t.Grid.Count
	if p.AveragesPieces() {
		outPerFrame = 0
	}
	j.OutOffset = firstFrame * outPerFrame
	j.OutBytes = frames * outPerFrame
	return from, piece.Samples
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
	length := min(t.In[0], (p.FramesPerPiece-1)*t.Grid.Hop+t.Grid.Length+1)
	all := []int{length * t.Input.DType.Size()}
	for _, paired := range t.Paired {
		all = append(all, length*paired.DType.Size())
	}
	return all
}
