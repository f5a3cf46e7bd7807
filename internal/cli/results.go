package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

type resultsCommand struct {
	Take   string      `placeholder:"TAG" help:"Print the results with this tag, also those stored earlier, and remove them. Without --data their samples are lost."`
	Data   bool        `help:"Include the output's samples."`
	Server serverFlags `embed:"" group:"Queue"`
	Queue  queueFlags  `embed:"" group:"Queue"`
}

func (c *resultsCommand) Validate() error {
	if len(c.Queue.Queue) > 1 {
		return errors.New("results watches one --queue")
	}
	if c.Take == "" {
		return nil
	}
	return queue.CheckTag(c.Take)
}

// keysRemembered is how far back a repeat is recognised.
const keysRemembered = 1 << 16

// printResult is given a queue if it is to take the result's blob too.
type printResult func(q *queue.Queue, tag string, message []byte) error

func (c *resultsCommand) Run(p *program) error {
	seen, err := lru.New[string, struct{}](keysRemembered)
	if err != nil {
		return err
	}
	lines := json.NewEncoder(p.stdout)
	show := func(q *queue.Queue, tag string, message []byte) error {
		result, err := schema.DecodeResult(message)
		if err != nil {
			p.log.Warn("a message is not a result", zap.String("tag", tag), zap.Error(err))
			return nil
		}
		if repeat, _ := seen.ContainsOrAdd(result.Key, struct{}{}); repeat && result.Key != "" {
			return nil
		}
		shown := *result
		if result.Output.Blob != nil && q != nil && c.Data {
			if err := c.fetch(p, q, tag, &shown.Output); err != nil {
				return err
			}
		}
		if err = lines.Encode(report.ResultJSON(tag, &shown, c.Data)); err == nil && q != nil {
			q.RemoveOutput(p.ctx, tag, result)
		}
		return err
	}

	conn, err := queue.Connect(p.ctx, c.Server.server(), p.log)
	if err == nil {
		defer conn.Close()
		if c.Take == "" {
			err = c.watch(p, conn, show)
		} else {
			err = c.take(p, conn, show)
		}
	}
	if p.ctx.Err() != nil {
		return nil // a signal is how this command ends
	}
	return err
}

// fetch replaces an output's blob by its bytes, unless they are gone.
func (c *resultsCommand) fetch(p *program, q *queue.Queue, tag string, output *schema.Array) error {
	if output.Blob.Bytes > int(c.Queue.MaxJobBytes) {
		return fmt.Errorf("a result has %d bytes, over --max-job-bytes of %d", output.Blob.Bytes, c.Queue.MaxJobBytes)
	}
	data, err := q.Outputs.Read(p.ctx, tag, output.Blob)
	if err == nil {
		output.Data, output.Blob = data, nil
	} else if errors.As(err, new(*schema.Error)) {
		p.log.Warn("a result's samples cannot be read", zap.String("tag", tag), zap.Error(err))
		return nil
	}
	return err
}

func (c *resultsCommand) watch(p *program, conn *nats.Conn, show printResult) error {
	ctx, fail := context.WithCancelCause(p.ctx)
	defer fail(nil)
	conn.SetClosedHandler(func(*nats.Conn) { fail(nats.ErrConnectionClosed) })
	if _, err := queue.Watch(conn, c.Queue.Queue[0], func(tag string, message []byte) {
		if err := show(nil, tag, message); err != nil {
			fail(err)
		}
	}); err != nil {
		return err
	}
	if err := cmp.Or(conn.Flush(), queue.DenialSince(conn, nil)); err != nil {
		return err
	}
	p.log.Info("watching")
	<-ctx.Done()
	return context.Cause(ctx)
}

// take removes a result only once its line is written.
func (c *resultsCommand) take(p *program, conn *nats.Conn, show printResult) error {
	q, err := queue.Open(p.ctx, conn, c.Queue.config(p, c.Queue.Queue[0]))
	if err != nil {
		return err
	}
	results, err := q.Results(p.ctx, c.Take)
	if err != nil {
		return err
	}
	defer results.Release()
	const ahead = 8
	for {
		m, err := results.Next(p.ctx, ahead, nil)
		if m != nil {
			if err = show(q, m.Tag, m.Data); err == nil {
				m.Ack()
			}
		}
		if err != nil {
			return err
		}
	}
}
