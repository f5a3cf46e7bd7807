package schedule

import (
	"sync"
	"time"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/schema"
)

// Counters count one job's launches, and remember the device that had them.
type Counters struct {
	mu  sync.Mutex
	run schema.Run
}

// NewCounters returns the counters of a job that begins on this device.
func NewCounters(info device.Info) *Counters {
	c := new(Counters)
	c.setDevice(info)
	return c
}

// Run returns the counts.
func (c *Counters) Run() schema.Run {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.run
}

func (c *Counters) addLaunch(took time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ms := float64(took) / float64(time.Millisecond)
	c.run.Launches++
	c.run.MaxLaunchMS = max(c.run.MaxLaunchMS, ms)
	c.run.ComputeMS += ms
}

func (c *Counters) setDevice(info device.Info) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.run.Engine = info.Engine
	c.run.Device = info.Name
}
