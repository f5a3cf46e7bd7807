package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// endlessPSD gives the arguments of a batch that would take many minutes. It goes by reference, and in few jobs if detached.
func (c *chaos) endlessPSD() (owner string, args []string) {
	c.cancelled++
	owner = fmt.Sprint("doomed-", c.cancelled)
	priority := []string{"low", "normal", "high"}[c.random.IntN(3)]
	return owner, []string{
		"submit", filepath.Join(c.share, longRecording), "--op=psd", "--nperseg=2048", "--noverlap=2047",
		"--share=data=" + c.share, "--owner=" + owner, "--priority=" + priority,
	}
}

func (c *chaos) cancelAttached() func() {
	owner, args := c.endlessPSD()
	doomed := c.start(append(args, "-o", "doomed.npy")...)
	return func() {
		var id string
		c.until(func(context.Context) error {
			select {
			case <-doomed.ended:
				c.t.Fatalf("it ended before it was cancelled: %s", doomed)
			default:
			}
			listed, err := c.listBatches()
			id = listed[owner]
			if err == nil && id == "" {
				err = fmt.Errorf("%s is not among the batches %v", owner, listed)
			}
			return err
		})
		c.cancel(id)
		doomed.wait(1).says("cancelled")
	}
}

func (c *chaos) cancelDetached() func() {
	_, args := c.endlessPSD()
	return func() {
		id := strings.TrimSpace(c.untilDone(append(args, "--detach")...))
		c.cancel(id)
		c.run(1, "collect", id, "-o", "doomed.npy").says("cancelled")
	}
}

func (c *chaos) cancel(id string) { c.untilDone("cancel", id) }

// untilDone repeats a command until it succeeds, as a user would during an election. It returns what that printed.
func (c *chaos) untilDone(args ...string) (stdout string) {
	c.t.Helper()
	c.until(func(context.Context) (err error) {
		stdout, err = c.try(args...)
		return err
	})
	return stdout
}

// try runs a command that may fail.
func (c *chaos) try(args ...string) (stdout string, err error) {
	p := c.start(args...)
	select {
	case <-p.ended:
	case <-time.After(patience):
		<-p.signal(syscall.SIGQUIT).ended
		c.t.Fatalf("it hung: %s", p)
	}
	if !p.cmd.ProcessState.Success() {
		return "", fmt.Errorf("%v from %s", p.cmd.ProcessState, p)
	}
	return p.stdout.String(), nil
}

// listBatches returns the ids that `fftq batches` lists, by owner.
func (c *chaos) listBatches() (map[string]string, error) {
	printed, err := c.try("batches", "--json")
	ids := map[string]string{}
	for line := range strings.Lines(printed) {
		var batch struct{ ID, Owner string }
		must(c.t, json.Unmarshal([]byte(line), &batch))
		ids[batch.Owner] = batch.ID
	}
	return ids, err
}
