package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/fftq/fftq/internal/transport/queue"
)

type purgeCommand struct {
	ID     string      `arg:"" optional:"" help:"What submit --detach printed."`
	All    bool        `help:"Remove everything in the queue."`
	Yes    bool        `short:"y" help:"Do not ask."`
	Server serverFlags `embed:"" group:"Queue"`
	Queue  queueFlags  `embed:"" group:"Queue"`
}

// Validate does not take a missing id for the whole queue: it may be a script's empty variable.
func (c *purgeCommand) Validate() error {
	if c.All == (c.ID != "") || len(c.Queue.Queue) > 1 {
		return errors.New("give a batch's id, or --all, and one --queue")
	}
	return nil
}

var errNotConfirmed = errors.New("nothing was removed; answer y, or give --yes")

// Run opens no producer: an operator who may purge need not be allowed to read.
func (c *purgeCommand) Run(p *program) error {
	tag, err := queue.DetachedTag(c.ID)
	if err != nil && !c.All {
		return err
	}
	conn, q, err := look(&c.Server, c.Queue.Queue[0])
	if err != nil {
		return err
	}
	defer conn.Close()
	s, err := q.Survey(p.ctx)
	if err != nil {
		return err
	} else if s.Streams["results"] == nil {
		return fmt.Errorf("the server has no queue %s", q.Name)
	}
	of, jobs, results := "queue "+q.Name, s.Backlog, s.Streams["results"].Messages
	if !c.All {
		if jobs, results, err = q.Stored(p.ctx, tag); err != nil {
			return err
		}
		if of = "batch " + c.ID; jobs+results == 0 {
			return fmt.Errorf("queue %s holds no batch %s", q.Name, c.ID)
		}
	}
	what := fmt.Sprintf("%d jobs and %d results of %s", jobs, results, of)
	if !c.Yes && !p.confirm("Remove the "+what+" for good?") {
		return errNotConfirmed
	}
	if err := q.Empty(p.ctx, tag); err != nil {
		return err
	}
	_, err = fmt.Fprintln(p.stdout, "Removed", what+".")
	return err
}

func (p *program) confirm(question string) bool {
	fmt.Fprintf(p.stderr, "%s [y/N] ", question)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case text := <-answer:
		return slices.Contains([]string{"y", "yes"}, text)
	case <-p.ctx.Done():
		return false
	}
}
