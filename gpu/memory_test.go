//go:build cuda

package gpu

import (
	"testing"

	"gorgonia.org/cu"

	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/schema"
)

func freeBytes(t testing.TB, g *card) int {
	t.Helper()
	var free int64
	if err := g.inContext(func() (err error) {
		free, _, err = cu.MemInfo()
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return int(free)
}

func TestPlansLevelOff(t *testing.T) {
	g := openCard(t)
	e := engine.New(g, cpu.New(), engine.Options{})
	// Lengths with a large prime factor have tables of their own, and share cuFFT's kernels.
	run := func(first, count int) {
		for n := first; count > 0; n++ {
			if hasLargeFactor(n) {
				job := noise(1, n)
				job.Verify = schema.VerifyRoundtrip
				onGPU(t, e, job)
				count--
			}
		}
	}
	run(40_000, 80)
	before := freeBytes(t, g)
	run(41_000, 200) // over 400 MiB, if their plans were kept
	if lost := before - freeBytes(t, g); lost > planCacheBytes/2 || g.plans.Bytes() > planCacheBytes {
		t.Errorf("200 more lengths took %d more bytes, and the cache counts %d", lost, g.plans.Bytes())
	}
}

// slack is for the driver's own pools. A leaked lane or scratch area is several times as large.
const slack = 8 << 20

func TestCloseReturnsTheMemory(t *testing.T) {
	jobs := []*schema.Job{noise(4096, 1024), noise(20, 1000), noise(20, 10007), noise(2, 1<<20), noise(5, 40_009), noise(64, 64), noise(20, 1001), noise(20, 513)}
	jobs[5].Rank = 2
	jobs[6].Op = schema.IFFT
	jobs[7].Op = schema.IRFFT
	// A second device keeps the context alive. Destroying the context would free what had leaked.
	observer := openCard(t)
	var used, closed []int
	for range 4 {
		t.Run("open", func(t *testing.T) {
			e := engine.New(openCard(t), cpu.New(), engine.Options{})
			for _, job := range jobs {
				onGPU(t, e, job)
			}
			used = append(used, freeBytes(t, observer))
		})
		closed = append(closed, freeBytes(t, observer))
	}
	t.Logf("free bytes in use: %v; closed: %v", used, closed)
	// The first round loads cuFFT's code, which stays with the context.
	if lost := closed[0] - closed[3]; lost > slack {
		t.Errorf("three more rounds kept %d bytes", lost)
	}
}

func TestRepeatedBatchesTakeNoMoreMemory(t *testing.T) {
	g := openCard(t)
	job := noise(8192, 1024) // fills every lane
	e := engine.New(g, cpu.New(), engine.Options{})
	var free []int
	for range 12 {
		onGPU(t, e, job)
		free = append(free, freeBytes(t, g))
	}
	t.Logf("free bytes after each batch: %v", free)
	if lost := free[3] - free[11]; lost > slack {
		t.Errorf("eight more batches took %d bytes", lost)
	}
}

func hasLargeFactor(n int) bool {
	for factor := 2; factor < 128; factor++ {
		for n%factor == 0 {
			n /= factor
		}
	}
	return n > 1
}
