// Package place hides where the samples of an array are: in the message of their job or result,
// in a blob on the server, in a file, or on a direct connection. The producer and the worker each choose a Place for an
// array, and from then on treat all arrays alike. A new way for samples to travel is a new Place.
package place

import (
	"context"
	"time"

	"github.com/fftq/fftq/schema"
)

// Place is one way to get an array's samples from a producer to a worker, or back.
// The sender calls Store, and encodes the array. The receiver decodes it, and calls Load.
type Place interface {
	// Traits returns what callers must know about this kind of place.
	Traits() Traits
	// Footprint returns what so many bytes of samples would take on the server.
	Footprint(bytes int) Footprint

	// Store moves the samples in a.Data here, for at least as long as keep, and makes the array name them.
	Store(ctx context.Context, a *schema.Array, keep time.Duration) error
	// Size returns the bytes of memory that Load needs for the array.
	Size(a *schema.Array) int
	// Load replaces the array's name for its samples with the samples, in a.Data.
	// It returns a *LostError if they are gone, and their sender can store them again.
	Load(ctx context.Context, a *schema.Array) error
	// IsLost reports whether Load is known to give a *LostError. It moves no samples.
	IsLost(ctx context.Context, a *schema.Array) bool
	// Remove frees what Store took, also after ctx has ended. What it cannot remove expires.
	Remove(ctx context.Context, a *schema.Array)
}

// Traits are the ways in which places differ for their callers.
type Traits struct {
	// Temporary means that the samples outlast their message, and take space until Remove is called.
	Temporary bool
	// ByReference means that the producer only names the samples, and never has them in memory.
	ByReference bool
	// BypassesServer means that the samples do not pass through NATS.
	// They then move fast enough that one more copy in a worker would show.
	BypassesServer bool
}

// Footprint is the bytes that samples take on the server.
type Footprint struct {
	InMessage    int // in the message of their job or result
	InBlobStream int
}

// LostError means that samples have expired or were removed. Sending their job again can help.
type LostError struct{ Cause error }

func (e *LostError) Error() string { return e.Cause.Error() }
func (e *LostError) Unwrap() error { return e.Cause }

// Set holds the places that one side uses for the arrays that are not in their message.
type Set struct{ Blob, File, Direct Place }

// Of returns the place that the array names.
func (s Set) Of(a *schema.Array) Place {
	switch {
	case a.Blob != nil:
		return s.Blob
	case a.File != nil:
		return s.File
	case a.Direct:
		return s.Direct
	default:
		return Message{}
	}
}
