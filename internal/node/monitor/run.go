package monitor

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
	"github.com/fftq/fftq/internal/transport/queue"
)

// Options say how operators can see a running fleet.
type Options struct {
	HTTP     string // the host:port for /healthz, /readyz and /metrics; "" serves none
	Announce bool   // answer `fftq status` through the fleet's NATS server
}

// RunFleet runs a fleet until ctx ends. It reports on the fleet until that has drained.
func RunFleet(ctx context.Context, f *fleet.Fleet, options Options) error {
	var conn atomic.Pointer[nats.Conn]
	var farewell farewell
	if options.HTTP != "" {
		listener, err := net.Listen("tcp", options.HTTP)
		if err != nil {
			return fmt.Errorf("--http: %w", err)
		}
		f.Log.Info("serving HTTP", zap.Stringer("address", listener.Addr()))
		server := &http.Server{Handler: newHandler(ctx, f, conn.Load), ReadHeaderTimeout: 10 * time.Second}
		var serving sync.WaitGroup
		serving.Go(func() { _ = server.Serve(listener) }) // it returns when the server is closed
		defer serving.Wait()
		defer server.Close()
	}
	if options.Announce {
		untilDrained, stop := context.WithCancel(context.WithoutCancel(ctx))
		defer stop()
		// Nothing waits for this goroutine, since a silent server must not hold up the exit.
		go connectAndAnnounce(untilDrained, f, &conn, &farewell)
	}
	err := f.Run(ctx)
	farewell.say(err)
	return err
}

// connectAndAnnounce opens a connection that lasts until ctx ends, and stores it in current.
func connectAndAnnounce(ctx context.Context, f *fleet.Fleet, current *atomic.Pointer[nats.Conn], farewell *farewell) {
	conn, err := queue.Connect(ctx, f.Config.Server, zap.NewNop())
	if err != nil {
		return // the workers connect with the same settings, and report the error
	}
	current.Store(conn)
	if err := announce(conn, f, farewell); err != nil {
		f.Log.Warn("`fftq status` will not see this worker", zap.Error(err))
	}
	context.AfterFunc(ctx, conn.Close)
}
