package engine_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/schema"
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// smallArray returns noise, or one value again and again.
func smallArray(r *rand.Rand, dtype schema.DType, shape ...int) *schema.Array {
	count := 2 // enough for a complex type
	for _, length := range shape {
		count *= length
	}
	singles, doubles := make([]float32, count), make([]float64, count)
	level, spread := pick(r, 0, 0, 0.1), pick(r, 1.0, 1, 1, 0)
	for i := range doubles {
		doubles[i] = level + spread*r.NormFloat64()
		singles[i] = float32(doubles[i])
	}
	data := device.Bytes(doubles)
	if dtype.Part() == schema.Float32 {
		data = device.Bytes(singles)
	}
	return &schema.Array{DType: dtype, Shape: shape, Data: data[:count/2*dtype.Size()]}
}

// edgeValue returns a value of a parameter that is small, or at an end of its range.
func edgeValue(r *rand.Rand, spec *param.Spec) any {
	count := pick(r, 1, 1, 2, 2, 3, 4, 5, 8, 9, 16, 1000, math.MaxInt)
	switch spec.Kind {
	case param.Choice:
		return pick(r, spec.Choices...)
	case param.Flag:
		return true
	case param.Count:
		return count
	case param.Integer:
		return count - 1
	case param.Channel:
		return pick(r, 1, 2, param.AllChannels)
	case param.Text:
		return pick(r, "mel,1", "mel,40", "mel,3,0,1e-300", "octave,1", "octave,24", "0:0.5", "0:1e-300,0.1:0.2")
	case param.HertzRange:
		return param.Band{Low: pick(r, math.Inf(-1), -0.25, 0), High: pick(r, 1e-300, 0.25, math.Inf(1))}
	case param.WindowName:
		return pick(r, schema.Window{Name: "boxcar"}, schema.Window{Name: "flattop"}, schema.Window{Name: "hann", Symmetric: true})
	case param.FrameSpan:
		return param.Span{Start: r.IntN(40) - 25, Count: count}
	case param.BinRange:
		return param.Bins{From: r.IntN(2), To: pick(r, 0, 2)}
	case param.Signal, param.NumPyMatrix:
		shape := []int{pick(r, 1, 2, 5, 8), pick(r, 1, 2, 5, 8)}
		return smallArray(r, pick(r, schema.Float32, schema.Float64, schema.Complex64), shape[r.IntN(2):]...)
	}
	return pick(r, 1, 1, 0.25, 3, 8000, -2, 1e-30, 1e30, 1e-100, 1e100)
}

// edgeJob returns a job of any operation with some of its parameters. Many such jobs are refused.
func edgeJob(r *rand.Rand) *schema.Job {
	o := pick(r, op.All()...)
	dtype := pick(r, schema.Float32, schema.Float64, schema.Complex64, schema.Complex128)
	job := &schema.Job{Op: schema.Op(o.Name), Precision: pick(r, "", schema.Single, schema.Double)}
	job.Input = *smallArray(r, dtype, pick(r, 1, 2), pick(r, 1, 2, 7), pick(r, 1, 2, 3, 5, 8, 9, 64))
	if o.TakesImages || o.IsTransform {
		job.Rank = pick(r, 1, 2)
	}
	for _, spec := range op.Params() {
		if use, takes := o.Use(spec.Key); takes && (use.Required || r.IntN(7) == 0) {
			param.SetField(param.Field(&job.Params, spec.Key), edgeValue(r, spec))
		}
	}
	if o.ReadsFrames {
		bins := job.Input.Shape[2]
		job.Params.NPerSeg = pick(r, bins, 2*bins-1, 2*bins-2)
	}
	return job
}

// Any parameters get a refusal or an answer. An answer passes its checks, and is finite unless it is flagged.
func TestParamsAtTheirEdges(t *testing.T) {
	const jobs = 3000
	host := cpu.New()
	e := engine.New(host, host, engine.Options{MaxJobBytes: fuzzJobBytes})
	r := rand.New(rand.NewPCG(1, 0))
	answered := 0
	for range jobs {
		if checkAnswer(t, e, edgeJob(r)) {
			answered++
		}
	}
	if answered < jobs/10 {
		t.Errorf("only %d of %d jobs were answered", answered, jobs)
	}
}

// checkAnswer reports whether the job got one, and not a refusal.
func checkAnswer(t *testing.T, e *engine.Engine, job *schema.Job) bool {
	t.Helper()
	result, err := e.Run(t.Context(), job, nil)
	if refusal, ok := errors.AsType[*schema.Error](err); ok && refusal.Code != schema.DeviceError {
		return false
	}
	givesCandidates := job.Params.Span != nil && (job.Params.Peaks > 0 || job.Params.Threshold != nil)
	switch {
	case err != nil:
		t.Errorf("%s: %v", describe(job), err)
	case slices.Contains(result.Metrics.Status, schema.OverTolerance):
		t.Errorf("%s is over its tolerance: %v", describe(job), result.Metrics.Checksum)
	case givesCandidates: // some of them are NaN
	case result.Status == schema.OK && !allFinite(result.Output.DType, result.Output.Data):
		t.Errorf("%s is not finite, and is not flagged", describe(job))
	}
	return true
}

func describe(job *schema.Job) string {
	text := fmt.Sprint(job.Op, " of ", job.Input.DType, job.Input.Shape, " ", job.Precision, " rank ", job.Rank)
	for field, value := range reflect.ValueOf(job.Params).Fields() {
		switch array, isArray := value.Interface().(*schema.Array); {
		case value.IsZero():
		case isArray:
			text += fmt.Sprint(", ", field.Name, " ", array.DType, array.Shape)
		default:
			text += fmt.Sprint(", ", field.Name, " ", reflect.Indirect(value))
		}
	}
	return text
}
