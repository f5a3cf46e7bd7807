package axes

import (
	"encoding/binary"
	"math"

	"github.com/fftq/fftq/schema"
)

// Number returns the ith real number of packed output bytes. A complex element is two of them.
func (o *Output) Number(data []byte, i int) float64 {
	if o.Sizes.Precision == schema.Single {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:])))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:]))
}
