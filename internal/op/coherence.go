package op

// coherence equals scipy.signal.coherence(reference, channel) for every channel: |Pxy|² / (Pxx·Pyy).
var coherence = Operation{
	Name:    "coherence",
	Params:  crossParams,
	After:   stepsOnBins,
	Paired:  []Input{reference},
	Shape:   coherenceShape,
	Axes:    binAxes,
	Work:    crossWork,
	Merge:   always(Mean),
	Program: ratioProgram,
}

func coherenceShape(t *Task) error {
	t.Quantity = Quantity{Name: "Coherence", IsPower: true, IsRatio: true}
	if err := t.keepValue(powerValue, "use transfer or csd"); err != nil {
		return err
	}
	return t.setRatio(false, 1, func(means crossMeans, output []float64) {
		for bin := range output {
			output[bin] = means.coherence(bin)
		}
	})
}
