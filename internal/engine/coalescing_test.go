package engine_test

import (
	"bytes"
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/schema"
)

// sluggish has one lane, on which every launch takes a millisecond.
type sluggish struct {
	device.Device
	launches int
}

func (d *sluggish) Info() device.Info {
	return device.Info{Engine: "cuda", Lanes: 1, LaunchBytes: 1 << 20}
}

func (d *sluggish) Run(l *device.Launch) (time.Duration, error) {
	d.launches++
	<-time.After(time.Millisecond)
	_, err := d.Device.Run(l)
	return time.Millisecond, err
}

func TestSmallJobsShareLaunchesAndKeepTheirOwnAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const jobs = 90
		host := cpu.New()
		d := &sluggish{Device: cpu.New()}
		e, alone := engine.New(d, host, engine.Options{}), engine.New(host, host, engine.Options{})
		run := func(i int) {
			x := float64(i)
			if i%7 == 3 {
				x = math.NaN()
			}
			arrays := 1 + i%3
			values := []float64{x, 1, 2, 3, 4, 5, 6, float64(i), 8, 9, 10, 11}
			input := schema.Array{DType: schema.Float64, Shape: []int{arrays, 4}, Data: device.Bytes(values[:4*arrays])}
			job := &schema.Job{Op: schema.RFFT, Input: input, Norm: []schema.Norm{schema.Backward, schema.Ortho}[i%2]}
			got, err := e.Run(t.Context(), job, nil)
			want, _ := alone.Run(t.Context(), job, nil)
			if err != nil || !bytes.Equal(got.Output.Data, want.Output.Data) || got.Status != want.Status {
				t.Errorf("job %d: got %+v, %v; want %+v", i, got, err, want)
			}
		}
		run(2) // only a shape whose speed is known is coalesced
		run(2)
		var all sync.WaitGroup
		for i := range jobs {
			all.Go(func() { run(i) })
		}
		all.Wait()
		if d.launches > jobs/2 {
			t.Errorf("%d jobs took %d launches", jobs, d.launches)
		}
	})
}
