package cli

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/node/fleet"
	"github.com/fftq/fftq/internal/node/monitor"
	"github.com/fftq/fftq/internal/transport/queue"
)

type workerCommand struct {
	Engine engineFlags `embed:"" group:"Workers"`
	Server serverFlags `embed:"" group:"Queue"`
	Queue  queueFlags  `embed:"" group:"Queue"`
	Shares shareFlags  `embed:"" group:"Queue"`
}

func (c *workerCommand) Run(p *program) error {
	return runFleet(p.ctx, c.Engine.fleet(p, c.Server.server(), &c.Queue, c.Shares.set()), c.Engine.HTTP, true)
}

// runFleet runs the workers until ctx ends, and serves HTTP if there is an address for it.
func runFleet(ctx context.Context, workers *fleet.Fleet, address string, announce bool) error {
	var conn atomic.Pointer[nats.Conn]
	if address != "" {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return fmt.Errorf("--http: %w", err)
		}
		workers.Log.Info("serving HTTP", zap.Stringer("address", listener.Addr()))
		server := &http.Server{Handler: monitor.Handler(ctx, workers, conn.Load), ReadHeaderTimeout: 10 * time.Second}
		var serving sync.WaitGroup
		serving.Go(func() { _ = server.Serve(listener) }) // it returns when closed
		defer serving.Wait()
		defer server.Close()
	}
	if announce {
		running, stop := context.WithCancel(context.WithoutCancel(ctx))
		defer stop()
		go func() { // a silent server must not hold up the exit, so nothing waits for this
			// The workers make the same connection, and say what is wrong with it.
			c, err := queue.Connect(running, workers.Config.Server, zap.NewNop())
			if err != nil {
				return
			}
			conn.Store(c)
			if err := monitor.Announce(c, workers); err != nil {
				workers.Log.Warn("`fftq status` will not see this worker", zap.Error(err))
			}
			context.AfterFunc(running, c.Close)
		}()
	}
	return workers.Run(ctx)
}
