package op

import (
	"cmp"
	"math"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// The steps after an operation make its output smaller. They run in this order:
// value, shift, bins, filters, db.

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
	stepsOnBins = []param.Use{
		value.Derived(complexValue), shift.Optional(), bins.Optional(), filters.Optional(), db.Optional(), dbFloor.Default(defaultDBFloor),
	}
	// stepsOnSamples are those that treat each element by itself.
	stepsOnSamples = []param.Use{value.Derived(complexValue), db.Optional(), dbFloor.Default(defaultDBFloor)}
)

func checkStepsAfter(p param.Values) error {
	switch v := value.Of(p); {
	case dbFloor.In(p) && !db.Of(p):
		return badJob("db_floor needs db")
	case db.Of(p) && (v == complexValue || v == phaseValue):
		return badJob("db needs the value magnitude or power, and value is %s", v)
	}
	return nil
}

// makesReal reports whether value turns complex numbers into real ones.
func makesReal(p param.Values) bool { return value.In(p) && value.Of(p) != complexValue }

// hasStepsAfter reports whether the output differs from what the operation itself gives.
func hasStepsAfter(p param.Values) bool {
	return makesReal(p) || shift.Of(p) || bins.In(p) || filters.In(p)
}

// shapeStepsAfter fills in the steps' defaults, and changes the task's Out and OutType by them.
func (t *Task) shapeStepsAfter() error {
	p := t.Params
	t.ownType = t.OutType
	if db.Of(p) {
		value.Fill(p, magnitudeValue)
		dbFloor.Fill(p, defaultDBFloor)
	}
	if makesReal(p) {
		t.OutType = t.OutType.Part()
	}
	if t.Rank > 1 && (bins.In(p) || filters.In(p)) {
		return badJob("bins and filters need rank 1, and rank is %d", t.Rank)
	}

	length := &t.Out[len(t.Out)-1]
	if bins.In(p) {
		kept := bins.Of(p)
		kept.To = cmp.Or(kept.To, *length)
		if kept.From < 0 || kept.From >= kept.To || kept.To > *length {
			return badJob("bins is %d:%d; it must be a part of 0:%d", kept.From, kept.To, *length)
		}
		bins.Set(p, kept)
		*length = kept.To - kept.From
	}
	if bank := filters.Of(p); bank != nil {
		if len(bank.Shape) != 2 || bank.Shape[0] == 0 || bank.Shape[1] != *length || bank.DType.IsComplex() {
			return badJob("filters is %v of %s; %d bins need real weights of the shape [filters, %d]", bank.Shape, bank.DType, *length, *length)
		}
		*length = bank.Shape[0]
	}
	return nil
}

// addStepsAfter adds the steps that the parameters ask for, and stores what they give as the job's output.
func addStepsAfter(b *program.Builder, v program.Value, p param.Values) error {
	v = addPick(b, v, p)
	if bank := filters.Of(p); bank != nil {
		in := b.Buffer(v.Ref)
		var err error
		if v, err = addMatMul(b, v, matrixFactor{array: bank, key: filters.Key, transposed: true}, false); err != nil {
			return err
		}
		b.Stage().RowWork += float64(in.Reals()) * float64(b.Buffer(v.Ref).Reals())
	}

	store := device.Store{Output: b.NewOutput(program.Output), Src: v.Ref, Scale: v.Scale, Rescale: v.Rescale}
	if db.Of(p) {
		store.Floor = dbFloor.Of(p)
		store.Decibels = 20
		if v.IsPower {
			store.Decibels = 10
		}
	}
	b.Add(store)
	return nil
}

// addPick adds value, shift and bins, which are one step on a device.
func addPick(b *program.Builder, v program.Value, p param.Values) program.Value {
	in := b.Buffer(v.Ref)
	step := device.Pick{Src: v.Ref, Shift: shift.Of(p)}
	out := device.Buffer{Shape: in.Shape}
	switch {
	case value.Of(p) == powerValue && !v.IsPower:
		step.Value = device.Power
		step.HalfOf = v.HalfOf
		v = productOf(v, v)
	case value.Of(p) == magnitudeValue:
		step.Value = device.Magnitude
	case value.Of(p) == phaseValue:
		step.Value = device.Phase
		v = program.Value{Scale: 1} // an angle does not depend on any scale
	case step.Shift || bins.In(p):
		out.Complex = in.Complex
	default:
		return v
	}
	if bins.In(p) {
		kept := bins.Of(p)
		step.First = kept.From
		out.Shape[2] = kept.To - kept.From
	}
	step.Dst = b.NewBuffer(out.Shape, out.Complex)
	b.Add(step)
	v.Ref = step.Dst
	return v
}

// productOf returns the scaling of a product of two spectra. The caller sets its buffer.
func productOf(left, right program.Value) program.Value {
	return program.Value{
		Scale:   left.Scale * right.Scale,
		Rescale: device.ByScaleOf(left.Rescale.Inputs[0], right.Rescale.Inputs[0]),
		IsPower: true,
	}
}
