//go:build cuda

package gpu

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gorgonia.org/cu"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/testing/natstest"
)

const trapPTX = `.version 8.0
.target sm_75
.address_size 64

.visible .entry misbehave(.param .u64 rows, .param .u64 points)
{
	trap;
}
`

// trapVariable names a file. The child that removes it runs a kernel that traps.
const trapVariable = "FFTQ_TEST_TRAP"

func openForChild(ordinal int) (*Device, error) {
	d, err := Open(ordinal)
	if err != nil || os.Remove(os.Getenv(trapVariable)) != nil {
		return d, err
	}
	g := &trapping{card: device.Unwrap(d).(*card)}
	return device.Wrap(g), g.inContext(func() error {
		module, err := cu.LoadData(trapPTX)
		if err == nil {
			g.kernels.byName["misbehave"], err = module.Function("misbehave")
		}
		if err != nil {
			return fmt.Errorf("loading the kernel that traps: %w", err)
		}
		return nil
	})
}

type trapping struct {
	*card
	launches atomic.Int32
}

// Run queues the trap well after the self-test, among other lanes' launches, so that the card must find the fault by itself.
func (g *trapping) Run(l *device.Launch) (time.Duration, error) {
	if g.launches.Add(1) == 30 {
		g.mu.Lock()
		err := g.inContext(func() error { return g.overRows("misbehave", 1, 1) })
		g.mu.Unlock()
		fmt.Fprintln(os.Stderr, "queued the trap:", err)
	}
	return g.card.Run(l)
}

func TestTrapCostsOneChildAndNoJob(t *testing.T) {
	token := filepath.Join(t.TempDir(), "trap")
	natstest.Must(t, os.WriteFile(token, nil, 0o600))
	t.Setenv(trapVariable, token)
	s := newDeployment(t)
	stop := s.startChildren(t)
	if engines := s.submit(t, noise(100*63, 1024)); engines != "cuda" { // a hundred jobs
		t.Errorf("the batch was done on %q", engines)
	}
	s.AwaitEmpty(natstest.Jobs)
	stop()
	for text, want := range map[string]int{"queued the trap: <nil>": 1, "starting another": 1, "device fault": 1, "taking jobs": 2} {
		if got := strings.Count(s.log.String(), text); got != want {
			t.Errorf("the log has %q %d times, want %d", text, got, want)
		}
	}
}
