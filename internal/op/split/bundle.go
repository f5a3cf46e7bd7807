package split

import "slices"

// A bundle is some consecutive jobs of a plan that travel as one job, each of them as further
// arrays of it. A device computes every array by itself, so the answer is the same, bit for bit,
// however many jobs are bundled. That number may therefore follow the speed of the link.

// BundleAt returns the jobs, up to count of them, that can go in one bundle with the job that begins at a unit.
// They are fewer if they would be too much work for one worker.
// With contiguous, each input of the bundle must also be one range of the batch's, as a file's has to be.
func (p *Plan) BundleAt(first, count int, contiguous bool) []Job {
	count = min(count, p.JobsPerBundle())
	var jobs []Job
	for first < p.Units() && len(jobs) < count {
		next := p.JobAt(first)
		if len(jobs) > 0 && !canFollow(&jobs[len(jobs)-1], &next, contiguous) {
			break
		}
		jobs = append(jobs, next)
		first += next.Units
	}
	return jobs
}

func canFollow(last, next *Job, contiguous bool) bool {
	if last.Position != nil || last.Span != nil && *last.Span != *next.Span {
		return false
	}
	for i, input := range next.Inputs {
		before := last.Inputs[i]
		if !slices.Equal(input.Shape, before.Shape) {
			return false
		}
		if next.Repeats(i) && input.Offset != before.Offset {
			return false
		}
		if contiguous && !next.Repeats(i) && input.Offset != before.Offset+before.Bytes {
			return false
		}
	}
	return true
}

// Repeats reports whether the job goes through one of its inputs more than once. That input is then
// all of a paired input's arrays. It is the same in every job of a bundle, which carries it only once.
func (j *Job) Repeats(input int) bool { return j.Inputs[input].Shape[0] < j.Units }

// Bundle returns the one job that some from BundleAt make. Its inputs' Offsets are those of the first.
func Bundle(jobs []Job) Job {
	whole := jobs[0]
	whole.Units *= len(jobs)
	whole.OutBytes *= len(jobs)
	whole.Inputs = slices.Clone(whole.Inputs)
	for i := range whole.Inputs {
		if jobs[0].Repeats(i) {
			continue
		}
		input := &whole.Inputs[i]
		input.Bytes *= len(jobs)
		input.Shape = slices.Clone(input.Shape)
		input.Shape[0] *= len(jobs)
	}
	return whole
}
