package engine_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/schema"
)

const benchSamples = 1 << 19

// BenchmarkCPU times whole jobs with full checks. Use -cpu 1 for one core.
func BenchmarkCPU(b *testing.B) {
	for _, dtype := range []schema.DType{schema.Float32, schema.Complex64, schema.CUint8} {
		for _, n := range []int{256, 4096} {
			b.Run(fmt.Sprintf("psd/%s/%d", dtype, n), func(b *testing.B) {
				timeJob(b, &schema.Job{Op: schema.PSD, Input: benchInput(dtype, benchSamples), Params: schema.Params{NPerSeg: n}})
			})
		}
		b.Run(fmt.Sprintf("fft/%s/1024", dtype), func(b *testing.B) {
			timeJob(b, &schema.Job{Op: schema.FFT, Input: benchInput(dtype, benchSamples/1024, 1024)})
		})
	}
}

// BenchmarkSteps times the operations that store each frame or sample, and the steps after them.
func BenchmarkSteps(b *testing.B) {
	kernel := schema.Array{DType: schema.Int8, Shape: []int{64}, Data: bytes.Repeat([]byte{1, 0xff}, 32)}
	for _, c := range []struct {
		name   string
		op     schema.Op
		params schema.Params
	}{
		{"max", schema.PSD, schema.Params{NPerSeg: 1024, Average: "max"}},
		{"power", schema.Spectrogram, schema.Params{NPerSeg: 1024}},
		{"db", schema.Spectrogram, schema.Params{NPerSeg: 1024, DB: true}},
		{"complex", schema.STFT, schema.Params{NPerSeg: 1024}},
		{"magnitude", schema.Correlate, schema.Params{Kernel: &kernel, Value: "magnitude"}},
		{"magnitude", schema.FFT, schema.Params{Value: "magnitude"}},
		{"phase", schema.FFT, schema.Params{Value: "phase"}},
		{"db", schema.FFT, schema.Params{DB: true}},
	} {
		b.Run(fmt.Sprintf("%s/%s", c.op, c.name), func(b *testing.B) {
			input := benchInput(schema.Complex64, benchSamples)
			if c.op == schema.FFT {
				input.Shape = []int{benchSamples / 1024, 1024}
			}
			timeJob(b, &schema.Job{Op: c.op, Input: input, Params: c.params})
		})
	}
}

func benchInput(dtype schema.DType, shape ...int) schema.Array {
	a := schema.Array{DType: dtype, Shape: shape, Data: make([]byte, benchSamples*dtype.Size())}
	if dtype == schema.CUint8 {
		a.Offset, a.Scale = 127.5, 1/127.5
		_, _ = rand.NewChaCha8([32]byte{}).Read(a.Data)
		return a
	}
	rng, parts := rand.New(rand.NewPCG(1, 2)), device.View[float32](a.Data)
	for i := range parts {
		parts[i] = rng.Float32() - 0.5
	}
	return a
}

func timeJob(b *testing.B, job *schema.Job) {
	b.Helper()
	d := cpu.New()
	defer d.Close()
	e := engine.New(d, d, engine.Options{MemoryBytes: 8 << 30})
	var buf []byte
	b.SetBytes(int64(len(job.Input.Data)))
	for b.Loop() {
		result, err := e.Run(b.Context(), job, buf)
		if err != nil {
			b.Fatal(err)
		}
		if result.Status != schema.OK {
			b.Fatalf("the status is %s", result.Status)
		}
		buf = result.Output.Data
	}
}

// BenchmarkSmallJob shows the engine's own cost for each job.
func BenchmarkSmallJob(b *testing.B) { timeJob(b, noiseJob(23, 256)) }
