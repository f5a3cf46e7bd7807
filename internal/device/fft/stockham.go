package fft

import (
	"slices"

	"github.com/fftq/fftq/internal/device/simd"
)

// stockham transforms with one pass for each factor of the length. Each pass reorders the
// values as it copies them from one buffer to the other, so there is no bit reversal.
type stockham[T Float] struct {
	n, width int // it transforms width interleaved arrays of length n
	passes   []pass[T]
	// copyingPasses counts the passes that write to another buffer than they read. Only the last can work in place.
	copyingPasses int
	canConjugate  bool // the first and the last pass are vector kernels
}

// A pass splits each of s interleaved transforms of length radix·m into radix
// transforms of length m. For p < m, k < radix and q < s:
//
//	y[(p·radix+k)·s+q] = exp(-2πi pk/(radix·m)) Σj x[(j·m+p)·s+q] exp(-2πi jk/radix)
type pass[T Float] struct {
	radix, m, s int
	// twiddles are the factors before the sum, at p·(radix-1)+k-1. A vector kernel
	// for s = 1 has a vector of neighbouring p in the place of each.
	twiddles []cx[T]
	roots    []cx[T] // the factors within the sum; for an odd pass only

	kernels *vectorKernels[T] // nil for plain Go
	kernel  passKernel[T]     // nil for plain Go, and for an odd pass
}

func newStockham[T Float](n, width int, level simd.Level) *stockham[T] {
	st := &stockham[T]{n: n, width: width}
	length := n
	for _, choice := range choosePasses[T](n, width, level) {
		st.passes = append(st.passes, newPass(choice, length/choice.radix, width*n/length))
		length /= choice.radix
	}
	st.copyingPasses = len(st.passes)
	if len(st.passes) > 1 { // a first pass must not change the caller's src
		first, last := &st.passes[0], &st.passes[len(st.passes)-1]
		// Vectors that overlap would read what the one before has written.
		if last.kernels == nil || last.s%last.kernels.lanes == 0 {
			st.copyingPasses--
		}
		st.canConjugate = width == 1 && first.kernel != nil && last.kernel != nil
	}
	return st
}

func newPass[T Float](choice passChoice[T], m, s int) pass[T] {
	radix := choice.radix
	ps := pass[T]{radix: radix, m: m, s: s, kernels: choice.kernels}
	lanesAlongP := 1
	switch {
	case needsOddPass(radix):
		ps.roots = oddRoots[T](radix)
	case ps.kernels == nil: // runPlain picks the butterfly
	case s == 1:
		ps.kernel = ps.kernels.first[radix]
		lanesAlongP = ps.kernels.lanes
	case m == 1:
		ps.kernel = ps.kernels.last[radix]
	default:
		ps.kernel = ps.kernels.middle[radix]
	}

	ps.twiddles = simd.Aligned[cx[T]]((m + lanesAlongP - 1) / lanesAlongP * lanesAlongP * (radix - 1))[:0]
	for next := 0; next < m; next += lanesAlongP {
		p := min(next, m-lanesAlongP)
		for k := 1; k < radix; k++ {
			for lane := range lanesAlongP {
				ps.twiddles = append(ps.twiddles, roundTo[T](root((p+lane)*k, radix*m)))
			}
		}
	}
	return ps
}

func (st *stockham[T]) Forward(dst, src, scratch []cx[T]) { st.transform(dst, src, scratch, 1) }

// Backward conjugates the input and the output of a forward transform, if the kernels can do that on their way.
func (st *stockham[T]) Backward(dst, src, scratch []cx[T]) {
	if st.canConjugate {
		st.transform(dst, src, scratch, -1)
		return
	}
	st.transform(dst, src, scratch, 1)
	slices.Reverse(dst[1:])
}

func (st *stockham[T]) transform(dst, src, scratch []cx[T], imaginarySign T) {
	if len(st.passes) == 0 {
		copy(dst, src)
		return
	}
	// Choose the first buffer so that the result ends up in dst.
	if st.copyingPasses%2 == 0 {
		st.runPasses(src, scratch, dst, imaginarySign)
	} else {
		st.runPasses(src, dst, scratch, imaginarySign)
	}
}

// runPasses transforms the arrays in src. The passes write to the buffers ping and pong
// by turns. It returns the buffer that holds the result. pong may be src.
func (st *stockham[T]) runPasses(src, ping, pong []cx[T], imaginarySign T) []cx[T] {
	size := st.n * st.width
	src, ping, pong = src[:size:len(src)], ping[:size:len(ping)], pong[:size:len(pong)]
	for i := range st.passes {
		if i == st.copyingPasses {
			ping = src // in place
		}
		ps := &st.passes[i]
		switch {
		case ps.kernel != nil:
			ps.kernel(&ping[0].re, &src[0].re, &ps.twiddles[0].re, ps.m, ps.s, imaginarySign)
		case ps.kernels != nil:
			ps.runVectorOdd(ping, src)
		default:
			ps.runPlain(ping, src)
		}
		src, ping, pong = ping, pong, ping
	}
	return src
}

func (ps *pass[T]) runVectorOdd(dst, src []cx[T]) {
	for p := range ps.m {
		out, in, twiddles := &dst[p*ps.radix*ps.s], &src[p*ps.s], &ps.twiddles[p*(ps.radix-1)]
		ps.kernels.odd(&out.re, &in.re, &twiddles.re, &ps.roots[0].re, ps.radix/2, ps.m*ps.s, ps.s)
	}
}

// runPlain does the pass in plain Go. dst may be src only if m is 1.
func (ps *pass[T]) runPlain(dst, src []cx[T]) {
	n := ps.m * ps.s
	y := cursorAt(dst, n*ps.radix)
	x := cursorAt(src, n*ps.radix)
	tw := cursorAt(ps.twiddles, ps.m*(ps.radix-1))
	var in, out offsets
	in.set(sizeOf[T](n))
	out.set(sizeOf[T](ps.s))
	switch ps.radix {
	case 2:
		noTwiddle2(y, x, in[1])
	case 3:
		pass3(y, x, tw, &in, &out)
	case 4:
		noTwiddle4(y, x, &in, &out)
		if ps.m > 1 {
			pass4(y, x, tw, &in, &out)
		}
	case 5:
		pass5(y, x, tw, &in, &out)
	case 7:
		pass7(y, x, tw, &in, &out)
	case 8:
		noTwiddle8(y, x, &in)
	default:
		passOdd(y, x, ps, in[1], out[1])
	}
}

func (st *stockham[T]) WorkLen() int { return st.n }

func (st *stockham[T]) Bytes() int {
	n := 0
	for _, ps := range st.passes {
		n += len(ps.twiddles) + len(ps.roots)
	}
	return sizeOf[T](n)
}
