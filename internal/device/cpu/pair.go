package cpu

import (
	"unsafe"

	"github.com/fftq/fftq/internal/device"
)

// pair is a complex number, or two real ones side by side. A loop over pairs
// has one index, so the compiler can drop its bounds checks.
type pair[T device.Float] struct{ a, b T }

// pairsOf views x as pairs, without the last number if that has no partner.
func pairsOf[T device.Float](x []T) []pair[T] {
	if len(x) < 2 {
		return nil
	}
	return unsafe.Slice((*pair[T])(unsafe.Pointer(&x[0])), len(x)/2)
}
