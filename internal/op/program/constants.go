package program

import (
	"fmt"
	"hash/maphash"

	"github.com/fftq/fftq/internal/cache"
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/hostmem"
	"github.com/fftq/fftq/internal/sample"
)

// constantsBytes bounds the windows, weights and matrices that are kept from job to job.
const constantsBytes = 128 << 20

// Constants keeps what programs need and is costly to make. Several goroutines may use it at once.
type Constants struct {
	cpu   device.Device
	cache *cache.Cache[any, any]
	seed  maphash.Seed
}

// NewConstants returns an empty store, which makes its constants on the CPU device.
func NewConstants(cpu device.Device) *Constants { return NewConstantsWithin(cpu, constantsBytes) }

// NewConstantsWithin is NewConstants for a store that may have to keep fewer bytes.
func NewConstantsWithin(cpu device.Device, bytes int) *Constants {
	return &Constants{cpu: cpu, cache: cache.New[any, any](min(bytes, constantsBytes), nil), seed: maphash.MakeSeed()}
}

// Trim forgets constants until at most so many bytes are kept. Otherwise the newest stays, however large it is.
func (c *Constants) Trim(bytes int) { c.cache.Trim(bytes) }

// Remember returns what build made for the key, and calls build only if that is not kept.
// The key must hold all that decides the value.
func Remember[V any](c *Constants, key any, build func() (value V, bytes int, err error)) (V, error) {
	found, err := c.cache.Get(key, func() (any, int, error) {
		const bookkeeping = 256
		value, bytes, err := build()
		return value, bytes + bookkeeping, err
	})
	value, _ := found.(V)
	return value, err
}

// Doubles is Remember for a constant of doubles.
func (c *Constants) Doubles(key any, build func() []float64) *device.Constant {
	constant, _ := Remember(c, key, func() (*device.Constant, int, error) { // it never fails
		constant := device.ConstantOf(build())
		return constant, len(constant.Data), nil
	})
	return constant
}

// Fingerprint stands in a key for a kernel or a matrix, which a batch sends again with every job.
type Fingerprint struct {
	form string
	hash uint64
}

// Fingerprint returns that of an array.
func (c *Constants) Fingerprint(a *sample.Array) Fingerprint {
	return Fingerprint{fmt.Sprint(a.DType, a.Shape, a.Offset, a.Scale), maphash.Bytes(c.seed, a.Data)}
}

// FFT returns the unscaled transform of complex doubles, which it pads from their shape to the lengths n.
func (c *Constants) FFT(x []float64, shape, n device.Shape, inverse bool) ([]float64, error) {
	t := Transform{N: n, Inverse: inverse}
	hostmem.MakeRoom(n.Points() * sample.Complex128.Size())
	out := make([]float64, 2*n.Points())
	input := device.Packed(device.Bytes(x), sample.Complex128, shape)
	_, err := c.cpu.Run(OneArray(t.Alone(sample.Double, false), input, device.Bytes(out)))
	return out, err
}

// OneArray returns the launch of a program that reads one array and stores one.
func OneArray(p *device.Program, input device.Source, output []byte) *device.Launch {
	return &device.Launch{
		Program:      p,
		Arrays:       1,
		Inputs:       []device.Source{input},
		Outputs:      [][]byte{output},
		Measurements: device.NewMeasurements(p, 1, 1),
	}
}
