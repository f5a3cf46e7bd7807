package cli

import (
	"context"
	"os"
	"time"
)

// parentCheckInterval is how soon a command notices that its parent has died, if its input stays open.
const parentCheckInterval = 250 * time.Millisecond

// lifelineFlags are for the commands that the Python client starts.
type lifelineFlags struct {
	ExitWithParent bool `hidden:"" env:"-" help:"Stop when standard input has a byte or ends, or when the parent process ends."`
}

// watch makes the program's context end with the parent, if the flag is set.
func (f *lifelineFlags) watch(p *program) context.CancelFunc {
	if !f.ExitWithParent {
		return func() {}
	}
	ctx, cancel := context.WithCancel(p.ctx)
	p.ctx = ctx
	// A read of standard input cannot be interrupted, so this goroutine may last until the process exits.
	go func() {
		_, _ = os.Stdin.Read(make([]byte, 1)) // whatever it returns is the request to stop
		cancel()
	}()
	// A process that was forked from the parent may keep the pipe open after the parent's death.
	parent := os.Getppid()
	go func() {
		defer cancel()
		for os.Getppid() == parent {
			select {
			case <-ctx.Done():
				return
			case <-time.After(parentCheckInterval):
			}
		}
	}()
	return cancel
}
