//go:build cuda

package gpu

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"gorgonia.org/cu"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/schema"
)

// hog is a program that takes all but so many MiB of the GPU's memory, until its input ends.
func hog(leaveMiB string) int {
	leave, _ := strconv.ParseInt(leaveMiB, 10, 64) // takeMemory wrote it
	g, err := open(0)
	if err == nil {
		err = g.inContext(func() error {
			free, total, err := cu.MemInfo()
			for block := int64(16 << 30); block >= 2<<20 && err == nil; {
				if free-block < leave<<20 {
					block /= 2
				} else if _, refused := cu.MemAlloc(block); refused != nil {
					block /= 2
				}
				free, _, err = cu.MemInfo()
			}
			if err == nil {
				fmt.Printf("left %d of %d MiB\n", free>>20, total>>20)
			}
			return err
		})
	}
	if err != nil {
		fmt.Println(err)
		return 1
	}
	_, _ = io.Copy(io.Discard, os.Stdin) // an error ends it too
	return 0
}

// takeMemory has another process hold all but so many MiB until the test ends.
func takeMemory(t *testing.T, leaveMiB int) {
	t.Helper()
	cmd := exec.Command(program(t, "hog"), strconv.Itoa(leaveMiB))
	cmd.Stderr = os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	natstest.Must(t, errors.Join(inErr, outErr, cmd.Start()))
	t.Cleanup(func() { natstest.Must(t, errors.Join(stdin.Close(), cmd.Wait())) })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if !strings.HasPrefix(line, "left ") {
		t.Fatalf("the other process said %q (%v)", line, err)
	}
	t.Log("another process", strings.TrimSpace(line))
}

// watched records the rows of each launch, and how it ended.
type watched struct {
	device.Device
	mu       sync.Mutex
	launches []string
	refused  int
}

func (d *watched) Run(l *device.Launch) (time.Duration, error) {
	took, err := d.Device.Run(l)
	d.mu.Lock()
	defer d.mu.Unlock()
	entry := strconv.Itoa(l.Rows())
	if err != nil {
		entry += fmt.Sprintf("(%q)", err)
	}
	d.launches = append(d.launches, entry)
	if errors.Is(err, device.ErrOutOfMemory) {
		d.refused++
	}
	return took, err
}

func watch(t *testing.T, g *card) *watched {
	d := &watched{Device: g}
	t.Cleanup(func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		t.Logf("%d MiB free after %d launches, of which %d ran out of memory; the first had the rows %v",
			freeBytes(t, g)>>20, len(d.launches), d.refused, d.launches[:min(len(d.launches), 60)])
	})
	return d
}

func TestMemoryTakenFromAnOpenDevice(t *testing.T) {
	const leaveMiB = 128
	var (
		short = noise(8192, 1024) // four full lanes need 220 MiB
		long  = noise(8, 5<<17)   // one array needs 80 MiB, and one in each lane over 150
		huge  = noise(1, 1<<22)   // its input and output alone need 160 MiB
	)
	g := openCard(t)
	// How much cuFFT's code takes differs between versions, so it is loaded before the other process takes the memory.
	t.Run("with all the memory", func(t *testing.T) {
		e := engine.New(openCard(t), cpu.New(), engine.Options{})
		onGPU(t, e, short)
		onGPU(t, e, long)
	})
	takeMemory(t, leaveMiB)

	staysOnGPU := func(t *testing.T, job *schema.Job) (refused int) {
		d := watch(t, g)
		checkAgainstCPU(t, job, device.Bytes(onGPU(t, engine.New(d, cpu.New(), engine.Options{}), job)))
		return d.refused
	}
	t.Run("launches shrink", func(t *testing.T) {
		if staysOnGPU(t, short) == 0 {
			t.Error("no launch ran out of memory")
		}
	})
	t.Run("an array gets the other lanes' memory", func(t *testing.T) { staysOnGPU(t, long) })
	t.Run("only an array that cannot fit goes to the CPU", func(t *testing.T) {
		s := newDeployment(t)
		s.startWorker(t, watch(t, g))
		for _, c := range []struct {
			job    *schema.Job
			engine string
		}{{huge, "cpu"}, {short, "cuda"}, {long, "cuda"}} {
			if engines := s.submit(t, c.job); engines != c.engine {
				t.Errorf("%v was done on %q, want %q", c.job.Input.Shape, engines, c.engine)
			}
		}
	})
}

// A context takes some hundreds of MiB, so these leave too little for one, barely enough, and enough.
func TestMemoryTakenBeforeAWorkerStarts(t *testing.T) {
	for _, leaveMiB := range []int{16, 560, 1536} {
		t.Run(fmt.Sprint(leaveMiB, "MiB"), func(t *testing.T) {
			takeMemory(t, leaveMiB)
			s := newDeployment(t)
			stop := s.startChildren(t)
			engines := s.submit(t, noise(256, 1024))
			stop()
			t.Logf("the batch was done on %q", engines)
			log := s.log.String()
			switch {
			case strings.Contains(log, "starting another"), strings.Contains(log, "fftq-cuda ended"):
				t.Error("a child crashed")
			case strings.Contains(log, "using the CPU") && !regexp.MustCompile("using the CPU.*out of device memory").MatchString(log):
				t.Error("the log does not name the cause")
			case leaveMiB > 1024 && engines != "cuda":
				t.Error("the batch left the GPU, although there was enough memory")
			}
		})
	}
}
