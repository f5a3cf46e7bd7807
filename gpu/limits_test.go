//go:build cuda

package gpu

import (
	"context"
	"errors"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/schema"
)

func TestAnOldDriverIsNamed(t *testing.T) {
	for _, c := range []struct {
		supported, built int
		want             string
	}{
		{12000, 12090, ""},
		{13000, 12090, ""},
		{13000, 13000, ""},
		{12080, 13000, "supports CUDA 12.8, and this build needs CUDA 13; update it to 580"},
		{11040, 12090, "supports CUDA 11.4, and this build needs CUDA 12; update it to 525"},
	} {
		err := checkDriver(c.supported, c.built)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("a driver for %d and a build for %d gave %v", c.supported, c.built, err)
		}
	}
}

func TestIdentityIsThatOfNvidiaSMI(t *testing.T) {
	bus, uuid, err := Identify(0)
	natstest.Must(t, err)
	if !regexp.MustCompile(`^[0-9A-F]{8}:[0-9A-F]{2}:[0-9A-F]{2}\.0 GPU-[-0-9a-f]{36}$`).MatchString(bus + " " + uuid) {
		t.Errorf("got the bus %q and the UUID %q", bus, uuid)
	}
	listed, err := exec.CommandContext(t.Context(), "nvidia-smi", "--query-gpu=pci.bus_id,uuid", "--format=csv,noheader").Output()
	if err != nil {
		t.Skipf("nvidia-smi: %v", err)
	}
	if !strings.Contains(string(listed), bus+", "+uuid) {
		t.Errorf("got %s, %s, and nvidia-smi lists %s", bus, uuid, listed)
	}
}

// gauged notes the least free memory after any launch.
type gauged struct {
	*card
	t         *testing.T
	mu        sync.Mutex
	leastFree int
}

func (w *gauged) Run(l *device.Launch) (time.Duration, error) {
	took, err := w.card.Run(l)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.leastFree = min(w.leastFree, freeBytes(w.t, w.card))
	return took, err
}

func TestMemoryLimit(t *testing.T) {
	const limit = 64 << 20
	jobs := []*schema.Job{noise(8192, 1024), noise(400, 10_007), noise(32, 1<<17), noise(20, 40_009)} // each array fits the limit alone
	// usedBy returns the most that the driver saw a new device use. The observer keeps the context, with cuFFT's code.
	observer := openCard(t)
	usedBy := func(name string, limit int) (used int) {
		t.Run(name, func(t *testing.T) {
			g := openCard(t)
			if limit > 0 {
				g.LimitMemory(limit)
			}
			before := freeBytes(t, observer)
			w := &gauged{card: g, t: t, leastFree: before}
			e := engine.New(w, cpu.New(), engine.Options{})
			for _, job := range jobs {
				onGPU(t, e, job)
			}
			used = before - w.leastFree
		})
		return used
	}
	unlimited := usedBy("unlimited", 0)
	usedBy("loading code", limit) // smaller launches may need other kernels
	limited := usedBy("limited", limit)
	t.Logf("used %d MiB with no limit, and %d MiB with one of %d", unlimited>>20, limited>>20, limit>>20)
	if limited > limit+slack || unlimited <= limit+slack {
		t.Errorf("used %d bytes with a limit of %d, and %d with none", limited, limit, unlimited)
	}
}

func TestAnArrayOverTheLimitGoesToTheCPU(t *testing.T) {
	g := openCard(t)
	g.LimitMemory(64 << 20)
	e := engine.New(g, cpu.New(), engine.Options{})
	result, err := e.Run(t.Context(), noise(1, 1<<22), nil)
	natstest.Must(t, err)
	if result.Status != schema.OK || result.Run.Engine != "cpu" {
		t.Errorf("the status is %s, on %s", result.Status, result.Run.Engine)
	}
	if used := g.quota.used.Load(); used != 0 {
		t.Errorf("the device has freed everything, and counts %d bytes", used)
	}
	onGPU(t, e, noise(16, 1024))
}

func TestPinnedMemoryFollowsTheHostLimit(t *testing.T) {
	g := openCard(t)
	g.ShareHostMemory(8 * 2 * pinnedBufferBytes)
	for i := range 3 {
		buffer, release := g.PinnedBuffer(pinnedBufferBytes)
		if (buffer != nil) != (i < 2) {
			t.Errorf("buffer %d has %d bytes", i, len(buffer))
		}
		if buffer != nil {
			t.Cleanup(release)
		}
	}
}

// clocked adds up the time for which any launch is under way.
type clocked struct {
	*card
	mu      sync.Mutex
	running int
	since   time.Time
	busy    time.Duration
}

func (d *clocked) Run(l *device.Launch) (time.Duration, error) {
	d.add(1)
	defer d.add(-1)
	return d.card.Run(l)
}

func (d *clocked) add(launches int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	if d.running > 0 {
		d.busy += now.Sub(d.since)
	}
	d.since = now
	d.running += launches
}

func TestDuty(t *testing.T) {
	const duty, span = 0.3, 4 * time.Second
	g := openCard(t)
	job := noise(4096, 1024)
	job.Verify = schema.VerifyRoundtrip
	onGPU(t, engine.New(g, cpu.New(), engine.Options{}), job) // planning is not to count

	d := &clocked{card: g}
	e := engine.New(d, cpu.New(), engine.Options{Duty: duty})
	ctx, cancel := context.WithTimeout(t.Context(), span)
	defer cancel()
	start := time.Now()
	var jobs sync.WaitGroup
	for range 4 {
		jobs.Go(func() {
			buf := make([]byte, len(job.Input.Data))
			var err error
			for err == nil {
				_, err = e.Run(ctx, job, buf)
			}
			if !errors.Is(err, context.DeadlineExceeded) {
				t.Error(err)
			}
		})
	}
	jobs.Wait()
	share := float64(d.busy) / float64(time.Since(start))
	t.Logf("busy for %.3f of the time", share)
	if share > duty+0.1 || share < duty/3 {
		t.Errorf("at a duty of %v, the GPU was busy for %.3f of the time", duty, share)
	}
}
