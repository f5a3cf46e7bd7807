package devicetest

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/schema"
)

// operations are those that have params and read one input.
var operations = []schema.Op{schema.PSD, schema.Spectrogram, schema.STFT, schema.Convolve, schema.Correlate, schema.Matmul}

func describeParams(job *schema.Job) string {
	p := job.Params
	text := describe(job)
	for _, a := range p.Arrays() {
		text += fmt.Sprint(" ", (*a).DType, (*a).Shape)
	}
	for name, a := range job.Inputs {
		text += fmt.Sprint(" ", name, " ", a.DType, a.Shape)
	}
	for field, value := range reflect.ValueOf(p).Fields() {
		if _, isArray := value.Interface().(*schema.Array); !isArray && !value.IsZero() {
			text += fmt.Sprint(" ", field.Name, " ", reflect.Indirect(value))
		}
	}
	return text
}

// statusesOn runs the job and expects just the given arrays to be flagged.
func statusesOn(t *testing.T, e *engine.Engine, job *schema.Job, bad statuses) *schema.Result {
	t.Helper()
	result, err := e.Run(t.Context(), job, slices.Repeat([]byte{0x55}, 1<<16))
	if err != nil {
		t.Fatalf("%s: %v", describeParams(job), err)
	}
	for array, status := range result.Metrics.Status {
		if status != bad[array] {
			t.Fatalf("%s: array %d is %q, want %q (%s)", describeParams(job), array, status, bad[array], metricsOf(result.Metrics, array))
		}
	}
	return result
}

// checkOperation also compares every good array with the definition, to within a fraction of its largest value.
func (s *suite) checkOperation(t *testing.T, e *engine.Engine, job *schema.Job, bad statuses) *schema.Result {
	t.Helper()
	result := statusesOn(t, e, job, bad)
	if result.Run.Engine != s.device.Info().Engine {
		t.Errorf("%s ran on %s", describeParams(job), result.Run.Engine)
	}
	got := elements(&result.Output)
	computedIn := result.Output.DType
	if job.Params.Span != nil { // a piece's output is double, whatever its frames were
		computedIn = newOracle(job).outType
	}
	tolerance := 1e-12
	if computedIn.Part() == schema.Float32 {
		tolerance = 1e-5
	}
	for array := range result.Metrics.Status {
		want := defined(job, array)
		if len(want)*len(result.Metrics.Status) != len(got) {
			t.Fatalf("%s: the output is %v, want %d values for each array", describeParams(job), result.Output.Shape, len(want))
		}
		if bad[array] != schema.ArrayOK {
			continue
		}
		wrongBy := mismatch(job, array, got[array*len(want):][:len(want)], want)
		if !(wrongBy <= tolerance) {
			t.Fatalf("%s: array %d is wrong by %.3g of its largest value", describeParams(job), array, wrongBy)
		}
	}
	return result
}

// mismatch returns the largest difference, relative to the largest value. It undoes
// decibels and phases first, which magnify the error of a small value without bound.
func mismatch(job *schema.Job, array int, got, want []complex128) float64 {
	var magnitudes []complex128
	if job.Params.Value == "phase" {
		other := *job
		other.Params.Value = "magnitude"
		magnitudes = defined(&other, array)
	}
	linear := func(v complex128, k int) complex128 {
		switch {
		case job.Params.DB:
			return complex(math.Pow(10, real(v)/decibelsPerDecade(job)), 0)
		case magnitudes != nil:
			return cmplx.Rect(real(magnitudes[k]), real(v))
		}
		return v
	}
	var worst float64
	largest := math.SmallestNonzeroFloat64
	for k := range want {
		worst = max(worst, cmplx.Abs(linear(got[k], k)-linear(want[k], k)))
		largest = max(largest, cmplx.Abs(linear(want[k], k)))
	}
	return worst / largest
}

// longOperations have arrays that take many launches, and sums long enough to lose digits.
func (s *suite) longOperations(t *testing.T) {
	r := seeded(21)
	long := 300_000
	if raceDetector {
		long = 5000
	}
	for _, dtype := range []schema.DType{schema.Float32, schema.Complex128} {
		for _, op := range operations[:5] {
			job := operationOn(r, op, noiseArray(r, dtype, 2, long/4))
			s.checkOperation(t, engine.New(s.device, s.host, engine.Options{}), job, nil)
		}
		offset := noise(r, long)
		for j := range offset {
			offset[j] += 30_000
		}
		psd := schema.Params{NPerSeg: 4096, NOverlap: new(0), NFFT: 4096, Window: schema.Window{Name: "hann"}}
		s.checkOperation(t, s.engine, &schema.Job{Op: schema.PSD, Params: psd, Input: arrayOf(schema.Float32, []int{long}, offset...)}, nil)
		psd.NPerSeg, psd.NFFT = long, long
		psd.Detrend = "linear"
		s.checkOperation(t, s.engine, &schema.Job{Op: schema.PSD, Params: psd, Input: *noiseArray(r, dtype, long)}, nil)

		for _, shape := range [][3]int{{2, long, 3}, {70, 1100, 17}, {200, 3, 130}, {1, 1, long}} {
			job := &schema.Job{Op: schema.Matmul, Input: *noiseArray(r, dtype, shape[0], shape[1])}
			job.Params.Matrix = noiseArray(r, dtype, shape[1], shape[2])
			s.checkOperation(t, s.engine, job, nil)
			tenths := func(shape ...int) schema.Array {
				return arrayOf(dtype, shape, slices.Repeat([]complex128{0.1}, points(shape))...)
			}
			job.Input = tenths(shape[0], shape[1])
			job.Params.Matrix = new(tenths(shape[1], shape[2]))
			statusesOn(t, s.engine, job, nil)
		}
	}
}

func (s *suite) plainOperations(t *testing.T) {
	s.passPlainSignals(t, seeded(22), slices.Concat(operations, operations))
}

// passPlainSignals expects no false alarm from a job of each operation, at sizes from denormal to very large.
func (s *suite) passPlainSignals(t *testing.T, r *rand.Rand, ops []schema.Op) {
	signals := plain(600)
	for _, dtype := range floatTypes {
		maxExponent := 1024
		if dtype.Part() == schema.Float32 {
			maxExponent = 128
		}
		for _, exponent := range []int{0, maxExponent/2 - 20, -maxExponent / 2, -maxExponent - 5} {
			samples := times(slices.Concat(signals...), math.Ldexp(1, exponent))
			input := arrayOf(dtype, []int{len(signals), 600}, samples...)
			for _, op := range ops {
				if raceDetector && r.IntN(8) > 0 {
					continue
				}
				job := operationOn(r, op, &input)
				statusesOn(t, s.engine, job, nil)
				addStepsAfter(r, job)
				statusesOn(t, s.engine, job, nil)
			}
		}
	}
}

func (s *suite) operationNeighbours(t *testing.T) {
	const length = 1000
	r := seeded(23)
	for _, op := range operations {
		x := slices.Concat(noise(r, length), noise(r, length), times(noise(r, length), 1e-12), times(noise(r, length), 1e12), times(noise(r, length), 3e38))
		x[length+1] = cmplx.NaN()
		job := operationOn(r, op, new(arrayOf(schema.Float32, []int{5, length}, x...)))
		job.Params.FS = 0
		if job.Params.Kernel != nil {
			job.Params.Kernel = noiseArray(r, schema.Float32, 64)
		}
		s.checkOperation(t, s.engine, job, statuses{1: schema.NotFinite, 4: schema.Overflowed})
	}
}

func agreeToSixDigits(got, want complex128) bool {
	return cmplx.Abs(got-want) <= 2e-6*max(1, cmplx.Abs(want))
}

func (s *suite) knownOperations(t *testing.T) {
	row := func(values ...complex128) *schema.Array {
		return new(arrayOf(schema.Complex128, []int{len(values)}, values...))
	}
	reals := func(shape []int, values ...complex128) *schema.Array {
		return new(arrayOf(schema.Float64, shape, values...))
	}
	ones := slices.Repeat([]complex128{1}, 100)
	for _, c := range []struct {
		op     schema.Op
		input  *schema.Array
		params schema.Params
		want   []complex128
	}{
		{schema.PSD, reals([]int{7}, 0, 1, 2, 3, 1, 2, 1), schema.Params{Window: schema.Window{Name: "boxcar"}, NPerSeg: 7, Detrend: "none"},
			[]complex128{14.285714, 3.227399, 1.389410, 1.097476}},
		{schema.Matmul, reals([]int{1}, 1), schema.Params{Matrix: reals([]int{1, 5}, 0, 1, 2, 3, 4), Shift: true}, []complex128{3, 4, 0, 1, 2}},
		{schema.Correlate, row(1+1i, 2, 3-1i), schema.Params{Kernel: row(1i, 1)}, []complex128{1 + 1i, 3 - 1i, 3 - 3i, -1 - 3i}},
		{schema.Convolve, reals([]int{4}, 1, 2, 3, 4), schema.Params{Kernel: reals([]int{2}, 1, 1), Mode: "same"}, []complex128{1, 3, 5, 7}},
		{schema.Matmul, reals([]int{2, 3}, 1, 3, 5, 2, 4, 6), schema.Params{Matrix: reals([]int{3, 4}, 1, 3, 0, 1, 0, 1, 4, 1, 2, 2, 2, 0)},
			[]complex128{11, 16, 22, 4, 14, 22, 28, 6}},
		{schema.Matmul, reals([]int{10, 10}, times(ones, 1e20)...), schema.Params{Matrix: reals([]int{10, 1}, ones[:10]...)}, times(ones[:10], 1e21)},
		{schema.Matmul, reals([]int{10, 10}, ones...), schema.Params{Matrix: reals([]int{10, 1}, ones[:10]...)}, times(ones[:10], 10)},
		{schema.RFFT, reals([]int{4}, -1, -1, -1, -1), schema.Params{Value: "phase"}, []complex128{math.Pi, 0, 0}},
		{schema.RFFT, reals([]int{4}, 25, 25, 25, 25), schema.Params{DB: true}, []complex128{40, -1000, -1000}},
		{schema.FFT, reals([]int{2, 3}, ones[:6]...), schema.Params{Shift: true}, []complex128{0, 0, 0, 0, 6, 0}},
	} {
		for _, precision := range precisions {
			job := &schema.Job{Op: c.op, Input: *c.input, Params: c.params, Precision: precision}
			if c.op == schema.FFT {
				job.Rank = 2
			}
			got := elements(&statusesOn(t, s.engine, job, nil).Output)
			if !slices.EqualFunc(got, c.want, agreeToSixDigits) {
				t.Errorf("%s: got %v, want %v", describeParams(job), got, c.want)
			}
		}
	}
}
