package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/node/monitor"
	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/internal/transport/server"
)

// localFlags are for the commands that start their own workers.
type localFlags struct {
	Engine engineFlags `embed:"" group:"Workers"`
	// Server has a variable of its own, so that a NATS_URL meant for other commands does not send data off this machine.
	Server string      `env:"FFTQ_RUN_SERVER" group:"Queue" placeholder:"URL" help:"Use this NATS server and not an embedded one."`
	Queue  queueFlags  `embed:"" group:"Queue"`
	Shares shareFlags  `embed:"" group:"Queue"`
	Access accessFlags `embed:"" group:"Access"`
}

// run starts this machine's workers, and a server unless one is named. It calls work
// when a worker is ready, and then stops them all.
func (f *localFlags) run(p *program, work producerFunc) error {
	address := f.Access.server(f.Server)
	embedded := f.Server == ""
	if embedded {
		private, err := startPrivateServer(p, &f.Queue)
		if err != nil {
			return err
		}
		defer private.stop()
		address = private.address
		// When this command ends, nobody is waiting for the jobs that are left.
		f.Engine.DrainTimeout = span(time.Millisecond)
	}

	ready := make(chan struct{})
	workers := f.Engine.newFleet(p, address, &f.Queue, f.Shares.set())
	workers.Config.Alone = embedded
	workers.OnReady = func() { close(ready) }
	workers.OnFallback = p.noteCPU

	ctx, cancel := context.WithCancelCause(p.ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel(nil)
	running.Go(func() {
		err := monitor.RunFleet(ctx, workers, monitor.Options{HTTP: f.Engine.HTTP, Announce: !embedded})
		cancel(err) // with no workers left, the work would wait for ever
	})
	select {
	case <-ready:
		return withProducer(ctx, p, address, &f.Queue, f.Shares.set(), work)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// noteCPU says why the command's workers use no GPU. That is normal on a laptop, so it is a note and not a warning.
func (p *program) noteCPU(cause error) {
	if p.log.Level() <= zap.WarnLevel {
		fmt.Fprintf(p.stderr, "fftq: note: using the CPU (--engine cpu hides this): %s\n", report.Printable(cause.Error()))
	}
}

// privateServer is a server on loopback that only those who are told its token can use.
type privateServer struct {
	server  *server.Server
	address queue.Server
	store   string
}

// startPrivateServer starts a private server, and creates its queues.
func startPrivateServer(p *program, queues *queueFlags) (*privateServer, error) {
	store, err := os.MkdirTemp("", "fftq-")
	if err != nil {
		return nil, err
	}
	token := rand.Text()
	s, err := server.Start(server.Options{Listen: "127.0.0.1:0", Store: store, Token: token, Log: p.log})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(store))
	}
	private := &privateServer{server: s, address: queue.Server{URL: s.ClientURL(), Token: token}, store: store}
	if err := createMemoryStreams(p, private.address, queues); err != nil {
		private.stop()
		return nil, err
	}
	return private, nil
}

func (s *privateServer) stop() {
	// With JetStream still on, the server would wait 50 ms to tell workers that it stops. They have gone already.
	_ = s.server.DisableJetStream()
	s.server.Stop()
	_ = os.RemoveAll(s.store) // it is in the folder for temporary files, so a failure does no harm
}

// createMemoryStreams creates the queues in memory, since they end with the command anyway.
func createMemoryStreams(p *program, address queue.Server, queues *queueFlags) error {
	conn, err := queue.Connect(p.ctx, address, p.log)
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, name := range queues.Queue {
		config := queues.config(p, name)
		config.InMemory = true
		if _, err := queue.Open(p.ctx, conn, config); err != nil {
			return err
		}
	}
	return nil
}
