package place

import (
	"context"
	"time"

	"github.com/fftq/fftq/internal/transport/share"
	"github.com/fftq/fftq/schema"
)

// ProducerFile is a file in a share, as its producer sees it. The input is already in its file,
// and an output in a file is already where the caller wants it, so the producer moves no samples.
type ProducerFile struct{}

// Traits implements Place.
func (ProducerFile) Traits() Traits { return Traits{ByReference: true, BypassesServer: true} }

// Footprint implements Place.
func (ProducerFile) Footprint(int) Footprint { return Footprint{} }

// Store leaves the array naming its file.
func (ProducerFile) Store(context.Context, *schema.Array, time.Duration) error { return nil }

// Size is 0, because Load reads nothing.
func (ProducerFile) Size(*schema.Array) int { return 0 }

// Load leaves the array naming its file.
func (ProducerFile) Load(context.Context, *schema.Array) error { return nil }

// IsLost is false, because sending a job again does not bring a file back.
func (ProducerFile) IsLost(context.Context, *schema.Array) bool { return false }

// Remove does nothing, because the file belongs to the producer's caller.
func (ProducerFile) Remove(context.Context, *schema.Array) {}

// WorkerFile is a file in a share, as a worker sees it.
type WorkerFile struct {
	Shares   share.Set
	Allocate func(bytes int) (memory []byte, isPinned bool) // returns the memory that Load reads into
	Output   *schema.File                                   // where Store writes
}

// Traits implements Place.
func (WorkerFile) Traits() Traits { return ProducerFile{}.Traits() }

// Footprint implements Place.
func (WorkerFile) Footprint(int) Footprint { return Footprint{} }

// Store writes the samples to f.Output.
func (f WorkerFile) Store(_ context.Context, a *schema.Array, _ time.Duration) error {
	if err := f.Shares.Write(f.Output, a.Data); err != nil {
		return err
	}
	a.File = f.Output
	a.Data = nil
	return nil
}

// Size implements Place.
func (WorkerFile) Size(a *schema.Array) int { return a.File.Bytes }

// Load implements Place.
func (f WorkerFile) Load(_ context.Context, a *schema.Array) error {
	data, err := f.Shares.Read(a.File, f.Allocate)
	if err != nil {
		return err
	}
	a.Data = data
	a.File = nil
	return nil
}

// IsLost is false, because sending a job again does not bring a file back.
func (WorkerFile) IsLost(context.Context, *schema.Array) bool { return false }

// Remove does nothing, because the file belongs to the producer's caller.
func (WorkerFile) Remove(context.Context, *schema.Array) {}
