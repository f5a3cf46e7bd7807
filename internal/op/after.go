package op

import (
	"cmp"
	"math"
	"slices"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// The steps after an operation make its output smaller. They run in this order:
// value; shift and bins, or band; filters or bands; db; peaks.

const afterGroup = "Steps after the operation"

// The choices of value.
const (
	complexValue   = "complex"
	magnitudeValue = "magnitude"
	powerValue     = "power"
	phaseValue     = "phase"
)

const defaultDBFloor = -1000.0

var (
	value = param.New[string](param.Spec{
		Key: "value", Kind: param.Choice, Choices: []string{complexValue, magnitudeValue, powerValue, phaseValue},
		Group: afterGroup, Placeholder: "NAME", Help: "What to keep of each number",
	}, nil)
	shift = param.New[bool](param.Spec{
		Key: "shift", Kind: param.Flag,
		Group: afterGroup, Help: "Put zero frequency in the middle",
	}, nil)
	bins = param.New[param.Bins](param.Spec{
		Key: "bins", Kind: param.BinRange,
		Group: afterGroup, Placeholder: "A:B", Help: "Keep the bins from A up to B",
	}, nil)
	filters = param.New[*sample.Array](param.Spec{
		Key: "filters", Kind: param.NumPyMatrix,
		Group: afterGroup, Placeholder: "FILE[:KEY]", Help: "Apply a bank of filters, [filters, bins]",
	}, nil)
	db = param.New[bool](param.Spec{
		Key: "db", Kind: param.Flag,
		Group: afterGroup, Help: "Give decibels",
	}, nil)
	dbFloor = param.New(param.Spec{
		Key: "db_floor", Kind: param.Number,
		Group: afterGroup, Placeholder: "DB", Help: "The lowest value in decibels",
	}, func(floor float64) error {
		if !(math.Abs(floor) <= 1e30) {
			return badJob("db_floor is %v; use a finite number", floor)
		}
		return nil
	})
)

var (
	// stepsOnBins are all the steps.
	stepsOnBins = slices.Concat([]param.Use{
		value.Derived(complexValue), shift.Optional(), bins.Optional(), band.Optional(), filters.Optional(), Bands.Optional(),
		db.Optional(), dbFloor.Default(defaultDBFloor),
	}, peakParams)
	// stepsOnSamples are those that suit a signal of any length.
	stepsOnSamples = slices.Concat([]param.Use{value.Derived(complexValue), db.Optional(), dbFloor.Default(defaultDBFloor)}, peakParams)
)

func checkStepsAfter(p param.Values) error {
	switch v := value.Of(p); {
	case dbFloor.In(p) && !db.Of(p):
		return badJob("db_floor needs db")
	case db.Of(p) && (v == complexValue || v == phaseValue):
		return badJob("db needs the value magnitude or power, and value is %s", v)
	}
	return checkPeaks(p)
}

// takesValue reports whether the step value has anything to do.
func (t *Task) takesValue(p param.Values) bool {
	return value.In(p) && value.Of(p) != complexValue && value.Of(p) != t.ownValue
}

// hasStepsAfter reports whether the stored values differ from what the operation itself gives.
func (t *Task) hasStepsAfter() bool {
	p := t.Params
	return t.takesValue(p) || shift.Of(p) || bins.In(p) || filters.In(p) || Bands.In(p) || db.Of(p)
}

// keepValue declares the value that the operation gives by itself, and refuses any other.
func (t *Task) keepValue(own, remedy string) error {
	t.ownValue = own
	if v := value.Fill(t.Params, own); v != own {
		return badJob("%s gives a %s, so value cannot be %s; %s", t.Op.Name, own, param.Quote(v), remedy)
	}
	return nil
}

// shapeStepsAfter fills in the steps' defaults, and changes the task's Out and OutType by them.
func (t *Task) shapeStepsAfter() error {
	p := t.Params
	t.ownType = t.OutType
	t.ownBins = t.Out[len(t.Out)-1]
	if t.givesUnfinishedTerms() {
		return t.shapeUnfinishedTerms()
	}
	if t.Rank > 1 && (bins.In(p) || filters.In(p)) {
		return badJob("bins and filters need rank 1, and rank is %d", t.Rank)
	}

	t.fillValue()
	if t.takesValue(p) {
		t.OutType = t.OutType.Part()
	}
	for _, shape := range []func() error{t.shapeBand, t.shapeBins, t.shapeFilters, t.shapeBands, t.shapePeaks} {
		if err := shape(); err != nil {
			return err
		}
	}
	return nil
}

// fillValue chooses a value, if a later step needs real numbers and the job names none.
func (t *Task) fillValue() {
	p := t.Params
	if Bands.In(p) && !t.Quantity.IsPower {
		value.Fill(p, powerValue)
	}
	if db.Of(p) {
		value.Fill(p, magnitudeValue)
		dbFloor.Fill(p, defaultDBFloor)
	}
	if findsPeaks(p) && t.OutType.IsComplex() {
		value.Fill(p, magnitudeValue)
	}
}

// lastLength returns the last length of Out, which the steps change.
func (t *Task) lastLength() *int { return &t.Out[len(t.Out)-1] }

func (t *Task) shapeBins() error {
	if !bins.In(t.Params) {
		return nil
	}
	kept, length := bins.Of(t.Params), t.lastLength()
	kept.To = cmp.Or(kept.To, *length)
	if kept.From < 0 || kept.From >= kept.To || kept.To > *length {
		return badJob("bins is %d:%d; it must be a part of 0:%d", kept.From, kept.To, *length)
	}
	bins.Set(t.Params, kept)
	*length = kept.To - kept.From
	return nil
}

func (t *Task) shapeFilters() error {
	bank, length := filters.Of(t.Params), t.lastLength()
	if bank == nil {
		return nil
	}
	if len(bank.Shape) != 2 || bank.Shape[0] == 0 || bank.Shape[1] != *length || bank.DType.IsComplex() {
		return badJob("filters is %v of %s; %d bins need real weights of the shape [filters, %d]", bank.Shape, bank.DType, *length, *length)
	}
	*length = bank.Shape[0]
	return nil
}

// deviceValues maps the choices of value to a device's.
var deviceValues = map[string]device.Value{magnitudeValue: device.Magnitude, powerValue: device.Power, phaseValue: device.Phase}

// addStepsAfter adds the steps that p asks for, and stores what they give. p is the task's parameters, or some of them.
// Peaks are no step of a device.
func (t *Task) addStepsAfter(b *program.Builder, v program.Value, p param.Values) error {
	if t.takesValue(p) {
		v = b.Take(deviceValues[value.Of(p)], v)
	}
	if shift.Of(p) || bins.In(p) {
		kept := bins.Of(p)
		kept.To = cmp.Or(kept.To, b.Buffer(v.Ref).Shape[2])
		v = b.Select(v, shift.Of(p), kept.From, kept.To-kept.From)
	}

	bank := filters.Of(p)
	if Bands.In(p) {
		bank = t.bandWeights(b.Constants)
		v.Scale *= t.bandScale(b.Constants)
	}
	if bank != nil {
		in := b.Buffer(v.Ref)
		var err error
		if v, err = addMatMul(b, v, matrixFactor{array: bank, key: filters.Key, transposed: true}, false); err != nil {
			return err
		}
		b.Stage().RowWork += float64(in.Reals()) * float64(b.Buffer(v.Ref).Reals())
	}

	var decibels program.Decibels
	if db.Of(p) {
		decibels = program.Decibels{PerDecade: 20, Floor: dbFloor.Of(p), Signed: filters.In(p)}
		if v.IsPower {
			decibels.PerDecade = 10
		}
	}
	b.Store(v, decibels)
	return nil
}
