package fft

import (
	"math"
	"math/bits"
)

// root returns exp(-2πi k/n) for 0 <= k < n. The angle is reduced to at most
// π/4 in integers, so the error does not grow with k.
func root(k, n int) cx[float64] {
	// The angle is a whole number of quarter turns, plus rest/n of a quarter turn.
	quarters := (8*int64(k) + int64(n)) / (2 * int64(n))
	rest := 4*int64(k) - quarters*int64(n)
	sin, cos := math.Sincos(math.Pi / 2 * (float64(rest) / float64(n)))
	switch quarters % 4 {
	case 0:
		return cx[float64]{cos, -sin}
	case 1:
		return cx[float64]{-sin, -cos}
	case 2:
		return cx[float64]{-cos, sin}
	default:
		return cx[float64]{sin, cos}
	}
}

// rootTable gives all the nth roots of unity from about 2√n stored values. Root k is
// the product of a coarse root, for the high bits of k, and a fine one, for the low bits.
type rootTable[T Float] struct {
	shift  int // the number of low bits
	coarse []cx[T]
	// fine holds each fine root minus 1. A value near zero keeps digits that
	// one near 1 would lose, so the product in twiddle adds almost no error.
	fine []cx[T]
}

func newRootTable[T Float](n int) rootTable[T] {
	shift := bits.Len(uint(n)) / 2
	t := rootTable[T]{shift: shift, coarse: make([]cx[T], n>>shift+1), fine: make([]cx[T], 1<<shift)}
	for i := range t.coarse {
		t.coarse[i] = roundTo[T](root((i<<shift)%n, n))
	}
	for i := range t.fine {
		t.fine[i] = rootMinusOne[T](i%n, n)
	}
	return t
}

// rootMinusOne returns root(k, n) - 1.
func rootMinusOne[T Float](k, n int) cx[T] {
	// cos θ - 1 is computed as -2 sin²(θ/2), which does not cancel.
	half := root(k, 2*n)
	return cx[T]{T(-2 * half.im * half.im), T(root(k, n).im)}
}

// fill sets dst[k] to exp(-2πi k·step/n). Every k·step must be below n.
func (t *rootTable[T]) fill(dst []cx[T], step int) {
	one := [1]cx[T]{{re: 1}}
	t.twiddle(dst, one[:], 0, step)
}

// twiddle sets dst[k] to src[k*stride] times exp(-2πi k·step/n). Every k·step
// must be below n.
func (t *rootTable[T]) twiddle(dst, src []cx[T], stride, step int) {
	coarse, fine := t.coarse, t.fine
	shift := t.shift & 63 // the mask spares the compiler a check in the loop
	from, power := 0, 0
	for k := range dst {
		w := coarse[power>>shift]
		w = w.add(w.mul(fine[power&(len(fine)-1)]))
		dst[k] = src[from].mul(w)
		from += stride
		power += step
	}
}

func (t *rootTable[T]) Bytes() int { return sizeOf[T](len(t.coarse) + len(t.fine)) }
