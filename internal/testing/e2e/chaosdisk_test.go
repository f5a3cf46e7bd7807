package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/fftq/fftq/internal/testing/smalldisk"
)

// moveToSmallDisk has the first node, before it starts, keep its store on a disk that can be filled.
func (c *chaos) moveToSmallDisk() {
	if out, err := exec.Command("unshare", "--user", "--map-root-user", "--mount", "true").CombinedOutput(); err != nil {
		c.t.Logf("NO DISK IS FILLED in this run, since that needs a user namespace: %v %s", err, out)
		return
	}
	c.disk = smalldisk.New(c.t, 512<<20)
	n := c.nodes[0]
	config, err := os.ReadFile(n.config)
	must(c.t, err)
	moved := strings.Replace(string(config), n.store, filepath.Join(c.disk.Dir, "store"), 1)
	must(c.t, os.WriteFile(n.config, []byte(moved), 0o600))
	n.isEmbedded = true
}

// fillDisk leaves the first node no space, and mends that once it has failed to write. The node must then recover by itself.
func (c *chaos) fillDisk() func() {
	awaitLine := c.watchLog(c.nodes[0].running)
	c.disk.Fill(0)
	return func() {
		awaitLine("cannot write to the store")
		c.disk.Free()
		awaitLine("recovered|listening") // the latter if the restart was stuck
	}
}

// watchLog returns a function that waits until the process has logged a match of a pattern, counting from now.
func (c *chaos) watchLog(p *process) (awaitLine func(pattern string)) {
	logged := len(p.stderr.String())
	return func(pattern string) {
		c.t.Helper()
		c.until(func(context.Context) error {
			if !regexp.MustCompile(pattern).MatchString(p.stderr.String()[logged:]) {
				return fmt.Errorf("%q has not said %q", p.cmd.Args, pattern)
			}
			return nil
		})
	}
}
