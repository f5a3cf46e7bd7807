package op

import (
	"slices"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// This file divides the work on an average that is cut into pieces. Each piece gives
// a term. The producer merges the terms, and then takes the steps that had to wait.

// needsFinishing reports whether the merged terms are not yet the operation's own output. All steps must then wait.
func (t *Task) needsFinishing() bool { return t.finish != nil || t.Merge == Median }

// givesUnfinishedTerms reports whether the job is a piece of such an average.
func (t *Task) givesUnfinishedTerms() bool { return t.IsPiece && t.Group == 0 && t.needsFinishing() }

// shapeUnfinishedTerms is shapeStepsAfter for such a piece.
func (t *Task) shapeUnfinishedTerms() error {
	if t.hasStepsAfter() || band.In(t.Params) || findsPeaks(t.Params) {
		return badJob("with a span, this %s gives terms that the client must finish, so it takes no steps after it", t.Op.Name)
	}
	if t.Merge == Median {
		t.Out = []int{t.Grid.Count, t.ownBins}
		return nil
	}
	t.Out = []int{t.finish.terms}
	t.OutType = sample.Float64
	return nil
}

// Deferred returns the steps after the operation that must wait until all pieces
// of an average have been merged. The workers take the others, on each piece.
func (t *Task) Deferred() param.Values {
	deferred := param.Values{}
	if !t.Merge.Averages() {
		return deferred
	}
	// A power is what was averaged. A magnitude or a phase is taken of the average.
	takesValue := t.takesValue(t.Params)
	for _, use := range t.Op.After {
		waits := true
		switch use.Key {
		case value.Key:
			waits = takesValue
		case shift.Key, bins.Key:
			waits = false
		case filters.Key, Bands.Key: // they are linear, so they can go before a mean, but not before a maximum or a value
			waits = takesValue || t.Merge == Maximum
		}
		if v, given := t.Params[use.Key]; given && (waits || t.needsFinishing()) {
			deferred[use.Key] = v
		}
	}
	return deferred
}

// NeedsSamplesOf reports whether the Deferred steps read an array among the parameters.
func (t *Task) NeedsSamplesOf(key string) bool {
	deferred := t.Deferred()
	return deferred[key] != nil || key == WindowValues.Key && Bands.In(deferred)
}

// TermJob returns the operation that computes a term, and the keys that its job leaves out.
// A row of a spectrogram that is longer than a piece is a psd of its frames.
func (t *Task) TermJob() (name string, omitted []string) {
	for key := range t.Deferred() {
		omitted = append(omitted, key)
	}
	if t.Group > 0 {
		return psd.Name, append(omitted, Integrate.Key)
	}
	return t.Op.Name, omitted
}

// Term returns the form of what each piece of a mean or a maximum gives, in double precision.
// For a median, it is the form of each frame that a piece gives, in the job's precision.
func (t *Task) Term() device.Buffer {
	term, deferred := t.ownRow(), t.Deferred()
	switch {
	case t.finish != nil:
		return device.Buffer{Shape: device.ShapeOf(t.finish.terms)}
	case t.Merge == Median || Bands.In(deferred):
	case filters.In(deferred):
		term.Shape = device.ShapeOf(filters.Of(deferred).Shape[1])
	default:
		term.Shape = device.ShapeOf(*t.lastLength())
	}
	return term
}

// Finisher takes the Deferred steps on merged terms, as a worker would: as a program, on the CPU device.
type Finisher struct {
	task    *Task
	cpu     device.Device
	row     device.Buffer
	rows    int
	program *device.Program
}

// NewFinisher returns the finisher of a task that averages.
func (t *Task) NewFinisher(cpu device.Device) (*Finisher, error) {
	f := &Finisher{task: t, cpu: cpu, row: t.Term(), rows: 1}
	if t.finish != nil {
		f.row, f.rows = t.ownRow(), t.finish.rows
	}
	b := &program.Builder{Constants: program.NewConstants(cpu)}
	average := t.continueAverage(b, sample.Double, f.row.Shape.Points(), f.row)
	err := t.addStepsAfter(b, average, t.Deferred())
	f.program = b.Stage().Program
	return f, err
}

// Finish returns the output of the frames that the terms stand for, in the type OutType, and whether its values are finite.
func (f *Finisher) Finish(terms []float64) (output []byte, finite bool, err error) {
	t, own := f.task, terms
	if t.finish != nil {
		own = make([]float64, f.rows*f.row.Reals())
		t.finish.apply(terms, own)
	}

	frames := device.Frames{Hop: f.row.Shape.Points(), Count: 1}
	values := make([]float64, f.rows*f.program.Writer(0).Extent(f.program, frames).Count)
	_, err = f.cpu.Run(&device.Launch{
		Program:      f.program,
		Arrays:       f.rows,
		Frames:       frames,
		Inputs:       []device.Source{device.Packed(device.Bytes(own), sample.Double.DType(f.row.Complex), f.row.Shape)},
		Outputs:      [][]byte{device.Bytes(values)},
		Measurements: device.NewMeasurements(f.program, f.rows, f.rows),
	})

	output = sample.Encode(values, t.OutType.Precision())
	rounded := device.AsDoubles(output, t.OutType.Part().Size())
	return output, !slices.ContainsFunc(rounded, func(v float64) bool { return !device.Finite(v) }), err
}
