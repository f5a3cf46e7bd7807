package fft

import (
	"math"
	"math/bits"
)

// root returns exp(-2πi k/n) for 0 <= k < n. The angle is reduced to at most
// π/4 in integers, so the error does not grow with k.
func root(k, n int) cx[float64] {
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

// rootTable yields all the nth roots of unity from about 2√n stored values.
type rootTable[T Float] struct {
	shift  int
	coarse []cx[T]
	// fine holds root-1. Near zero it keeps digits that a value near one would
	// lose, so the product in at adds almost no error.
	fine []cx[T]
}

func newRootTable[T Float](n int) rootTable[T] {
	shift := bits.Len(uint(n)) / 2
	t := rootTable[T]{shift: shift, coarse: make([]cx[T], n>>shift+1), fine: make([]cx[T], 1<<shift)}
	for i := range t.coarse {
		t.coarse[i] = narrow[T](root((i<<shift)%n, n))
	}
	for i := range t.fine {
		half := root(i, 2*n)
		t.fine[i] = cx[T]{T(-2 * half.im * half.im), T(root(i%n, n).im)}
	}
	return t
}

// rotate sets dst[k] to src[k*stride] times exp(-2πi k·step/n). Every k·step
// must be below n.
func (t *rootTable[T]) rotate(dst, src []cx[T], stride, step int) {
	coarse, fine, shift := t.coarse, t.fine, t.shift&63
	at, power := 0, 0
	for k := range dst {
		w := coarse[power>>shift]
		w = w.add(w.mul(fine[power&(len(fine)-1)]))
		dst[k] = src[at].mul(w)
		at += stride
		power += step
	}
}

func (t *rootTable[T]) Bytes() int { return sizeOf[T](len(t.coarse) + len(t.fine)) }
