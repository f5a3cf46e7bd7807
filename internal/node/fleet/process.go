package fleet

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"runtime"
	"time"

	"github.com/fftq/fftq/internal/node/child"
	"github.com/fftq/fftq/schema"
)

// killAfter is how long past its drain timeout a child is given, which only a hung GPU needs.
const killAfter = 5 * time.Second

// life is how one child went.
type life struct {
	ready, worked bool
	watchdog      bool
	cause         error // nil if it drained
	fatal         bool  // the cause is not the GPU, so another child would fare no better
}

// runChild starts a child and waits for its end. When ctx ends, the child drains.
func (f *Fleet) runChild(ctx context.Context, program string, config child.Config) (l life) {
	// The signal that ends a child with its parent is tied to the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	cmd := exec.CommandContext(ctx, program, "work")
	cmd.Stderr, cmd.SysProcAttr, cmd.WaitDelay = f.Stderr, dieWithParent(), config.DrainTimeout+killAfter
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	// The two messages cannot mix, since a write to a file holds a lock.
	cmd.Cancel = func() error { return json.NewEncoder(stdin).Encode("drain") }
	if l.cause = cmp.Or(inErr, outErr); l.cause == nil {
		l.cause = cmd.Start()
	}
	if l.cause != nil {
		return l
	}
	_ = json.NewEncoder(stdin).Encode(config) // a child that is dead already says why below

	defer func() { f.ended(labelOf(config.GPU), l.cause) }()
	var stray string
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		var e child.Event
		switch err := json.Unmarshal(lines.Bytes(), &e); {
		case err != nil:
			stray = lines.Text()
		case e.Ready != nil:
			l.ready = true
		case e.Done != nil:
			l.worked = l.worked || e.Done.Jobs[schema.OK]+e.Done.Jobs[schema.Flagged] > 0
		case e.Error != "":
			l.cause, l.fatal, l.watchdog = fmt.Errorf("%s", e.Error), !e.GPUFault, e.Watchdog
		}
		f.hear(labelOf(config.GPU), e)
	}
	if err := cmd.Wait(); err != nil && l.cause == nil {
		if l.cause = fmt.Errorf("fftq-cuda ended: %w", err); stray != "" {
			l.cause = diagnose(stray, err)
		}
	}
	return l
}
