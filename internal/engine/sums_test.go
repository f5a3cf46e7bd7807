package engine

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/engine/schedule"
	"github.com/fftq/fftq/internal/engine/verify"
	"github.com/fftq/fftq/internal/op/frames"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/schema"
)

// erratic is a CPU with small launches, which reports a random time for each.
type erratic struct{ device.Device }

func (d erratic) Info() device.Info {
	info := d.Device.Info()
	info.Lanes = 4
	info.LaunchBytes = 512
	return info
}

func (d erratic) Run(l *device.Launch) (time.Duration, error) {
	_, err := d.Device.Run(l)
	return rand.N(time.Second), err
}

func normalSamples(count int) []float64 {
	random := rand.New(rand.NewPCG(1, 2))
	samples := make([]float64, count)
	for i := range samples {
		samples[i] = random.NormFloat64()
	}
	return samples
}

func TestAveragesOnTheCPUGiveTheSameBytesWhateverTheTiming(t *testing.T) {
	host := erratic{cpu.New()}
	for _, op := range []schema.Op{schema.PSD, schema.CSD} {
		job := &schema.Job{
			Op:     op,
			Input:  schema.Array{DType: schema.Float64, Shape: []int{2, 300}, Data: device.Bytes(normalSamples(600))},
			Params: schema.Params{NPerSeg: 16},
		}
		var first []byte
		for run := range 50 {
			result, err := New(host, host, Options{}).Run(t.Context(), job, nil)
			if err != nil {
				t.Fatal(err)
			}
			if result.Run.Launches < 6 {
				t.Fatalf("%s took only %d launches, so their order hardly matters", op, result.Run.Launches)
			}
			if first == nil {
				first = result.Output.Data
			}
			if !bytes.Equal(result.Output.Data, first) {
				t.Fatalf("run %d of %s differs from the first", run, op)
			}
		}
	}
}

// No operation has such outputs yet, so the stages are written by hand.
func TestGroupsAndOverlapAddAreMergedAcrossLaunches(t *testing.T) {
	const arrays, length, hop, count, group = 2, 8, 3, 50, 7
	grid := frames.Grid{Hop: hop, Length: length, Count: count, Samples: (count-1)*hop + length}
	samples := normalSamples(arrays * grid.Samples)

	wanted := map[string][]float64{}
	for signal := range slices.Chunk(samples, grid.Samples) {
		groups := make([]float64, (count+group-1)/group*length)
		overlapped := make([]float64, grid.Samples)
		for frame := range count {
			for i, value := range signal[frame*hop:][:length] {
				groups[frame/group*length+i] += value
				overlapped[frame*hop+i] += value
			}
		}
		wanted["groups"] = append(wanted["groups"], groups...)
		wanted["overlapped"] = append(wanted["overlapped"], overlapped...)
	}

	for name, want := range wanted {
		for _, main := range []device.Device{cpu.New(), erratic{cpu.New()}} {
			var b program.Builder
			b.Begin(sample.Double, length, grid)
			x := b.Frame(program.Input, device.Buffer{Shape: device.ShapeOf(length)}, device.NoTrend, nil)
			b.Add(
				device.Reduce{Output: b.NewSum("groups", program.Sum{}), Src: x.Ref, Scale: 1, Rescale: x.Rescale, Group: group},
				device.OverlapAdd{Output: b.NewSum("overlapped", program.Sum{}), Src: x.Ref, Scale: 1, Rescale: x.Rescale, Hop: hop},
			)
			b.Begin(sample.Double, length, frames.Grid{})
			sum := b.Load(name, device.Buffer{Shape: device.ShapeOf(len(want) / arrays)}, 0)
			b.Add(device.Store{Output: b.NewOutput(program.Output), Src: sum.Ref, Scale: 1, Rescale: sum.Rescale})

			got := make([]float64, len(want))
			result := &schema.Result{
				Output:  schema.Array{DType: schema.Float64, Data: device.Bytes(got)},
				Metrics: verify.NewMetrics(arrays, schema.VerifyOff),
			}
			inputs := map[string]schedule.Input{
				program.Input: {Source: device.Packed(device.Bytes(samples), sample.Float64, device.ShapeOf(grid.Samples))},
			}
			p := New(main, cpu.New(), Options{}).newPipeline(b.Stages(), inputs, nil, result)
			if err := p.run(t.Context(), 0, arrays, new(schedule.Counters)); err != nil {
				t.Fatal(err)
			}
			if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-13 }) {
				t.Errorf("%s on %T: got %v, want %v", name, main, got, want)
			}
		}
	}
}
