package fleet

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"time"

	"github.com/fftq/fftq/internal/node/child"
	"github.com/fftq/fftq/schema"
)

// killAfter is how long after its drain timeout a child is killed. Only a child with a hung GPU takes that long.
const killAfter = 5 * time.Second

// childExit says how far one child got, and why it exited.
type childExit struct {
	wasReady bool  // it passed its self-test
	didWork  bool  // it computed at least one job
	cause    error // nil if it drained
	watchdog bool  // the cause is a launch that ran too long
	fatal    bool  // the cause is not the GPU, so another child would fail in the same way
}

// runChild starts a child and waits for it to exit. When ctx ends, the child drains.
func (f *Fleet) runChild(ctx context.Context, program string, config child.Config) childExit {
	// Linux sends the signal of dieWithParent when the thread that started the child
	// ends, so that thread must live as long as the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	cmd := exec.CommandContext(ctx, program, "work")
	cmd.Env = cudaEnvironment()
	cmd.Stderr = f.Stderr
	cmd.SysProcAttr = dieWithParent()
	cmd.WaitDelay = config.DrainTimeout + killAfter
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return childExit{cause: err}
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return childExit{cause: err}
	}
	// This line cannot interleave with the config, since each write to an os.File holds its lock.
	cmd.Cancel = func() error { return json.NewEncoder(stdin).Encode("drain") }
	if err := cmd.Start(); err != nil {
		return childExit{cause: err}
	}
	_ = json.NewEncoder(stdin).Encode(config) // if the child has died already, its output says why

	label := gpuLabel(config.GPU)
	exit, strayLine := f.readEvents(label, stdout)
	waitErr := cmd.Wait()
	if waitErr != nil && exit.cause == nil {
		if strayLine != "" {
			exit.cause = diagnose(strayLine, waitErr)
		} else {
			exit.cause = fmt.Errorf("fftq-cuda ended: %w", waitErr)
		}
	}
	f.statuses.recordExit(label, exit.cause)
	return exit
}

// readEvents handles a child's events until its output ends. strayLine is the
// last line that was not an event, which a library may have printed.
func (f *Fleet) readEvents(label string, output io.Reader) (exit childExit, strayLine string) {
	lines := bufio.NewScanner(output)
	for lines.Scan() {
		var event child.Event
		err := json.Unmarshal(lines.Bytes(), &event)
		switch {
		case err != nil:
			strayLine = lines.Text()
		case event.Ready != nil:
			exit.wasReady = true
		case event.Done != nil:
			computed := event.Done.Jobs[schema.OK] + event.Done.Jobs[schema.Flagged]
			exit.didWork = exit.didWork || computed > 0
		case event.Error != "":
			exit.cause = errors.New(event.Error)
			exit.fatal = !event.GPUFault
			exit.watchdog = event.Watchdog
		}
		f.handleEvent(label, event)
	}
	return exit, strayLine
}
