//go:build cuda

package gpu

import (
	"math/rand/v2"
	"testing"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/schema"
)

func TestArraysLargerThanAMessage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := make([]float32, 2<<24)
	for i := range parts {
		parts[i] = random.Float32() - 0.5
	}
	for name, shape := range map[string][]int{"signal": {1 << 24}, "image": {4096, 4096}} {
		t.Run(name, func(t *testing.T) {
			g := openCard(t)
			s := newDeployment(t)
			s.startWorker(t, watch(t, g))
			job := &schema.Job{Rank: len(shape), Input: schema.Array{DType: schema.Complex64, Shape: shape, Data: device.Bytes(parts)}}
			if engines := s.submit(t, job); engines != "cuda" {
				t.Errorf("it was done on %q", engines)
			}
		})
	}
}
