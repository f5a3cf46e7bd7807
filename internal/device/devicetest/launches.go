package devicetest

import (
	"fmt"
	"math"
	"sync"
	"testing"

	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/schema"
)

// oneLargeArray transforms a shifted chirp, whose spectrum is another chirp:
// every element counts, and no slow oracle is needed.
func (s *suite) oneLargeArray(t *testing.T) {
	const shift = 12345
	n := 1 << 22
	if raceDetector {
		n = 1 << 17
	}
	for 2*n*schema.Complex64.Size() <= s.device.Info().LaunchBytes {
		n *= 2
	}
	packed, strided := make([]byte, 0, 8*n), make([]byte, 16*n)
	for j := range n {
		packed = appendValue(packed, schema.Complex64, root((j+shift)*(j+shift), 2*n))
		copy(strided[16*j:], packed[8*j:])
	}
	for _, job := range []*schema.Job{
		{Input: schema.Array{Data: packed}},
		{Input: schema.Array{Data: strided}, Layout: &schema.Layout{Stride: 2}, Verify: schema.VerifyOff},
	} {
		job.Input.DType = schema.Complex64
		job.Input.Shape = []int{1, n}
		job.Norm = schema.Ortho
		o := newOracle(job)
		result := s.run(t, s.engine, o, nil)
		if t.Failed() {
			return
		}
		var squares float64
		for k := range n {
			d := element(result.Output, k) - root(2*n*n+n/4+2*k*shift-k*k, 2*n)
			squares += real(d)*real(d) + imag(d)*imag(d)
		}
		s.within(t, o, 0, "error", math.Sqrt(squares/float64(n)))
	}
}

func (s *suite) manyLaunches(t *testing.T) {
	r := seeded(9)
	n := []int{30}
	// No launch meets a budget of 1 ns, so each holds one array.
	tinyBudget := engine.New(s.device, s.host, engine.Options{Budget: 1})
	eachKind(func(op schema.Op, precision schema.Precision) {
		job := jobOf(op, precision, n, noises(r, op, n, 200)...)
		run := s.checkOn(t, tinyBudget, job, nil).Run
		if run.Launches < 100 || !(run.MaxLaunchMS > 0 && run.MaxLaunchMS < run.ComputeMS) {
			t.Errorf("%s: run is %+v, want many launches, each timed", describe(job), run)
		}
		job.Layout = &schema.Layout{Stride: 200, Dist: 1}
		growing := engine.New(s.device, s.host, engine.Options{})
		run = s.checkOn(t, growing, job, nil).Run
		if run.Launches < 5 {
			t.Errorf("%s: %d launches, want at least 5 as they grow from one array", describe(job), run.Launches)
		}
	})
}

func (s *suite) concurrentJobs(t *testing.T) {
	var group sync.WaitGroup
	for client := range uint64(8) {
		group.Go(func() {
			for i := range uint64(30) {
				// Seeds repeat, so that the same plans are wanted at the same time.
				seed := client%4*30 + i
				job := randomJob(seeded(seed))
				job.ID = fmt.Sprint("seed ", seed)
				job.Input.Data = noiseOf(seeded(client), job.Input.DType, len(job.Input.Data)/job.Input.DType.Size())
				s.check(t, job)
			}
		})
	}
	group.Wait()
}
