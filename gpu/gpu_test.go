//go:build cuda

package gpu

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/device/devicetest"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/schema"
)

func openCard(t testing.TB) *card {
	t.Helper()
	g, err := open(0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := g.Close(); err != nil {
			t.Error(err)
		}
	})
	return g
}

func TestSuite(t *testing.T) { devicetest.Run(t, openCard(t)) }

// The H100 has no watchdog, but a hard limit given by hand takes the same path.
func TestLargeArrayStaysOnAFastGPUUnderAWatchdog(t *testing.T) {
	e := engine.New(openCard(t), cpu.New(), engine.Options{Watchdog: 2 * time.Second})
	onGPU(t, e, noise(2, 1<<20))
}

func TestOpenNamesAMissingGPU(t *testing.T) {
	if _, err := Open(99); err == nil || !strings.Contains(err.Error(), "no GPU 99") {
		t.Errorf("got %v", err)
	}
}

func TestLentMemoryGivesTheSameAnswer(t *testing.T) {
	g := openCard(t)
	e, job := engine.New(g, cpu.New(), engine.Options{}), noise(500, 1000)
	want := onGPU(t, e, job)
	in, giveInBack := g.Lend(len(job.Input.Data))
	out, giveOutBack := g.Lend(len(job.Input.Data))
	defer giveInBack()
	defer giveOutBack()
	job.Input.Data = in[:copy(in, job.Input.Data)]
	result, err := engine.New(g, cpu.New(), engine.Options{}).Run(t.Context(), job, out)
	if err != nil || result.Status != schema.OK || !slices.Equal(device.View[float64](out), want) || !g.loans.hold(out[1:]) || g.loans.hold(device.Bytes(want)) {
		t.Errorf("got %v, or another output", err)
	}
}
