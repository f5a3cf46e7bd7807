package devicetest

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fftq/fftq/schema"
)

// This file has the inputs that are most likely to raise a false alarm, or to hide a wrong answer.

const hardLength = 240

// hardSignals are the plain ones, and noise under an offset, on a slope, and after silence.
func hardSignals(r *rand.Rand) [][]complex128 {
	offset, slope, burst := noise(r, hardLength), noise(r, hardLength), noise(r, hardLength)
	for j := range hardLength {
		offset[j] += 30_000
		slope[j] += complex(100*float64(j), 0)
	}
	clear(burst[:hardLength/2])
	return append(plain(hardLength), offset, slope, burst)
}

// hardInputs returns those signals in every floating-point type, at sizes from denormal to very large.
// The CPU leaves a row unscaled if its norm is between 2⁻³⁰ and 2³⁰, so two sizes are near those.
func hardInputs(r *rand.Rand) (inputs []schema.Array) {
	signals := hardSignals(r)
	shape := []int{len(signals), hardLength}
	for _, dtype := range floatTypes {
		maxExponent := 1024
		if dtype.Part() == schema.Float32 {
			maxExponent = 128
		}
		for _, exponent := range []int{0, -29, 13, maxExponent/2 - 40, -maxExponent / 2, -maxExponent - 5} {
			inputs = append(inputs, arrayOf(dtype, shape, times(slices.Concat(signals...), math.Ldexp(1, exponent))...))
		}
	}

	// An unsigned type rests at its offset.
	var integers []byte
	for _, v := range slices.Concat(plain(hardLength)...) {
		integers = append(integers, byte(128+127*real(v)), byte(128+127*imag(v)))
	}
	iq := schema.Array{DType: schema.CUint8, Shape: []int{len(integers) / 2 / hardLength, hardLength}, Data: integers, Offset: 127.5, Scale: 1 / 127.5}
	wide := schema.Array{DType: schema.Uint16, Shape: iq.Shape, Data: integers}
	return append(inputs, iq, wide)
}

// answersOnHardSignalsPass expects no false alarm. A ratio may be 0/0, and is then flagged as an overflow.
func (s *suite) answersOnHardSignalsPass(t *testing.T) {
	r := seeded(54)
	for _, input := range hardInputs(r) {
		for _, op := range answerOps {
			if raceDetector && !oneIn(r, 10) {
				continue
			}
			job := answerOn(r, op, &input)
			job.Params.Gain = pick(r, []float64{0, 0, 100, 1e-30})
			if job.Params.Reference == schema.AllChannels {
				job.Params.Reference = 1 + r.IntN(input.Shape[0])
			}
			if !oneIn(r, 4) {
				addAnswerSteps(r, job)
			}
			s.expectNoFalseAlarm(t, job)
		}
	}
}

func (s *suite) expectNoFalseAlarm(t *testing.T, job *schema.Job) {
	t.Helper()
	result, err := s.engine.Run(t.Context(), job, nil)
	if err != nil {
		t.Fatalf("%s: %v", describeParams(job), err)
	}
	for array, status := range result.Metrics.Status {
		mayBeUndefined := isRatio(job.Op) && status == schema.Overflowed
		if status != schema.ArrayOK && !mayBeUndefined {
			t.Errorf("%s, from %.3g: array %d is %q (%s)", describeParams(job), inputOf(job, array)[0], array, status, metricsOf(result.Metrics, array))
		}
	}
	if result.Status == schema.OK && slices.ContainsFunc(elements(&result.Output), isNotFinite) {
		t.Errorf("%s: the output is not finite, and no array is flagged", describeParams(job))
	}
}

func isNotFinite(v complex128) bool { return cmplx.IsNaN(v) || cmplx.IsInf(v) }

// valuesJustUnderTheFloorPass has rows whose check must allow for all that the floor hides.
func (s *suite) valuesJustUnderTheFloorPass(t *testing.T) {
	for length := 1; length <= 8; length++ {
		impulse := make([]complex128, length)
		impulse[0] = 0.99
		job := &schema.Job{Input: channelsOf(schema.Float32, impulse), Params: schema.Params{DB: true, DBFloor: new(0.0)}}
		s.checkOperation(t, s.engine, job, nil)
	}
}

// answersKeepArraysApart has a NaN, a tiny array and a huge one beside a plain one.
func (s *suite) answersKeepArraysApart(t *testing.T) {
	r := seeded(55)
	for _, op := range slices.Repeat(answerOps, fewerUnderRace(4)) {
		x := slices.Concat(noise(r, hardLength), noise(r, hardLength), times(noise(r, hardLength), 1e-12), times(noise(r, hardLength), 1e12))
		x[hardLength] = cmplx.NaN()
		job := answerOn(r, op, new(arrayOf(schema.Float32, []int{4, hardLength}, x...)))
		job.Params.Reference = 0
		s.checkOperation(t, s.engine, job, statuses{1: schema.NotFinite})
	}
}

// ratiosOutOfRangeAreFlagged has powers that overflow or lose their digits, while the cross spectrum is good.
func (s *suite) ratiosOutOfRangeAreFlagged(t *testing.T) {
	const length = 600
	r := seeded(56)
	signal := func(size float64) []complex128 { return times(noise(r, length), size) }
	job := csdOf(channelsOf(schema.Float64, signal(1), signal(1e160), signal(1e-160), signal(1e140), signal(1e-140), signal(0)))
	const flagged = schema.Overflowed

	job.Op = schema.Coherence
	s.checkOperation(t, s.engine, job, statuses{1: flagged, 2: flagged, 5: flagged})
	job.Op = schema.Transfer
	s.checkOperation(t, s.engine, job, nil)

	job.Input = channelsOf(schema.Float64, signal(1))
	for _, size := range []float64{1e160, 1e-160, 0} {
		s.checkOperation(t, s.engine, withReference(job, channelsOf(schema.Float64, signal(size))), statuses{0: flagged})
	}
}
