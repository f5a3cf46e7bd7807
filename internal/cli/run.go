package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/internal/transport/server"
	"github.com/fftq/fftq/internal/transport/share"
)

type runCommand struct {
	Work  workFlags  `embed:""`
	Local localFlags `embed:""`
	Wait  waitFlags  `embed:"" group:"Queue"`
}

func (c *runCommand) Run(p *program) error {
	defer c.Wait.limit(p)()
	p.sharesItself = c.Local.Server == "" // another server may have other machines' workers
	return c.Work.do(p, &c.Local.Queue, 0, func(work producing) error {
		if p.sharesItself {
			c.shareFolders()
		}
		return c.Local.run(p, work)
	})
}

// shareFolders lets the command's own workers read its inputs and write its outputs.
func (c *runCommand) shareFolders() {
	add := func(shares *map[string]string, prefix, path string) {
		if real, err := filepath.EvalSymlinks(path); err == nil {
			path = real
		}
		if !isFolder(path) {
			path = filepath.Dir(path)
		}
		one := map[string]string{fmt.Sprint(prefix, len(*shares)): path}
		if !slices.Contains(slices.Collect(maps.Values(*shares)), path) && (share.Set{Readable: one}).Check() == nil {
			maps.Copy(one, *shares)
			*shares = one
		}
	}
	for _, name := range c.Work.Files {
		add(&c.Local.Shares.Share, "run-input-", name)
	}
	if output := cmp.Or(c.Work.Output.Output, c.Work.Output.Plot); output != "" {
		add(&c.Local.Shares.ShareWritable, "run-output-", output)
	}
}

// localFlags are for commands that bring their own workers.
type localFlags struct {
	Engine engineFlags `embed:"" group:"Workers"`
	// Its variable is its own, so that a NATS_URL set for other commands does not send data away.
	Server string      `env:"FFTQ_RUN_SERVER" group:"Queue" placeholder:"URL" help:"Use this NATS server and not an embedded one."`
	Queue  queueFlags  `embed:"" group:"Queue"`
	Shares shareFlags  `embed:"" group:"Queue"`
	Access accessFlags `embed:"" group:"Access"`
}

// run does the work once a server and this machine's workers are up.
func (f *localFlags) run(p *program, work producing) error {
	address := f.Access.server(f.Server)
	if f.Server == "" {
		stop, err := f.embedServer(p, &address)
		if err != nil {
			return err
		}
		defer stop()
		// Nobody else wants these workers' jobs finished.
		f.Engine.DrainTimeout = span(time.Millisecond)
	}

	ctx, cancel := context.WithCancelCause(p.ctx)
	ready := make(chan struct{})
	workers := f.Engine.fleet(p, address, &f.Queue, f.Shares.set())
	workers.OnReady = func() { close(ready) }
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel(nil)
	running.Go(func() { cancel(runFleet(ctx, workers, f.Engine.HTTP, f.Server != "")) })
	select {
	case <-ready:
		return withProducer(ctx, p, address, &f.Queue, f.Shares.set(), work)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// embedServer starts a server that only this process and its children can use.
// Its streams are in memory, since they could not outlive the command anyway.
func (f *localFlags) embedServer(p *program, address *queue.Server) (stop func(), err error) {
	store, err := os.MkdirTemp("", "fftq-")
	if err != nil {
		return nil, err
	}
	token := rand.Text()
	s, err := server.Start(server.Options{Listen: "127.0.0.1:0", Store: store, Token: token, Log: p.log})
	stop = func() {
		if s != nil {
			s.Stop()
		}
		_ = os.RemoveAll(store) // it holds no data
	}
	if err == nil {
		*address = queue.Server{URL: s.ClientURL(), Token: token}
		err = f.createStreams(p, *address)
	}
	if err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

func (f *localFlags) createStreams(p *program, address queue.Server) error {
	conn, err := queue.Connect(p.ctx, address, p.log)
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, name := range f.Queue.Queue {
		config := f.Queue.config(p, name)
		config.InMemory = true
		if _, err := queue.Open(p.ctx, conn, config); err != nil {
			return err
		}
	}
	return nil
}
