package cli

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/fftq/fftq/internal/transport/share"
)

type runCommand struct {
	Work  workFlags  `embed:""`
	Local localFlags `embed:""`
	Wait  waitFlags  `embed:"" group:"Queue"`
}

func (c *runCommand) Run(p *program) error {
	cancel := c.Wait.applyTimeout(p)
	defer cancel()
	p.label = c.Work.label()
	// A server that the user names may have workers on other machines, which cannot read this one's files.
	p.autoShares = c.Local.Server == ""
	return c.Work.run(p, &c.Local.Queue, 0, func(work producerFunc) error {
		if p.autoShares {
			c.shareFolders()
		}
		return c.Local.run(p, work)
	})
}

// shareFolders lets the command's own workers read its inputs and write its outputs.
func (c *runCommand) shareFolders() {
	shares := &c.Local.Shares
	for _, name := range c.Work.Files {
		shares.Share = addShare(shares.Share, "run-input-", name)
	}
	if _, name := c.Work.Job.params.reference(); name != "" {
		shares.Share = addShare(shares.Share, "run-input-", name)
	}
	if output := cmp.Or(c.Work.Output.Output, c.Work.Output.Plot); output != "" {
		shares.ShareWritable = addShare(shares.ShareWritable, "run-output-", output)
	}
}

// addShare returns shares with one more, for the folder that is or holds path. It
// adds none if that folder is shared already, or cannot be a share.
func addShare(shares map[string]string, namePrefix, path string) map[string]string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	folder := path
	if !isFolder(path) {
		folder = filepath.Dir(path)
	}
	if slices.Contains(slices.Collect(maps.Values(shares)), folder) {
		return shares
	}
	name := fmt.Sprint(namePrefix, len(shares))
	added := share.Set{Readable: map[string]string{name: folder}}
	if added.Check() != nil {
		return shares
	}
	maps.Copy(added.Readable, shares) // if the user has a share of that name, it wins
	return added.Readable
}
