package fft

// maxRadix is the largest radix of passOdd, whose work array is on the stack.
const maxRadix = 127

// oddRoots returns exp(-2πi jk/r) for k and j from 1 to r/2, as a matrix with a row for each k.
func oddRoots[T Float](r int) []cx[T] {
	half := r / 2
	roots := make([]cx[T], 0, half*half)
	for k := 1; k <= half; k++ {
		for j := 1; j <= half; j++ {
			roots = append(roots, roundTo[T](root(j*k%r, r)))
		}
	}
	return roots
}

// passOdd is the pass for any odd radix r. Inputs j and r-j share a cosine and
// a sine, as do outputs k and r-k, which saves three quarters of the products.
// It reads x and writes y. n and s are the bytes between a butterfly's inputs, and between its outputs.
func passOdd[T Float](y, x cursor[T], ps *pass[T], n, s int) {
	var stack [maxRadix / 2]sumDiff[T]
	r := ps.radix
	size := sizeOf[T](1)
	pairs := stack[:r/2]
	for p := range ps.m {
		w := ps.twiddles[p*(r-1):][:r-1]
		for q := 0; q < s; q += size {
			in, out := x.plus(p*s+q), y.plus(p*r*s+q)
			first := *in.at(0)
			total := first
			for j := range pairs {
				a, b := *in.at((j + 1) * n), *in.at((r - 1 - j) * n)
				pairs[j] = sumDiff[T]{a.re + b.re, a.im + b.im, a.re - b.re, a.im - b.im}
				total = cx[T]{total.re + (a.re + b.re), total.im + (a.im + b.im)}
			}
			*out.at(0) = total
			for k := range pairs {
				lo, hi := oddOutputs(first, pairs, ps.roots[k*len(pairs):])
				if p > 0 {
					lo, hi = lo.mul(w[k]), hi.mul(w[r-2-k])
				}
				*out.at((k + 1) * s), *out.at((r - 1 - k) * s) = lo, hi
			}
		}
	}
}

// oddOutputs returns outputs k and r-k of one butterfly, given row k of the roots.
func oddOutputs[T Float](first cx[T], pairs []sumDiff[T], roots []cx[T]) (lo, hi cx[T]) {
	var vr, vi T
	ur, ui := first.re, first.im
	for j, w := range roots[:len(pairs)] {
		f := pairs[j]
		ur, ui = ur+f.sumRe*w.re, ui+f.sumIm*w.re
		vr, vi = vr+f.diffRe*w.im, vi+f.diffIm*w.im
	}
	return cx[T]{ur - vi, ui + vr}, cx[T]{ur + vi, ui - vr}
}

// sumDiff is the sum and the difference of inputs j and r-j.
type sumDiff[T Float] struct{ sumRe, sumIm, diffRe, diffIm T }
