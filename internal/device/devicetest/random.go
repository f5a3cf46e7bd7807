package devicetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fftq/fftq/schema"
)

// lengths holds the choices for an axis, by rank. They are few because a GPU
// can take 100 ms to plan a length that it has not seen.
var lengths = [][]int{
	1: {1, 2, 3, 4, 5, 7, 8, 9, 12, 13, 16, 17, 30, 31, 49, 64, 97, 100, 127, 128, 129, 243, 256, 257, 262, 360, 1000, 1001, 1024},
	2: {1, 2, 3, 8, 15, 17, 22},
	3: {1, 2, 5, 6},
}

func randomJob(r *rand.Rand) *schema.Job {
	job := &schema.Job{
		Op: pick(r, ops), Rank: pick(r, []int{1, 1, 2, 3}), Norm: pick(r, norms),
		Precision: pick(r, []schema.Precision{"", schema.Single, schema.Double}),
		Verify:    pick(r, append([]schema.Verify{"", ""}, levels...)),
	}
	dtype := pick(r, pick(r, [][]schema.DType{floatTypes, floatTypes, dtypes}))
	if job.Op == schema.RFFT && dtype.IsComplex() {
		dtype = pick(r, realFloatTypes)
	}
	for range job.Rank {
		job.N = append(job.N, pick(r, lengths[job.Rank]))
	}
	in := inputShape(job.Op, job.N)
	if r.IntN(2) == 0 {
		for axis, length := range in {
			in[axis] = pick(r, []int{length, 1 + r.IntN(length), length + 1 + r.IntN(5)})
		}
	} else if job.Op != schema.IRFFT || job.N[job.Rank-1]%2 == 0 {
		job.N = nil
	}
	batch := pick(r, [][]int{{}, {1}, {2}, {5}, {7}, {2, 3}})
	count := points(batch) * points(in)
	if job.Rank == 1 && len(batch) == 1 && r.IntN(3) > 0 {
		job.Layout = randomLayout(r, batch[0], in[0])
		count = (batch[0]-1)*job.Layout.Dist + (in[0]-1)*job.Layout.Stride + 1 + r.IntN(2)
	}
	// In a message, samples lie at any address.
	offset := r.IntN(16)
	data := append(make([]byte, offset), noiseOf(r, dtype, count)...)[offset:]
	job.Input = schema.Array{DType: dtype, Shape: slices.Concat(batch, in), Data: slices.Clip(data)}
	return job
}

func randomLayout(r *rand.Rand, arrays, length int) *schema.Layout {
	return pick(r, []*schema.Layout{
		{Stride: arrays, Dist: 1},       // interleaved
		{Stride: 1, Dist: length + 3},   // with gaps
		{Stride: 3, Dist: 3*length + 1}, // with gaps inside too
		{Stride: 1, Dist: length / 2},   // overlapping
		{Stride: 2, Dist: 3},
		{Stride: 1, Dist: 0}, // one array, repeated
		{Stride: 5, Dist: 0},
	})
}

func (s *suite) random(t *testing.T) {
	for seed := range uint64(1000) {
		job := randomJob(seeded(seed))
		job.ID = fmt.Sprint("seed ", seed)
		before := slices.Clone(job.Input.Data)
		s.check(t, job)
		if !slices.Equal(job.Input.Data, before) {
			t.Errorf("%s: the input was changed", describe(job))
		}
		if t.Failed() {
			return
		}
	}
}

func (s *suite) longArrays(t *testing.T) {
	r := seeded(2)
	for _, n := range [][]int{{10007}, {65536}, {96, 101}} {
		eachKind(func(op schema.Op, precision schema.Precision) {
			job := jobOf(op, precision, n, noises(r, op, n, 1)...)
			job.Norm = pick(r, norms)
			s.check(t, job)
		})
	}
}

func (s *suite) inputTypes(t *testing.T) {
	r := seeded(3)
	for _, dtype := range dtypes {
		for _, op := range ops {
			if op == schema.RFFT && dtype.IsComplex() {
				continue
			}
			for _, precision := range []schema.Precision{"", schema.Single, schema.Double} {
				input := schema.Array{DType: dtype, Shape: []int{3, 9}, Data: noiseOf(r, dtype, 27)}
				s.check(t, &schema.Job{Op: op, Precision: precision, Input: input})
				s.check(t, &schema.Job{Op: op, Precision: precision, Input: input, Layout: &schema.Layout{Stride: 3, Dist: 1}})
				if isInteger(dtype) {
					input.Offset, input.Scale = 127.5, 1/127.5
					s.check(t, &schema.Job{Op: op, Precision: precision, Input: input})
				}
			}
		}
	}
}

func (s *suite) emptyArrays(t *testing.T) {
	eachKind(func(op schema.Op, precision schema.Precision) {
		for _, job := range []schema.Job{
			{N: []int{8}, Input: schema.Array{Shape: []int{7, 0}}},
			{N: []int{8}, Input: schema.Array{Shape: []int{7, 0}}, Layout: &schema.Layout{Stride: 2, Dist: 5}},
			{N: []int{3, 8}, Rank: 2, Input: schema.Array{Shape: []int{7, 0, 4}}},
			{N: []int{3, 8}, Rank: 2, Input: schema.Array{Shape: []int{7, 4, 0}}},
		} {
			job.Op, job.Input.DType = op, precision.Real()
			s.check(t, &job)
		}
	})
}
