//go:build cuda

package gpu

import (
	"strings"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/device/devicetest"
	"github.com/fftq/fftq/internal/engine"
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
