// Package device is the interface between the engine and the devices that compute.
//
// An operation is written as a Program: a list of steps, each of which works on
// every row by itself. A row is one array, or one frame of an array. A device
// runs a program over some rows, which is one Launch, and returns the outputs
// and some measurements of each row. Only the engine judges those.
package device

import (
	"errors"
	"time"
)

// Device runs launches. Up to Info().Lanes calls of Run may overlap.
type Device interface {
	Info() Info
	// Run fills the launch's Outputs and Measurements. It returns how long the
	// device computed, by its own clock and without planning or copying.
	Run(l *Launch) (time.Duration, error)
	Close() error
}

// PinnedPool is a device that has pinned host memory, which it copies faster than any other.
type PinnedPool interface {
	// PinnedBuffer returns a buffer for launches' inputs or outputs, or nil if
	// there is none of that size. It is the caller's until release is called.
	PinnedBuffer(bytes int) (buffer []byte, release func())
}

// Limited is a device that has memory of its own. Its methods are called before its first launch.
type Limited interface {
	// LimitMemory caps what the device allocates of its own memory.
	LimitMemory(bytes int)
	// ShareHostMemory fits the device into a limit on its process's host memory. It returns the most that it will take of that.
	ShareHostMemory(limit int) int
}

// HostBytes returns the most that any device will take of a limit on host memory, beside its jobs.
func HostBytes(d Device, limit int) int {
	if limited, ok := d.(Limited); ok {
		return limited.ShareHostMemory(limit)
	}
	return 0
}

// Info describes a device.
type Info struct {
	Engine      string // "cuda" or "cpu"
	Name        string
	Lanes       int  // how many launches are worth overlapping
	LaunchBytes int  // the most input and output that a launch of several rows should have
	Watchdog    bool // whether a long launch resets the device
}

// Errors of Run that the engine acts on.
var (
	// ErrOutOfMemory means that the device has freed what it could, and that a smaller launch may fit.
	ErrOutOfMemory = errors.New("out of device memory")
	// ErrFault means that the device is lost to this process.
	ErrFault = errors.New("device fault")
	// ErrWatchdog comes with ErrFault when the cause was a launch that ran too long.
	ErrWatchdog = errors.New("reset by the watchdog")
)
