package place

import (
	"context"
	"time"

	"github.com/fftq/fftq/schema"
)

// Message is the place of samples that travel inside their job or result.
// Encoding and decoding move them, so there is nothing else to do. See Buffer for how to avoid a copy.
type Message struct{}

// Traits implements Place.
func (Message) Traits() Traits { return Traits{} }

// Footprint implements Place.
func (Message) Footprint(bytes int) Footprint { return Footprint{InMessage: bytes} }

// Store leaves the samples in the array, to be encoded with it.
func (Message) Store(context.Context, *schema.Array, time.Duration) error { return nil }

// Size is 0, because a decoded array's samples are a slice of its message.
func (Message) Size(*schema.Array) int { return 0 }

// Load leaves the array as it was decoded.
func (Message) Load(context.Context, *schema.Array) error { return nil }

// IsLost is false, because whoever has the message has the samples.
func (Message) IsLost(context.Context, *schema.Array) bool { return false }

// Remove does nothing, because the samples go when their message does.
func (Message) Remove(context.Context, *schema.Array) {}
