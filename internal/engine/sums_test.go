package engine

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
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
