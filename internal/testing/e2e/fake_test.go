package e2e

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/node/child"
)

// fakeGPUs installs an fftq-cuda whose GPUs compute on the CPU. Each is one of:
//
//	good
//	dead   it does not open
//	wrong  it gives wrong answers
//	flaky  its first job meets a fault
//	reset  its first job meets the watchdog
//	dying  its first job meets a fault, and then it is dead
func (m *machine) fakeGPUs(kinds ...string) {
	must(m.t, os.Symlink(self(m.t), filepath.Join(m.bin, "fftq-cuda")))
	m.setenv("FAKE_GPUS=" + strings.Join(kinds, " "))
}

const (
	held = "holding a launch"

	// An array of deadlyPoints ends the process, as a crash in the driver would.
	deadlyPoints = 666
	crashing     = "crashing on purpose"
)

// holdLaunches makes the fake GPUs of later workers stop in their first job, and say so, until release is called.
func (m *machine) holdLaunches() (release func()) {
	// Nothing is accepted: closing the listener resets the connections that wait on it.
	gate, err := net.Listen("tcp", "127.0.0.1:0")
	must(m.t, err)
	m.setenv("FAKE_GATE=" + gate.Addr().String())
	release = func() { gate.Close() }
	m.t.Cleanup(release)
	return release
}

func fakeCUDA(args []string) int {
	kinds := strings.Fields(os.Getenv("FAKE_GPUS"))
	return child.Main(args, child.GPUs{
		Count: func() (int, error) { return len(kinds), nil },
		Identify: func(ordinal int) (bus, uuid string, err error) {
			return fmt.Sprintf("00000000:%02X:00.0", 9-ordinal), fmt.Sprintf("GPU-fa4e%04d-0000-0000-0000-000000000000", ordinal), nil
		},
		Open: func(ordinal int) (*device.Handle, error) {
			// What has happened to a GPU must outlast the process.
			scar := filepath.Join(filepath.Dir(os.Args[0]), fmt.Sprint("fault-", ordinal))
			_, err := os.Stat(scar)
			kind, scarred := kinds[ordinal], err == nil
			switch {
			case kind == "dead", kind == "dying" && scarred:
				return nil, errors.New("it fell off the bus")
			case scarred:
				kind = "good"
			}
			return device.Wrap(&fakeGPU{Device: cpu.New(), ordinal: ordinal, kind: kind, scar: scar}), nil
		},
	})
}

type fakeGPU struct {
	device.Device
	ordinal    int
	kind, scar string
	gate       sync.Once
}

// Info has one lane, so that a worker whose launch is held takes only two jobs.
func (g *fakeGPU) Info() device.Info {
	return device.Info{Engine: "cuda", Name: fmt.Sprint("fake GPU ", g.ordinal), Lanes: 1, LaunchBytes: 1 << 20}
}

func (g *fakeGPU) Run(l *device.Launch) (time.Duration, error) {
	const selfTestBytes = 64 * 16 // of one array's output
	isJob := len(l.Outputs[0]) > selfTestBytes*l.Rows()
	if address := os.Getenv("FAKE_GATE"); address != "" && isJob {
		g.gate.Do(func() {
			if conn, err := net.Dial("tcp", address); err == nil {
				defer conn.Close()
				fmt.Fprintln(os.Stderr, held)
				_, _ = io.Copy(io.Discard, conn) // the reset is the signal
			}
		})
	}
	switch {
	case l.Inputs[0].Shape.Points() == deadlyPoints:
		fmt.Fprintln(os.Stderr, crashing)
		os.Exit(70)
	case isJob && (g.kind == "flaky" || g.kind == "dying"):
		return 0, errors.Join(fmt.Errorf("%w: an illegal address", device.ErrFault), os.WriteFile(g.scar, nil, 0o600))
	case isJob && g.kind == "reset":
		return 0, errors.Join(fmt.Errorf("%w: %w", device.ErrFault, device.ErrWatchdog), os.WriteFile(g.scar, nil, 0o600))
	}
	took, err := g.Device.Run(l)
	if g.kind == "wrong" {
		clear(l.Outputs[0])
	}
	return took, err
}
