package cli

import (
	"errors"
	"fmt"

	"github.com/fftq/fftq/internal/node/dashboard"
	"github.com/fftq/fftq/internal/transport/queue"
)

type dashboardCommand struct {
	HTTP         string   `name:"http" default:"127.0.0.1:8787" placeholder:"ADDR" help:"The host:port to listen on; port 0 takes a free one (default: ${default})."`
	HTTPPassword string   `name:"http-password" placeholder:"SECRET" help:"The password that viewers must give, with any user name."`
	AllowHost    []string `placeholder:"NAME" help:"Other names by which viewers reach the page, such as a proxy's."`
	Insecure     bool     `help:"Allow listening beyond loopback with no password."`
	SecretPath   bool     `hidden:"" env:"-" help:"Serve the page only under a random path, as the Python client asks."`

	Queue    []string      `group:"Queue" placeholder:"NAME" help:"The queues to show (default: all, or for a user who may not list them, the one of its name)."`
	Server   serverFlags   `embed:"" group:"Queue"`
	Lifeline lifelineFlags `embed:""`
}

func (c *dashboardCommand) Validate() error {
	for _, name := range c.Queue {
		if err := queue.CheckName(name); err != nil {
			return err
		}
	}
	server := c.Server.server()
	if c.HTTPPassword != "" && (c.HTTPPassword == server.Password || c.HTTPPassword == server.Token) {
		return errors.New("--http-password is the NATS server's secret, with which viewers could do more than look; choose another")
	}
	return nil
}

func (c *dashboardCommand) Run(p *program) error {
	defer c.Lifeline.watch(p)()
	options := dashboard.Options{
		HTTP:       c.HTTP,
		Password:   c.HTTPPassword,
		Hosts:      c.AllowHost,
		Insecure:   c.Insecure,
		SecretPath: c.SecretPath,
		Server:     c.Server.server(),
		Queues:     c.Queue,
	}
	return dashboard.Run(p.ctx, options, func(url string) { fmt.Fprintln(p.stdout, url) })
}
