package program

import (
	"github.com/fftq/fftq/internal/device"
)

// This file adds the steps that only measure. The methods that add a check do nothing unless the job asks for checksums.

// newChecksumIndex returns the index for one more Checksum or CrossChecksum step.
func (b *Builder) newChecksumIndex() int {
	p := b.Stage().Program
	p.Checksums++
	return p.Checksums - 1
}

// measureWith adds a step that sums a buffer.
func (b *Builder) measureWith(r device.Ref, weights *device.Constant) Measurement {
	m := Measurement{Index: b.newChecksumIndex(), Weights: weights}
	b.Add(device.Checksum{Index: m.Index, Out: r, OutWeights: weights})
	return m
}

// Measure returns a Measurement of a buffer, with weights near 1 in size. It adds one only if there is none.
func (b *Builder) Measure(r device.Ref) Measurement {
	if _, found := b.measured[r]; !found {
		b.measured[r] = b.measureWith(r, b.Constants.Phases(b.Buffer(r).Shape.Points()))
	}
	return b.measured[r]
}

// MeasureProducts adds a CrossChecksum step, and returns its index.
func (b *Builder) MeasureProducts(left, right device.Ref, weights *device.Constant) int {
	index := b.newChecksumIndex()
	b.Add(device.CrossChecksum{Index: index, Left: left, Right: right, Weights: weights})
	return index
}

// AddChecksum adds the check of a linear step. It fills in the index of both arguments.
func (b *Builder) AddChecksum(step device.Checksum, check Checksum) {
	if !b.Checksum {
		return
	}
	index := b.newChecksumIndex()
	step.Index, check.Index = index, index
	b.Add(step)
	b.Stage().Checksums = append(b.Stage().Checksums, check)
	if step.InWeights == nil {
		b.measured[step.Out] = Measurement{Index: index, Weights: step.OutWeights}
	}
}

// CheckFrames checks how the frames x were read, and the linear steps that lead from them
// to y. gain is as in Checksum. It returns the indexes of the two buffers' Measurements.
func (b *Builder) CheckFrames(x, y device.Ref, weights Weights, gain float64) (xIndex, yIndex int) {
	if !b.Checksum {
		return 0, 0
	}
	in := b.measureWith(x, weights.In)
	b.checkFrame(x, in)
	b.AddChecksum(device.Checksum{Out: y, OutWeights: weights.Out}, Checksum{In: &in, Gain: gain})
	return in.Index, b.measured[y].Index
}

// checkFrame adds the check of the Frame step that wrote a buffer.
func (b *Builder) checkFrame(r device.Ref, m Measurement) {
	stage := b.Stage()
	for _, step := range stage.Program.Steps {
		if frame, ok := step.(device.Frame); ok && frame.Dst == r {
			stage.Frames = append(stage.Frames, FrameCheck{Input: frame.Input, Index: m.Index, FrameWeights: b.Constants.frameWeights(frame, m.Weights)})
		}
	}
}

// checkValue adds the check of a Pick that takes a value of every element.
func (b *Builder) checkValue(step device.Pick) {
	if !b.Checksum {
		return
	}
	stage := b.Stage()
	if step.Value == device.Phase {
		stage.Phase = &PhaseCheck{Src: b.copyOut(step.Src), Dst: b.copyOut(step.Dst), IsComplex: b.Buffer(step.Src).Complex}
		return
	}
	elements := b.Buffer(step.Dst).Shape.Points()
	weights := b.Constants.valueWeights(elements, 0)
	powers := b.MeasureProducts(step.Src, step.Src, b.Constants.valueWeights(elements, step.HalfOf))
	if step.Value == device.Power {
		b.CheckProducts(step.Dst, weights, powers)
		return
	}
	b.measured[step.Dst] = b.measureWith(step.Dst, weights)
	stage.Values = append(stage.Values, ValueCheck{
		Want:       powers,
		Got:        b.MeasureProducts(step.Dst, step.Dst, weights),
		Magnitudes: new(b.measured[step.Dst]),
		Elements:   elements,
	})
}

// copyOut stores a buffer as it is, in an output of its own, whose index it returns.
func (b *Builder) copyOut(r device.Ref) int {
	output := b.NewOutput("witness")
	b.Add(device.Store{Output: output, Src: r, Scale: 1})
	return output
}

// CheckProducts checks a step that gives products or powers. index is that of a CrossChecksum of its sources, which predicts the sum with these weights.
func (b *Builder) CheckProducts(dst device.Ref, weights *device.Constant, index int) {
	if !b.Checksum {
		return
	}
	b.measured[dst] = b.measureWith(dst, weights)
	check := ValueCheck{Want: index, Got: b.measured[dst].Index, Elements: b.Buffer(dst).Shape.Points()}
	b.Stage().Values = append(b.Stage().Values, check)
}

// checkSelection adds the check of a Pick that only moves elements.
func (b *Builder) checkSelection(step device.Pick) {
	if !b.Checksum {
		return
	}
	weights := b.Constants.selectionWeights(b.Buffer(step.Src).Shape, b.Buffer(step.Dst).Shape, step.Shift, step.First)
	b.AddChecksum(device.Checksum{In: step.Src, InWeights: weights.In, Out: step.Dst, OutWeights: weights.Out}, Checksum{})
}

// checkStore adds the check of the stage's first output. In a stage that reads interim values, it checks how they were read too.
func (b *Builder) checkStore(step device.Store, signed bool) {
	stage := b.Stage()
	onlyRounds := stage.ReadsInterim && len(stage.Program.Steps) == 1 && step.Decibels == 0
	if !b.Checksum || stage.EndToEnd != nil || onlyRounds {
		return
	}
	if stage.ReadsInterim {
		const interim device.Ref = 0 // Continue makes the stage's first buffer
		b.checkFrame(interim, b.Measure(interim))
	}
	stage.Store = &StoreCheck{Measurement: b.Measure(step.Src), Signed: signed}
}
