package e2e

import (
	"context"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/node/child"
	"github.com/fftq/fftq/internal/node/fleet"
	"github.com/fftq/fftq/internal/node/monitor"
	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/internal/transport/queue"
)

func TestBadLimitsAreWrongUsage(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	for flag, want := range map[string]string{
		"--duty=30":         "not a share from 0.01 to 1",
		"--duty=0":          "not a share",
		"--duty=NaN":        "not a share",
		"--threads=0":       "--threads",
		"--memory=512":      "--memory is 512 B; it must be at least 256 MiB",
		"--gpu-memory=1MiB": "at least 64 MiB",
		"--device=first":    "neither a number nor a UUID",
	} {
		m.run(2, "worker", flag).says(want)
	}
}

func TestDeviceByUUID(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.fakeGPUs("good", "good")
	m.write("in.npy", noise("<c8", 2, 16).npy())
	p := m.run(0, "run", "in.npy", "--json", "--device", "GPU-FA4E0001")
	if w := p.summary().Workers; len(w) != 1 || w[0].Device != "fake GPU 1" {
		t.Errorf("want GPU 1: %s", p)
	}
	m.serve()
	p = m.run(0, "doctor")
	p.await(p.stdout, `GPU 1 .*bus 00000000:08:00.0, UUID GPU-fa4e0001-`)
	for _, name := range []string{"GPU-fa4e", "GPU-123"} {
		m.run(1, "run", "in.npy", "--device", name).says("just one UUID, and this machine has GPU-fa4e0000-.*, GPU-fa4e0001-")
	}
}

func TestStatusShowsLimitsIncidentsAndDraining(t *testing.T) {
	t.Parallel()
	m, in := newMachine(t), noise("<c8", 5, 256)
	_, url := m.serve()
	m.fakeGPUs("good", "good")
	m.setenv("FFTQ_GPU_MEMORY=1GiB")
	limited := m.worker("--duty", "0.5", "--threads", "2", "--memory", "1GiB", "--share", "raw="+t.TempDir(), "--share-writable", "out="+t.TempDir())
	in.values[0] = complex(math.NaN(), 0)
	m.write("in.npy", in.npy())
	m.run(3, "submit", "in.npy")
	conn := connect(t, url)
	const badJobs = 3 * child.MaxIncidents
	for range badJobs {
		must(t, conn.Publish("fft.jobs.default.bad", []byte("no job")))
	}

	var a, b monitor.Worker
	natstest.Await(t, "all jobs to be counted", func() bool {
		workers := m.status().Workers
		if len(workers) < 2 {
			return false
		}
		a, b = workers[0], workers[1]
		return a.Ready && b.Ready && a.Jobs+b.Jobs == 1+badJobs
	})
	want := monitor.Limits{Duty: 0.5, Threads: 1, MemoryBytes: 512 << 20, GPUMemoryBytes: 1 << 30, MaxJobBytes: 1 << 30}
	if *a.Limits != want || !slices.Equal(a.Shares, []string{"out", "raw"}) || !slices.Equal(a.WritableShares, []string{"out"}) {
		t.Errorf("got %+v in %+v", a.Limits, a)
	}
	flagged := slices.Concat(a.RecentFlagged, b.RecentFlagged)
	if len(flagged) != 1 || flagged[0].Arrays != 1 || !strings.Contains(flagged[0].Cause, "NaN") || flagged[0].Time.IsZero() {
		t.Errorf("got the flagged jobs %+v", flagged)
	}
	if b.FailedJobs > a.FailedJobs {
		a = b
	}
	if len(a.RecentFailures) != child.MaxIncidents || a.RecentFailures[0].Code != "bad_job" || a.RecentFailures[0].Cause == "" {
		t.Errorf("got the failures %+v", a.RecentFailures)
	}
	p := m.run(0, "status")
	p.await(p.stdout, `/\d+ +gpu1 +\d+% +50% +1 +512 MiB +1.0 GiB +1.0 GiB +out \(writable\), raw`)
	limited.terminate().wait(0)

	release := m.holdLaunches()
	worker := m.worker("--device", "0")
	submit := m.start("submit", "in.npy")
	worker.says(held).signal(syscall.SIGTERM)
	natstest.Await(t, "a busy worker that drains", func() bool {
		workers := m.status().Workers
		return len(workers) == 1 && workers[0].Draining && workers[0].Busy && workers[0].BusyShare > 0 && !workers[0].Ready
	})
	p = m.run(0, "status")
	p.await(p.stdout, `fake GPU 0 .* draining`)
	release()
	submit.wait(3)
	worker.wait(0)
}

// The fleet runs in this process, since no flag shortens the pause before a new try.
func TestAGPUThatWasGivenUpIsTriedAgain(t *testing.T) {
	for gpus, standIn := range map[string]string{"dying": "cpu", "dying good": "gpu1"} {
		t.Run(gpus, func(t *testing.T) {
			t.Setenv("FAKE_GPUS", gpus)
			bin := t.TempDir()
			program, scar := filepath.Join(bin, "fftq-cuda"), filepath.Join(bin, "fault-0")
			must(t, os.Symlink(self(t), program))
			must(t, os.WriteFile(scar, nil, 0o600))
			server := queue.Server{URL: natstest.Start(t, 0).Connect().ConnectedUrl()}
			f := &fleet.Fleet{
				Engine: fleet.Auto, Program: program, RetryPause: 20 * time.Millisecond, Log: zap.NewNop(), Stderr: io.Discard,
				Config: child.Config{Server: server, Queues: []string{"default"}, DrainTimeout: 10 * time.Second},
			}
			ctx, stop := context.WithCancel(t.Context())
			var running sync.WaitGroup
			defer running.Wait()
			defer stop()
			running.Go(func() {
				if err := f.Run(ctx); err != nil {
					t.Error(err)
				}
			})

			find := func(label string) (status fleet.DeviceStatus) {
				for _, s := range f.Statuses() {
					if s.Label == label {
						status = s
					}
				}
				return status
			}
			natstest.Await(t, "another device to stand in", func() bool { return find(standIn).Ready && find("gpu0").Problem != "" })
			must(t, os.Remove(scar))
			natstest.Await(t, "the GPU to take jobs", func() bool { return find("gpu0").Ready })
			if cpu := find(fleet.CPU); cpu.Label != "" {
				t.Errorf("the CPU is still listed: %+v", cpu)
			}
		})
	}
}
