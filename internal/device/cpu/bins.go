package cpu

// binRun is neighbouring bins of a spectrum that stand for equally many bins of the full spectrum.
type binRun struct {
	first, end int
	weight     float64 // 2 if a half spectrum leaves out their mirror images, and otherwise 1
}

// binRuns divides the bins from first up to end into runs. halfOf is as in device.Pick.
func binRuns(first, end, halfOf int) []binRun {
	mirroredFirst := max(first, 1)
	mirroredEnd := min(end, (halfOf+1)/2)
	if mirroredFirst >= mirroredEnd {
		return []binRun{{first, end, 1}}
	}
	var runs []binRun
	for _, run := range []binRun{{first, mirroredFirst, 1}, {mirroredFirst, mirroredEnd, 2}, {mirroredEnd, end, 1}} {
		if run.first < run.end {
			runs = append(runs, run)
		}
	}
	return runs
}

// complexIn returns the run's part of a line of complex numbers.
func complexIn[T any](line []T, run binRun) []T { return line[2*run.first : 2*run.end] }
