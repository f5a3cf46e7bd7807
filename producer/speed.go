package producer

// speedGauge estimates a batch's time left from its recent progress, since its share of the workers changes.
type speedGauge struct {
	samples []progressSample // each has more done than the one before
}

type progressSample struct {
	seconds float64 // the batch's age
	done    int
}

// secondsLeft takes the progress so far. It returns nil until there is a speed to go by.
func (g *speedGauge) secondsLeft(seconds float64, done, total int) *float64 {
	const maxSamples = 30
	if done <= 0 || total == 0 {
		return nil
	}
	if len(g.samples) == 0 || done > g.samples[len(g.samples)-1].done {
		g.samples = append(g.samples, progressSample{seconds, done})
		g.samples = g.samples[max(0, len(g.samples)-maxSamples):]
	}
	// The time before the first part may have gone on waiting for a worker, so it counts only until there is a second.
	from := g.samples[0]
	if done <= from.done {
		from = progressSample{}
	}
	bytesPerSecond := float64(done-from.done) / (seconds - from.seconds)
	return new(float64(max(0, total-done)) / bytesPerSecond)
}
