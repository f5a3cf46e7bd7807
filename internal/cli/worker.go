package cli

import "github.com/fftq/fftq/internal/node/monitor"

type workerCommand struct {
	Engine engineFlags `embed:"" group:"Workers"`
	Server serverFlags `embed:"" group:"Queue"`
	Queue  queueFlags  `embed:"" group:"Queue"`
	Shares shareFlags  `embed:"" group:"Queue"`
}

func (c *workerCommand) Run(p *program) error {
	workers := c.Engine.newFleet(p, c.Server.server(), &c.Queue, c.Shares.set())
	return monitor.RunFleet(p.ctx, workers, monitor.Options{HTTP: c.Engine.HTTP, Announce: true})
}
