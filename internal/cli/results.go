package cli

import (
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

const (
	// keysRemembered is how many recent results are remembered, to recognise a repeat.
	keysRemembered = 1 << 16
	// resultsAhead is how many results --take fetches before it has printed them.
	resultsAhead = 8
)

func (c *resultsCommand) Run(p *program) error {
	err := c.connectAndPrint(p)
	if p.ctx.Err() != nil {
		return nil // a signal is the normal way to end this command
	}
	return err
}

func (c *resultsCommand) connectAndPrint(p *program) error {
	seen, err := lru.New[string, struct{}](keysRemembered)
	if err != nil {
		return err
	}
	printer := &resultPrinter{program: p, withSamples: c.Data, maxBytes: int(c.Queue.MaxJobBytes), seen: seen}
	conn, err := queue.Connect(p.ctx, c.Server.server(), p.log)
	if err != nil {
		return err
	}
	defer conn.Close()
	if c.Take == "" {
		return c.watch(p, conn, printer)
	}
	return c.take(p, conn, printer)
}

// watch prints results as they are published, and leaves them on the server.
func (c *resultsCommand) watch(p *program, conn *nats.Conn, printer *resultPrinter) error {
	ctx, fail := context.WithCancelCause(p.ctx)
	defer fail(nil)
	conn.SetClosedHandler(func(*nats.Conn) { fail(nats.ErrConnectionClosed) })
	_, err := queue.Watch(conn, c.Queue.Queue[0], func(tag string, message []byte) {
		if err := printer.printWatched(tag, message); err != nil {
			fail(err)
		}
	})
	if err != nil {
		return err
	}
	if err := conn.Flush(); err != nil {
		return err
	}
	if err := queue.DenialSince(conn, nil); err != nil {
		return err
	}
	p.log.Info("watching")
	<-ctx.Done()
	return context.Cause(ctx)
}

// take prints the results that have the tag. It removes each from the server only after its line is written.
func (c *resultsCommand) take(p *program, conn *nats.Conn, printer *resultPrinter) error {
	if err := checkQueueExists(p.ctx, conn, c.Queue.Queue[0], p); err != nil {
		return err
	}
	q, err := queue.Open(p.ctx, conn, c.Queue.config(p, c.Queue.Queue[0]))
	if err != nil {
		return err
	}
	results, err := q.Results(p.ctx, c.Take)
	if err != nil {
		return err
	}
	defer results.Release()
	for {
		message, err := results.Next(p.ctx, resultsAhead, nil)
		if err != nil {
			return err
		}
		if message == nil {
			continue
		}
		if err := printer.printTaken(q, message.Tag, message.Data); err != nil {
			return err
		}
		message.Ack(p.ctx)
	}
}

// resultPrinter prints each result once, as a line of JSON.
type resultPrinter struct {
	program     *program
	withSamples bool
	maxBytes    int                          // of a blob that it will read
	seen        *lru.Cache[string, struct{}] // the keys of recent results
}

// printWatched prints a result that belongs to another client, so it leaves the result's blob alone.
func (r *resultPrinter) printWatched(tag string, message []byte) error {
	result := r.decodeIfNew(tag, message)
	if result == nil {
		return nil
	}
	return r.print(tag, result)
}

// printTaken prints a result, and then removes its blob if it has one.
func (r *resultPrinter) printTaken(q *queue.Queue, tag string, message []byte) error {
	result := r.decodeIfNew(tag, message)
	if result == nil {
		return nil
	}
	printed := *result // the original keeps its blob, for RemoveOutput
	if r.withSamples && result.Output.Blob != nil {
		if err := r.loadBlob(q, tag, &printed.Output); err != nil {
			return err
		}
	}
	if err := r.print(tag, &printed); err != nil {
		return err
	}
	q.RemoveOutput(r.program.ctx, tag, result)
	return nil
}

// decodeIfNew returns nil for a repeated result, and for a message that is not a result.
func (r *resultPrinter) decodeIfNew(tag string, message []byte) *schema.Result {
	result, err := schema.DecodeResult(message)
	if err != nil {
		r.program.log.Warn("a message is not a result", zap.String("tag", tag), zap.Error(err))
		return nil
	}
	repeated, _ := r.seen.ContainsOrAdd(result.Key, struct{}{})
	if repeated && result.Key != "" {
		return nil
	}
	return result
}

// loadBlob replaces an output's blob by its bytes. If the blob is gone, it warns and leaves the output as it is.
func (r *resultPrinter) loadBlob(q *queue.Queue, tag string, output *schema.Array) error {
	if output.Blob.Bytes > r.maxBytes {
		return fmt.Errorf("a result has %d bytes, over --max-job-bytes of %d", output.Blob.Bytes, r.maxBytes)
	}
	data, err := q.Outputs.Read(r.program.ctx, tag, output.Blob)
	if errors.As(err, new(*schema.Error)) {
		r.program.log.Warn("a result's samples cannot be read", zap.String("tag", tag), zap.Error(err))
		return nil
	}
	if err != nil {
		return err
	}
	output.Data = data
	output.Blob = nil
	return nil
}

func (r *resultPrinter) print(tag string, result *schema.Result) error {
	return json.NewEncoder(r.program.stdout).Encode(report.ResultJSON(tag, result, r.withSamples))
}
