package devicetest

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/schema"
)

// The frames of csdOf.
const (
	csdFrameLength = 100
	csdHop         = 60
)

func csdOf(input schema.Array) *schema.Job {
	return &schema.Job{Op: schema.CSD, Input: input, Params: schema.Params{
		Window: schema.Window{Name: "hann"}, NPerSeg: csdFrameLength, NOverlap: new(csdFrameLength - csdHop), NFFT: csdFrameLength,
	}}
}

func channelsOf(dtype schema.DType, channels ...[]complex128) schema.Array {
	return arrayOf(dtype, []int{len(channels), len(channels[0])}, slices.Concat(channels...)...)
}

// withReference returns a copy of the job that has its reference as an input of its own.
func withReference(job *schema.Job, reference schema.Array) *schema.Job {
	copied := *job
	copied.Params.Reference = 0
	copied.Inputs = map[string]*schema.Array{"reference": &reference}
	return &copied
}

// knownCSD pins answers that SciPy gave, and with them the oracle.
func (s *suite) knownCSD(t *testing.T) {
	for _, c := range []struct {
		input  schema.Array
		params schema.Params
		want   []complex128
	}{
		{
			channelsOf(schema.Float64, []complex128{0, 1, 2, 3, 1, 2, 1, 5}, []complex128{4, 0, 1, 1, 7, 2, 3, 2}),
			schema.Params{Window: schema.Window{Name: "hann"}, NPerSeg: 4, NOverlap: new(2), NFFT: 4, FS: 2, Reference: 2},
			[]complex128{-0.3333333, -0.8055556 + 0.6944444i, -1.1944444, 1.6944444, 4.2361111, 3.5},
		},
		{
			channelsOf(schema.Complex128, []complex128{1, 2i, 3, 1 - 1i, 0, 2}, []complex128{1i, 1, 2 + 1i, 4, -1i, 1}),
			schema.Params{Window: schema.Window{Name: "boxcar"}, NPerSeg: 3, NOverlap: new(1), NFFT: 3, Detrend: "none", Scaling: "spectrum"},
			[]complex128{2.0555556, 0.3819802, 1.7291309, 2.2222222 + 0.4444444i, 0.0778847 + 0.1428776i, 0.3665598 + 0.9126780i},
		},
	} {
		for _, precision := range precisions {
			job := &schema.Job{Op: schema.CSD, Input: c.input, Params: c.params, Precision: precision}
			output := s.checkOperation(t, s.engine, job, nil).Output
			got := elements(&output)
			if !slices.EqualFunc(got, c.want, agreeToSixDigits) {
				t.Errorf("%s: got %v, want %v", describeParams(job), got, c.want)
			}
			if output.DType != precision.Complex() || !slices.Equal(output.Shape, []int{2, 3}) {
				t.Errorf("%s: the output is %s%v, want %s[2 3]", describeParams(job), output.DType, output.Shape, precision.Complex())
			}
		}
	}
}

// randomCSD covers every input type, layout, precision and check, and the steps after the operation.
func (s *suite) randomCSD(t *testing.T) {
	r := seeded(30)
	jobs := 200
	if raceDetector {
		jobs = 20
	}
	for range jobs {
		job := randomOperation(r, schema.CSD)
		shape := job.Input.Shape
		reference := randomInput(r, pick(r, [][]int{shape, shape[1:]})...)
		if reference.DType.IsComplex() == job.Input.DType.IsComplex() {
			job = withReference(job, *reference)
		}
		s.checkOperation(t, s.engine, job, nil)
	}
}

// csdReferences has channels of several arrays, each of which goes with an array of its own in the reference.
func (s *suite) csdReferences(t *testing.T) {
	const length = 400
	r := seeded(31)
	for _, dtype := range floatTypes {
		job := csdOf(*noiseArray(r, dtype, 3, 4, length))
		for channel := 1; channel <= 3; channel++ {
			job.Params.Reference = channel
			got := elements(&s.checkOperation(t, s.engine, job, nil).Output)
			size := len(got) / 3
			isComplex := func(v complex128) bool { return imag(v) != 0 }
			if slices.ContainsFunc(got[(channel-1)*size:][:size], isComplex) {
				t.Errorf("%s: the reference's own spectrum is not exactly real", describeParams(job))
			}
		}
		for _, shape := range [][]int{{length}, {2, length}, {4, length}, {3, 4, length}} {
			s.checkOperation(t, s.engine, withReference(job, *noiseArray(r, dtype, shape...)), nil)
		}
		s.checkOperation(t, s.engine, csdOf(*noiseArray(r, dtype, length)), nil)
	}
}

func (s *suite) csdInManyLaunches(t *testing.T) {
	const channels = 2
	r := seeded(32)
	length := 60_000
	if raceDetector {
		length = 12_000
	}
	for _, dtype := range []schema.DType{schema.Float32, schema.Complex128, schema.CInt16} {
		job := csdOf(*noiseArray(r, dtype, channels, length))
		job.Params.Reference = 2
		interleaved := withReference(job, *noiseArray(r, dtype, length))
		interleaved.Layout = &schema.Layout{Stride: channels, Dist: 1}
		for _, job := range []*schema.Job{job, interleaved} {
			// A new engine's launches grow from one frame.
			e := engine.New(s.device, s.host, engine.Options{})
			launches := s.checkOperation(t, e, job, nil).Run.Launches
			if launches < 2*channels {
				t.Errorf("%s: %d launches, want several for an array", describeParams(job), launches)
			}
		}
	}
}

func (s *suite) csdOfPieces(t *testing.T) {
	const frames = 16
	r := seeded(33)
	for _, dtype := range floatTypes {
		job := csdOf(*noiseArray(r, dtype, 3, (frames-1)*csdHop+csdFrameLength))
		job.Params.Reference = 3
		separate := withReference(job, *noiseArray(r, dtype, job.Input.Shape[1]))
		for _, span := range []schema.Span{{Start: 0, Count: 1}, {Start: 7, Count: 5}, {Start: 6 * csdHop, Count: frames - 6}} {
			for _, piece := range []schema.Job{*job, *separate} {
				piece.Params.Span = &span
				got := s.checkOperation(t, s.engine, &piece, nil).Output.DType
				if got != schema.Complex128 {
					t.Errorf("%s: the output is of %s; a piece's is of complex128", describeParams(&piece), got)
				}
			}
		}
	}
}

func (s *suite) csdFlagsNaN(t *testing.T) {
	const length = 1000
	r := seeded(34)
	all := statuses{0: schema.NotFinite, 1: schema.NotFinite, 2: schema.NotFinite}
	for _, dtype := range floatTypes {
		for _, verify := range levels {
			spoiled := noise(r, length)
			spoiled[r.IntN(length)] = pick(r, []complex128{cmplx.NaN(), cmplx.Inf()})
			job := csdOf(channelsOf(dtype, noise(r, length), spoiled, noise(r, length)))
			job.Verify = verify
			job.Params.NFFT = pick(r, []int{csdFrameLength, 257})
			s.checkOperation(t, s.engine, job, statuses{1: schema.NotFinite})
			s.checkOperation(t, s.engine, withReference(job, *noiseArray(r, dtype, length)), statuses{1: schema.NotFinite})
			job.Params.Reference = 2
			s.checkOperation(t, s.engine, job, all)

			job.Input = *noiseArray(r, dtype, 3, length)
			s.checkOperation(t, s.engine, withReference(job, channelsOf(dtype, spoiled)), all)
		}
	}
}

func (s *suite) csdOfLoudAndQuietChannels(t *testing.T) {
	const length = 1000
	r := seeded(35)
	for _, dtype := range floatTypes {
		// The square of huge overflows, and that of its reciprocal vanishes.
		huge := 1e290
		if dtype.Part() == schema.Float32 {
			huge = 1e30
		}
		signal := func(size float64) []complex128 { return times(noise(r, length), size) }
		job := csdOf(channelsOf(dtype, signal(1), signal(huge), signal(1/huge), signal(0)))
		s.checkOperation(t, s.engine, job, nil)
		job.Params.Reference = 2
		s.checkOperation(t, s.engine, job, statuses{1: schema.Overflowed})
		job.Params.Reference = 4
		s.checkOperation(t, s.engine, job, nil)

		job = csdOf(channelsOf(dtype, signal(huge), signal(1), signal(math.Sqrt(huge))))
		s.checkOperation(t, s.engine, withReference(job, channelsOf(dtype, signal(1/huge))), nil)
	}
}

func (s *suite) csdOfPlainSignals(t *testing.T) {
	s.passPlainSignals(t, seeded(36), slices.Repeat([]schema.Op{schema.CSD}, 4))
}

func (s *suite) csdChecksCanFail(t *testing.T) {
	const length = 400
	r := seeded(37)
	// Every device gives rows of this size a scale.
	loudNoise := func() []complex128 { return times(noise(r, length), 1e12) }
	// Channel 0 is the reference. Channel 1 is silent, and so comes out right from wrong arithmetic.
	all, loud := overTolerance(0, 1, 2), overTolerance(0, 2)
	for _, precision := range precisions {
		job := csdOf(channelsOf(precision.Real(), loudNoise(), make([]complex128, length), times(loudNoise(), 100)))
		check := func(name string, f fault, bad statuses) {
			t.Run(name+"/"+string(precision), func(t *testing.T) { s.checkOperation(t, s.faulty(f), job, bad) })
		}
		check("does nothing", doNothing, all)
		check("damages one bit", s.flippingOneBit(&job.Input), overTolerance(0))
		check("conjugates the channel", breaking(s, func(c *device.Cross) { c.Left, c.Right = c.Right, c.Left }), overTolerance(2))
		check("ignores the reference", breaking(s, func(c *device.Cross) { c.Left = c.Right }), overTolerance(2))
		check("doubles no bin", breaking(s, func(c *device.Cross) { c.HalfOf = 0 }), loud)
		check("doubles the Nyquist bin", breaking(s, func(c *device.Cross) { c.HalfOf++ }), loud)
		check("averages slightly wrong", breaking(s, func(step *device.Reduce) { step.Scale *= 1.001 }), loud)
		check("rescales by one input twice", breaking(s, func(step *device.Reduce) { step.Rescale = device.ByScaleOf(0, 0) }), overTolerance(2))

		job.Params.Filters = noiseArray(r, schema.Float32, 5, csdFrameLength/2+1)
		check("wrong filters", breaking(s, reverseMatrix), loud)

		// Only a complex transform can have its sign flipped. The reference's own check then flags the silent channel too.
		job = csdOf(channelsOf(precision.Complex(), loudNoise(), make([]complex128, length), loudNoise()))
		check("flips the sign", s.rewriting(flipSign), all)
	}
}
