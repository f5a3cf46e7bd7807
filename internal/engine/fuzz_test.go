package engine_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/schema"
)

const fuzzJobBytes = 32 << 10

// choices deals out the digits of a number, each as a choice from a list.
type choices uint32

func choose[T any](c *choices, from ...T) T {
	chosen := from[int(*c)%len(from)]
	*c /= choices(len(from))
	return chosen
}

// fuzzedJob builds a job from parts, since few mutations of a message leave its sizes in agreement.
func fuzzedJob(c choices, shape, n []int, layout schema.Layout, samples []byte) *schema.Job {
	job := &schema.Job{
		Op: choose(&c, schema.FFT, schema.IFFT, schema.RFFT, schema.IRFFT), Rank: choose(&c, 1, 2, 3),
		Norm: choose(&c, schema.Backward, schema.Ortho, schema.Forward), Precision: choose(&c, "", schema.Single, schema.Double),
	}
	job.Input.Shape = shape[:job.Rank+1]
	job.N = choose(&c, nil, n[:job.Rank])
	job.Input.DType = choose(&c, schema.Float32, schema.Float64, schema.Complex64, schema.Complex128, schema.Int8, schema.Uint64)
	size := job.Input.DType.Size()
	for _, length := range job.Input.Shape {
		size *= length
	}
	if job.Rank == 1 && choose(&c, false, true) {
		job.Layout, size = &layout, 4096
	}
	if size >= 0 && size <= fuzzJobBytes && len(samples) > 0 {
		job.Input.Data = slices.Repeat(samples, size/len(samples)+1)[:size:size]
	}
	return job
}

func FuzzRun(f *testing.F) {
	samples := [][]byte{
		[]byte("any seventeen 123"),
		device.Bytes([]float32{math.MaxFloat32, -1, 1e-44, 0, float32(math.NaN())}),
		device.Bytes([]float64{math.MaxFloat64 / 64, 1e-320, -1e300}),
		device.Bytes([]float64{5e-324, 0, 1e-310}),
	}
	for i := range 100 {
		f.Add(uint32(i*2654435761), 1+i%3, 1+i%7, 1+i%4, 2, 1+i%11, 3, 4, 1+i%3, i%5, samples[i%len(samples)])
	}
	f.Add(uint32(1296+108), 1, 1, 0, 0, 4, 0, 0, math.MaxInt, math.MaxInt, samples[0])
	f.Add(uint32(108+8), 2, 1<<40, 1<<40, 0, 2, 2, 2, 0, 0, samples[0])

	host := cpu.New()
	e := engine.New(host, host, engine.Options{MaxJobBytes: fuzzJobBytes})
	f.Fuzz(func(t *testing.T, c uint32, arrays, in0, in1, in2, n0, n1, n2, stride, dist int, samples []byte) {
		job := fuzzedJob(choices(c), []int{arrays, in0, in1, in2}, []int{n0, n1, n2}, schema.Layout{Stride: stride, Dist: dist}, samples)
		result, err := e.Run(t.Context(), job, nil)
		if err != nil {
			if refusal, ok := errors.AsType[*schema.Error](err); !ok || refusal.Code == schema.DeviceError {
				t.Fatalf("%+v: %v", job, err)
			}
			return
		}
		if slices.Contains(result.Metrics.Status, schema.OverTolerance) {
			t.Fatalf("%+v is flagged: %+v", job, result.Metrics)
		}
		if _, err := schema.DecodeResult(schema.AppendResult(nil, result)); err != nil {
			t.Fatalf("%+v has an unreadable result: %v", job, err)
		}
		for array, status := range result.Metrics.Status {
			size := len(result.Output.Data) / len(result.Metrics.Status)
			if finite := allFinite(result.Output.DType, result.Output.Data[array*size:][:size]); finite != (status == schema.ArrayOK) {
				t.Fatalf("%+v: array %d is %q, and its output's being finite is %t", job, array, status, finite)
			}
		}
	})
}

func allFinite(dtype schema.DType, data []byte) bool {
	bad := func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }
	if dtype == schema.Float32 || dtype == schema.Complex64 {
		return !slices.ContainsFunc(device.View[float32](data), func(x float32) bool { return bad(float64(x)) })
	}
	return !slices.ContainsFunc(device.View[float64](data), bad)
}
