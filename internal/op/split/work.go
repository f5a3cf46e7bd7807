package split

import "github.com/fftq/fftq/internal/op"

const (
	// JobWork is the work that a job should have at most, in the unit of op.Task.Work. That is about a third
	// of a second on one core. 16 MiB of a file are less, unless their frames overlap by more than is usual.
	JobWork = 1 << 30
	// bundleWork is the most work in a bundle of several jobs. A bundle's size follows
	// the speed of the latest workers, which may be GPUs, and the next one may be a CPU.
	bundleWork = 4 * JobWork
	// workPerRepeatedByte is the work that makes it worth moving a byte again in every job.
	// So jobs that repeat more than 8 MiB may have more than JobWork.
	workPerRepeatedByte = 128
)

// workBudget returns the work for a job that repeats so many bytes of the other jobs, beside its params.
func (s *sizing) workBudget(repeatedBytes int) float64 {
	return max(s.work, workPerRepeatedByte*float64(s.paramBytes+repeatedBytes))
}

// arraysByWork returns how many whole arrays a job has the time for.
func (s *sizing) arraysByWork() int {
	return countWithin(s.workBudget(0), s.task.Work())
}

// framesByWork returns how many frames a piece has the time for. It is at least 1.
func (s *sizing) framesByWork() int {
	t := s.task
	budget := s.workBudget(max(0, s.overlapBytes()) + s.termBytes())
	return max(1, countWithin(budget, frameWork(t)))
}

// JobsPerBundle returns the most jobs that a bundle has the time for. It is at least 1.
func (p *Plan) JobsPerBundle() int {
	work := float64(p.UnitsPerJob) * p.Task.Work()
	if p.FramesPerPiece > 0 {
		work = float64(p.FramesPerPiece) * frameWork(p.Task)
	}
	return max(1, countWithin(bundleWork, work))
}

func frameWork(t *op.Task) float64 { return t.Work() / float64(t.Grid.Count) }

// countWithin returns how many things of some work fit in a budget, which may be infinite.
func countWithin(budget, work float64) int {
	const plenty = 1 << 53
	return int(min(budget/work, plenty))
}
