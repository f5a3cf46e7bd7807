package devicetest

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/schema"
)

// The job that faulty devices are given. Its arrays lie with gaps between them.
const (
	faultArrays = 8
	faultLength = 256
	faultDist   = faultLength + 3

	silentArray = 3 // all zeros
	evenArray   = 5 // x[j] = x[-j], so the transform's sign does not matter
)

func faultJob(precision schema.Precision) *schema.Job {
	x := noise(seeded(10), faultArrays*faultDist)
	clear(x[silentArray*faultDist:][:faultLength])
	even := x[evenArray*faultDist:]
	for j := 1; j < faultLength/2; j++ {
		even[faultLength-j] = even[j]
	}
	return &schema.Job{
		Input:  arrayOf(precision.Complex(), []int{faultArrays, faultLength}, x...),
		Layout: &schema.Layout{Stride: 1, Dist: faultDist},
	}
}

// firstArrayOf returns the array of faultJob that a launch begins with.
func firstArrayOf(l *device.Launch) int {
	in := l.Inputs[0]
	return faultArrays - len(in.Data)/in.DType.Size()/faultDist
}

// fault stands in for a device's Run. It gets a copy of the launch, whose program and inputs it may replace.
type fault func(l *device.Launch) (time.Duration, error)

type faultyDevice struct {
	device.Device
	fault fault
}

func (d faultyDevice) Run(l *device.Launch) (time.Duration, error) {
	if isCalibration(l) {
		return d.Device.Run(l)
	}
	copied := *l
	copied.Inputs = slices.Clone(l.Inputs)
	return d.fault(&copied)
}

// isCalibration reports whether the launch only measures the speed under a watchdog, and is no part of a job.
func isCalibration(l *device.Launch) bool { return len(l.Inputs[0].Data) == 1 }

// faulty returns an engine whose device has the fault.
func (s *suite) faulty(f fault) *engine.Engine {
	return engine.New(faultyDevice{s.device, f}, s.host, engine.Options{})
}

// rewriting changes each step of the program, or drops it for nil.
func (s *suite) rewriting(change func(device.Step) device.Step) fault {
	return func(l *device.Launch) (time.Duration, error) {
		p := *l.Program
		p.Steps = nil
		for _, step := range l.Program.Steps {
			if changed := change(step); changed != nil {
				p.Steps = append(p.Steps, changed)
			}
		}
		l.Program = &p
		return s.device.Run(l)
	}
}

func flipSign(step device.Step) device.Step {
	if t, ok := step.(device.Transform); ok {
		t.Inverse = !t.Inverse
		return t
	}
	return step
}

// skipTransforms leaves a perfect round trip. Buffer 0 is the loaded input.
func skipTransforms(step device.Step) device.Step {
	switch step.(type) {
	case device.Transform:
		return nil
	case device.Store:
		return device.Store{Src: 0, Scale: 1, Rescale: device.ByScaleOf(0)}
	case device.Compare:
		return device.Compare{Got: 0, Want: 0, Scale: 1}
	}
	return step
}

// neverInvert leaves the output right, and reverses the round trip.
func neverInvert(step device.Step) device.Step {
	if t, ok := step.(device.Transform); ok {
		t.Inverse = false
		return t
	}
	return step
}

// reading takes the launch's arrays from other data, dist elements apart.
func (s *suite) reading(data []byte, dist int) fault {
	return func(l *device.Launch) (time.Duration, error) {
		wrong := l.Inputs[0]
		wrong.Data = data
		wrong.Dist = dist
		l.Inputs[0] = wrong.From(firstArrayOf(l))
		return s.device.Run(l)
	}
}

// damaging adds to one output value of the array, when now says so.
func (s *suite) damaging(array int, by complex128, now func() bool) fault {
	return func(l *device.Launch) (time.Duration, error) {
		took, err := s.device.Run(l)
		first := firstArrayOf(l)
		if array >= first && array < first+l.Rows() && now() {
			out := schema.Array{DType: schema.DType(l.Inputs[0].DType), Data: l.Outputs[0]}
			at := (array-first)*faultLength + 77
			copy(out.Data[at*out.DType.Size():], appendValue(nil, out.DType, element(out, at)+by))
		}
		return took, err
	}
}

func (s *suite) checksCanFail(t *testing.T) {
	for _, precision := range precisions {
		job := faultJob(precision)
		data := job.Input.Data
		size := faultDist * job.Input.DType.Size()
		swapped := slices.Concat(data[:size], data[6*size:7*size], data[2*size:6*size], data[size:2*size], data[7*size:])
		// An output's norm is about 0.8 × faultLength, so this is near 4 times the tolerance.
		slightly := complex(3*faultLength*newOracle(job).tolerance(), 0)
		always := func() bool { return true }
		for _, c := range []struct {
			name   string
			fault  fault
			by     schema.Verify // the check that catches it alone
			caught []int
		}{
			{"flips the sign", s.rewriting(flipSign), schema.VerifyChecksum, []int{0, 1, 2, 4, 6, 7}},
			{"skips the transforms", s.rewriting(skipTransforms), schema.VerifyChecksum, []int{0, 1, 2, 4, 5, 6, 7}},
			{"never inverts", s.rewriting(neverInvert), schema.VerifyRoundtrip, []int{0, 1, 2, 4, 6, 7}},
			{"does nothing", doNothing, schema.VerifyRoundtrip, []int{0, 1, 2, 3, 4, 5, 6, 7}},
			{"does nothing", doNothing, schema.VerifyChecksum, []int{0, 1, 2, 3, 4, 5, 6, 7}},
			{"swaps two arrays", s.reading(swapped, faultDist), schema.VerifyChecksum, []int{1, 6}},
			{"ignores the layout", s.reading(data, faultLength), schema.VerifyChecksum, []int{1, 2, 3, 4, 5, 6, 7}},
			{"damages one value", s.damaging(4, slightly, always), schema.VerifyChecksum, []int{4}},
		} {
			t.Run(c.name+"/"+string(precision), func(t *testing.T) {
				for _, verify := range []schema.Verify{schema.VerifyFull, c.by} {
					job.Verify = verify
					s.checkOn(t, s.faulty(c.fault), job, overTolerance(c.caught...))
				}
			})
		}
	}
}

func doNothing(*device.Launch) (time.Duration, error) { return time.Microsecond, nil }

// transientFault damages an array only the first time, so the second computation must be right.
func (s *suite) transientFault(t *testing.T) {
	for _, precision := range precisions {
		// The second damage overflows single precision.
		for _, by := range []complex128{1, 1e300} {
			var computed atomic.Int32
			firstTime := func() bool { return computed.Add(1) == 1 }
			s.checkOn(t, s.faulty(s.damaging(4, by, firstTime)), faultJob(precision), nil)
			if got := computed.Load(); got != 2 {
				t.Errorf("%s: the damaged array was computed %d times, want 2", precision, got)
			}
		}
	}
}
