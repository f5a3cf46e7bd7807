package place

import (
	"context"
	"fmt"
	"time"

	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/internal/transport/direct"
	"github.com/fftq/fftq/schema"
)

// WorkerDirect is a direct connection to a job's producer, as the worker sees it.
type WorkerDirect struct {
	Transfer *direct.Transfer
	Allocate func(bytes int) []byte // returns the memory that Load reads into
	IsWanted func() bool            // reports whether another job is waiting for such memory
}

// Traits implements Place.
func (WorkerDirect) Traits() Traits { return Traits{BypassesServer: true} }

// Footprint implements Place.
func (WorkerDirect) Footprint(int) Footprint { return Footprint{} }

// Store sends the samples to the producer.
func (d WorkerDirect) Store(ctx context.Context, a *schema.Array, _ time.Duration) error {
	if err := d.move(ctx, func() error { return d.Transfer.Send(a.Data, d.IsWanted) }); err != nil {
		return err
	}
	a.Direct = true
	a.Data = nil
	return nil
}

// Size implements Place.
func (WorkerDirect) Size(a *schema.Array) int { return sample.Product(a.DType.Size(), a.Shape...) }

// Load reads the samples from the producer. A job's inputs must be loaded in the order of Inputs.
func (d WorkerDirect) Load(ctx context.Context, a *schema.Array) error {
	data := d.Allocate(d.Size(a))
	if err := d.move(ctx, func() error { return d.Transfer.Receive(data, d.IsWanted) }); err != nil {
		return err
	}
	a.Data = data
	a.Direct = false
	return nil
}

// move calls f, and breaks it off if ctx ends. Any other failure is the job's answer.
func (d WorkerDirect) move(ctx context.Context, f func() error) error {
	defer context.AfterFunc(ctx, d.Transfer.Abort)()
	err := f()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return &schema.Error{Code: schema.NotSent, Message: fmt.Sprint("the direct transfer broke: ", err)}
}

// IsLost is false, because the producer keeps the samples.
func (WorkerDirect) IsLost(context.Context, *schema.Array) bool { return false }

// Remove does nothing, because nothing is stored.
func (WorkerDirect) Remove(context.Context, *schema.Array) {}
