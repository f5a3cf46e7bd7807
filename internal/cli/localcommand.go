package cli

import (
	"encoding/json"
	"sync"
	"time"

	"github.com/fftq/fftq/internal/node/fleet"
	"github.com/fftq/fftq/internal/node/monitor"
)

// localCommand is what Python's fftq.local() runs. It has no flags for a server or its credentials,
// so the variables that are meant for a fleet do not reach it.
type localCommand struct {
	Engine   engineFlags   `embed:"" group:"Workers"`
	Queue    queueFlags    `embed:"" group:"Queue"`
	Shares   shareFlags    `embed:"" group:"Queue"`
	Lifeline lifelineFlags `embed:""`
}

// localGreeting is the one line that the command prints, once a worker takes jobs.
type localGreeting struct {
	URL    string `json:"url"`
	Token  string `json:"token"`
	Store  string `json:"store"`  // the folder to remove if the command is killed
	Device string `json:"device"` // the first that is ready
	GPUs   int    `json:"gpus"`   // how many were chosen
	Cause  string `json:"cause"`  // why no GPU is used, unless --engine asks for the CPU
}

func (c *localCommand) Run(p *program) error {
	defer c.Lifeline.watch(p)()
	private, err := startPrivateServer(p, &c.Queue)
	if err != nil {
		return err
	}
	defer private.stop()

	// When this command ends, nobody is waiting for the jobs that are left.
	c.Engine.DrainTimeout = span(time.Millisecond)
	workers := c.Engine.newFleet(p, private.address, &c.Queue, c.Shares.set())
	workers.Config.Alone = true

	var mu sync.Mutex
	greeting := localGreeting{URL: private.address.URL, Token: private.address.Token, Store: private.store}
	workers.OnChoice = func(gpus int, cause error) {
		mu.Lock()
		defer mu.Unlock()
		greeting.GPUs = gpus
		if cause != nil {
			greeting.Cause = cause.Error()
		}
	}
	workers.OnReady = func() {
		mu.Lock()
		defer mu.Unlock()
		greeting.Device = readyDevice(workers)
		_ = json.NewEncoder(p.stdout).Encode(greeting) // this fails only if the parent is gone, which ends the command
	}
	return monitor.RunFleet(p.ctx, workers, monitor.Options{HTTP: c.Engine.HTTP, Announce: true})
}

// readyDevice returns the name of a device that takes jobs.
func readyDevice(workers *fleet.Fleet) string {
	for _, status := range workers.Statuses() {
		if status.Ready {
			return status.Worker.Device
		}
	}
	return ""
}
