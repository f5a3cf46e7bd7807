package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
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

// Validate requires --all to purge the whole queue, since a missing id may be a script's empty variable.
func (c *purgeCommand) Validate() error {
	hasID := c.ID != ""
	if hasID == c.All || len(c.Queue.Queue) > 1 {
		return errors.New("give a batch's id, or --all, and one --queue")
	}
	return nil
}

var errNotConfirmed = errors.New("nothing was removed; answer y, or give --yes")

// Run does not use a producer, since an operator who may purge need not have permission to read results.
func (c *purgeCommand) Run(p *program) error {
	tag := "" // the whole queue
	if !c.All {
		batchTag, err := queue.DetachedTag(c.ID)
		if err != nil {
			return err
		}
		tag = batchTag
	}
	conn, err := c.Server.dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	q, err := queue.New(conn, queue.Config{Name: c.Queue.Queue[0]})
	if err != nil {
		return err
	}

	contents, err := c.describeContents(p, q, tag)
	if err != nil {
		return err
	}
	if !c.Yes && !p.confirm("Remove the "+contents+" for good?") {
		return errNotConfirmed
	}
	if c.All {
		err = q.Empty(p.ctx)
	} else {
		err = q.RemoveBatch(p.ctx, queue.BatchKey{Group: tag}, false)
	}
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(p.stdout, "Removed", contents+".")
	return err
}

// describeContents says what would be removed, as in "3 jobs and 5 results of queue default".
func (c *purgeCommand) describeContents(p *program, q *queue.Queue, tag string) (string, error) {
	survey, err := q.Survey(p.ctx)
	if err != nil {
		return "", err
	}
	resultStream := survey.Streams["results"]
	if resultStream == nil {
		return "", fmt.Errorf("%w %s; check --queue", queue.ErrNoQueue, q.Name)
	}
	if c.All {
		return fmt.Sprintf("%d jobs and %d results of queue %s", survey.Backlog, resultStream.Messages, q.Name), nil
	}
	batches, err := q.SurveyBatches(p.ctx, tag)
	if err != nil {
		return "", err
	}
	jobs, results := 0, 0
	if traces := batches.Batches[queue.BatchKey{Group: tag}]; traces != nil {
		jobs, results = traces.Jobs, traces.Results
	}
	if jobs+results == 0 {
		return "", fmt.Errorf("queue %s holds no batch %s; `fftq cancel` also finds one that is not detached, or is in another queue", q.Name, c.ID)
	}
	return fmt.Sprintf("%d jobs and %d results of batch %s", jobs, results, c.ID), nil
}

// confirm asks a question, and reports whether the user answers yes.
func (p *program) confirm(question string) bool {
	fmt.Fprintf(p.stderr, "%s [y/N] ", question)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // an empty line, as after an error, means no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case text := <-answer:
		return text == "y" || text == "yes"
	case <-p.ctx.Done():
		return false
	}
}
