package main

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/fftq/fftq/schema"
)

const (
	arrays    = 23
	points    = 256
	tolerance = 1e-6
)

// problem is a job's samples, and their transform, computed from the definition of the DFT.
type problem struct {
	samples []byte
	want    [arrays][points]complex128
}

// newProblems returns several different problems, so that an answer given to the wrong caller is noticed.
func newProblems() []*problem {
	var roots [points]complex128
	for k := range roots {
		roots[k] = cmplx.Rect(1, -2*math.Pi*float64(k)/points)
	}
	random := rand.New(rand.NewPCG(1, 1))
	problems := make([]*problem, 13)
	for i := range problems {
		p := new(problem)
		for a := range arrays {
			for j := range points {
				re := float32(random.NormFloat64())
				im := float32(random.NormFloat64())
				p.samples = binary.LittleEndian.AppendUint32(p.samples, math.Float32bits(re))
				p.samples = binary.LittleEndian.AppendUint32(p.samples, math.Float32bits(im))
				for k := range points {
					p.want[a][k] += complex(float64(re), float64(im)) * roots[j*k%points]
				}
			}
		}
		problems[i] = p
	}
	return problems
}

func (p *problem) job() *schema.Job {
	return &schema.Job{Op: schema.FFT, Input: schema.Array{DType: schema.Complex64, Shape: []int{arrays, points}, Data: p.samples}}
}

// check returns the relative error of the worst array.
func (p *problem) check(r *schema.Result) (worst float64, err error) {
	data := r.Output.Data
	if r.Status != schema.OK || len(data) != len(p.samples) {
		return 0, fmt.Errorf("a result is %s with %d bytes; want ok with %d", r.Status, len(data), len(p.samples))
	}
	for a := range p.want {
		var errorSquared, normSquared float64
		for _, want := range &p.want[a] {
			re := float64(math.Float32frombits(binary.LittleEndian.Uint32(data))) - real(want)
			im := float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4:]))) - imag(want)
			errorSquared += re*re + im*im
			normSquared += real(want)*real(want) + imag(want)*imag(want)
			data = data[8:]
		}
		worst = max(worst, math.Sqrt(errorSquared/normSquared))
	}
	if math.IsNaN(worst) || worst > tolerance {
		return 0, fmt.Errorf("an array is wrong by %.2g; the limit is %g", worst, tolerance)
	}
	return worst, nil
}
