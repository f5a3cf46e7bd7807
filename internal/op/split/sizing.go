package split

import (
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/sample"
)

// sizing decides how much of a batch goes in one job.
type sizing struct {
	task   *op.Task
	limits Limits

	message int // the bytes of samples and metrics that a message should have
	largest int // those that it may have
	file    int // the bytes that a job's range of a file should have
	interim int // the most that a job should hold between two stages

	work       float64 // the most that a job should have; see workBudget
	paramBytes int     // of the kernel, the matrix and the like, which every job needs
}

// inputBudget returns the bytes for a job's samples, and how many of them each sample of the main input takes.
// Inputs in a message share its bytes, and inputs in files each have their own.
func (s *sizing) inputBudget() (bytes, perSample int) {
	perSample = s.task.Input.DType.Size()
	if s.limits.InputsInFiles {
		for _, paired := range s.task.Paired {
			perSample = max(perSample, paired.DType.Size())
		}
		return s.file, perSample
	}
	for _, paired := range s.task.Paired {
		perSample += paired.DType.Size()
	}
	return s.message, perSample
}

// outputSkipsMessage reports whether a job's output goes to a file, or is reduced to peaks on its worker.
func (s *sizing) outputSkipsMessage() bool { return s.limits.OutputInFile || s.task.Peaks != nil }

// outputBudget returns the bytes for a job's output.
func (s *sizing) outputBudget() int {
	if s.outputSkipsMessage() {
		return s.file
	}
	return s.message - s.task.MetricBytes()
}

// fitsWhole reports whether one array and its output fit in a job, and its frames are not too much work for one.
func (s *sizing) fitsWhole() bool {
	t := s.task
	if s.framesByWork() < t.Grid.Count {
		return false
	}
	budget, perSample := s.inputBudget()
	return sample.Product(perSample, t.In...) <= budget && t.OutBytes() <= s.outputBudget() && t.InterimBytes <= s.interim
}

func (s *sizing) arraysPerJob() int {
	t := s.task
	budget, perSample := s.inputBudget()
	arrays := budget / max(1, sample.Product(perSample, t.In...))
	if s.outputSkipsMessage() {
		arrays = min(arrays, s.file/t.OutBytes(), s.message/t.MetricBytes())
	} else {
		arrays = min(arrays, s.message/(t.OutBytes()+t.MetricBytes()))
	}
	// The transforms must fit in a worker too, and later steps may make the output much smaller than they are.
	transformBytes := sample.Product(t.Precision.Complex().Size(), t.N...)
	arrays = min(arrays, s.limits.MaxJobBytes/transformBytes, s.arraysByWork())
	if t.InterimBytes > 0 {
		arrays = min(arrays, s.interim/t.InterimBytes)
	}

	if t.Period > 1 && arrays > t.Period {
		arrays -= arrays % t.Period // a job then has all the paired arrays, and goes through them a whole number of times
	}
	return max(arrays, 1)
}

// sampleBytes returns what one of the samples that the task's Grid counts takes of the input's budget.
func (s *sizing) sampleBytes() int {
	_, perElement := s.inputBudget()
	return perElement * s.task.SampleElements()
}

// overlapBytes returns what a piece has beyond the hops of its frames. It is negative if they have gaps between them.
func (s *sizing) overlapBytes() int {
	grid := s.task.Grid
	return (grid.Length - grid.Hop + 1) * s.sampleBytes() // one sample more, for a reflection
}

// termBytes returns the size of the spectrum that each piece of a mean or a maximum returns, or else 0.
func (s *sizing) termBytes() int {
	if t := s.task; t.Merge == op.Mean || t.Merge == op.Maximum {
		return t.Term().Reals() * sample.Float64.Size()
	}
	return 0
}

func (s *sizing) framesPerPiece() int {
	t, grid := s.task, s.task.Grid
	overlap := s.overlapBytes()

	// What every piece repeats should be at most a quarter of it, if a message can be that large.
	s.message = min(s.largest, max(s.message, 4*overlap, 4*s.termBytes()))
	budget, _ := s.inputBudget()
	byWork := s.framesByWork()
	frames := min((budget-overlap)/(grid.Hop*s.sampleBytes()), byWork)

	switch {
	case t.Merge == op.Median:
		frameBytes := t.Term().Reals() * t.Precision.Real().Size()
		return min(max(min(frames, s.message/frameBytes), 1), grid.Count)
	case t.Group > 0:
		return s.framesOfGroups(max(frames, 1))
	case t.Merge == op.Concatenate:
		frames = min(frames, s.rowsPerPiece())
	}
	// If frames are no axis of their own in the output, more of them cost few bytes.
	// A blob is then better than a job that is nearly all overlap.
	if len(t.Out) == 1 {
		frames = max(frames, min(grid.Length/grid.Hop, byWork))
	}
	return min(max(frames, 1), grid.Count)
}

// rowsPerPiece returns how many frames, or groups of them, a piece has the space to give an output for.
func (s *sizing) rowsPerPiece() int {
	t := s.task
	_, rowBytes := t.OutRange(0, 1)
	rows := s.outputBudget() / rowBytes
	if t.InterimBytes > 0 {
		allRows := divideUp(t.Grid.Count, max(1, t.Group))
		rows = min(rows, s.interim/divideUp(t.InterimBytes, allRows))
	}
	return rows
}

// framesOfGroups rounds the most frames in a piece down to whole groups. If a group has more, it is cut evenly.
func (s *sizing) framesOfGroups(most int) int {
	t := s.task
	if t.Group > most {
		group := min(t.Group, t.Grid.Count)
		return divideUp(group, divideUp(group, most))
	}
	groups := max(min(most/t.Group, s.rowsPerPiece()), 1)
	return min(groups*t.Group, t.Grid.Count)
}
