package cli

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/transport/server"
)

type serverCommand struct {
	Listen   string `placeholder:"ADDR" help:"The host:port to listen on (default: 127.0.0.1:4222)."`
	Store    string `placeholder:"DIR" help:"Where jobs and results are kept (default: .fftq/store in your home folder)."`
	Config   string `placeholder:"FILE" help:"A NATS configuration, for users, TLS or a cluster. --listen and --store override it."`
	User     string `placeholder:"NAME" help:"The user that clients must give, if there is no --config."`
	Password string `placeholder:"SECRET" help:"That user's password."`
	Token    string `placeholder:"SECRET" help:"The token that clients must give, if there is no --config."`
	Insecure bool   `help:"Allow listening beyond loopback with no authentication."`
}

func (c *serverCommand) Validate() error {
	if c.Config != "" {
		// Credentials from variables are allowed, since those may be meant for this machine's clients.
		givenAsFlags := c.User != os.Getenv("FFTQ_USER") || c.Password != os.Getenv("FFTQ_PASSWORD") || c.Token != os.Getenv("FFTQ_TOKEN")
		if givenAsFlags {
			return errors.New("--user, --password and --token do not go with --config; put them in its `authorization`")
		}
		return nil
	}
	hasUser := c.User != ""
	hasPassword := c.Password != ""
	hasToken := c.Token != ""
	if hasUser != hasPassword || (hasUser && hasToken) {
		return errors.New("give --user with --password, or else --token")
	}
	return nil
}

func (c *serverCommand) Run(p *program) error {
	options := server.Options{Config: c.Config, Listen: c.Listen, Store: c.Store, Insecure: c.Insecure, Log: p.log}
	if c.Config == "" {
		options.User = c.User
		options.Password = c.Password
		options.Token = c.Token
	} else if c.User != "" || c.Password != "" || c.Token != "" {
		p.log.Warn("FFTQ_TOKEN, FFTQ_USER and FFTQ_PASSWORD do not guard this server; --config alone says who may connect")
	}
	s, err := server.Start(options)
	if err != nil {
		return err
	}
	p.log.Info("listening", zap.String("url", s.ClientURL()), zap.String("store", s.Store()))
	err = s.KeepStoring(p.ctx, options)
	if errors.Is(err, server.ErrStuck) {
		p.log.Warn("the restart is stuck; starting the program again")
		execErr := startAgain()
		return fmt.Errorf("%w, and the program could not start itself again: %w", err, execErr)
	}
	s.Stop()
	return err
}

// startAgain replaces this process with a new run of the same command. It returns only if it fails, as it does on Windows.
func startAgain() error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	return syscall.Exec(program, os.Args, os.Environ())
}
