package fft

import "math/bits"

// stockham transforms with one pass for each factor of the length. Each pass reorders the
// values as it copies them from one buffer to the other, so there is no bit reversal.
type stockham[T Float] struct {
	n      int
	passes []pass[T]
}

// A pass splits each of s interleaved transforms of length radix·m into radix
// transforms of length m. For p < m, k < radix and q < s:
//
//	y[(p·radix+k)·s+q] = exp(-2πi pk/(radix·m)) Σj x[(j·m+p)·s+q] exp(-2πi jk/radix)
type pass[T Float] struct {
	radix, m int
	twiddles []cx[T] // the factor before the sum, at p·(radix-1)+k-1
	roots    []cx[T] // the factors within the sum; for passOdd only
}

func newStockham[T Float](n int) *stockham[T] {
	st := &stockham[T]{n: n}
	for _, r := range radices(n) {
		m := n / r
		ps := pass[T]{radix: r, m: m, twiddles: make([]cx[T], 0, m*(r-1))}
		for p := range m {
			for k := 1; k < r; k++ {
				ps.twiddles = append(ps.twiddles, roundTo[T](root(p*k, n)))
			}
		}
		if r > 7 && r%2 == 1 {
			ps.roots = oddRoots[T](r)
		}
		st.passes = append(st.passes, ps)
		n = m
	}
	return st
}

// radices factors n, in the order of the passes. Radix 2 or 8 is used only for the last
// pass, which works in place. In an earlier pass, the eight inputs and eight outputs of
// radix 8 would overflow one set of the first-level cache when they are 4 KiB apart.
func radices(n int) []int {
	var rs []int
	twos := bits.TrailingZeros(uint(n))
	n >>= twos
	for f := 3; f*f <= n; f += 2 {
		for ; n%f == 0; n /= f {
			rs = append(rs, f)
		}
	}
	if n > 1 {
		rs = append(rs, n)
	}
	for ; twos > 3; twos -= 2 {
		rs = append(rs, 4)
	}
	if twos > 0 {
		rs = append(rs, 1<<twos)
	}
	return rs
}

func (st *stockham[T]) Forward(dst, src, scratch []cx[T]) {
	if len(st.passes) == 0 {
		copy(dst, src)
		return
	}
	// Choose the first buffer so that the result ends up in dst.
	ping, pong := dst, scratch[:st.n]
	if st.copyingPasses()%2 == 0 {
		ping, pong = pong, ping
	}
	st.runPasses(src, ping, pong, 1)
}

// copyingPasses counts the passes that write to another buffer than they read. The last pass
// works in place, unless it is also the first, which must not change the caller's src.
func (st *stockham[T]) copyingPasses() int { return max(1, len(st.passes)-1) }

// runPasses transforms the arrays in src, of which there are width, interleaved. The passes write
// to the buffers ping and pong by turns. It returns the buffer that holds the result. pong may be src.
func (st *stockham[T]) runPasses(src, ping, pong []cx[T], width int) []cx[T] {
	s := width
	for i := range st.passes {
		if i == st.copyingPasses() {
			ping = src // in place
		}
		ps := &st.passes[i]
		ps.run(ping, src, s)
		s *= ps.radix
		src, ping, pong = ping, pong, ping
	}
	return src
}

// run applies the pass to s interleaved transforms. dst may be src only if m is 1.
func (ps *pass[T]) run(dst, src []cx[T], s int) {
	n := ps.m * s
	y := cursorAt(dst, n*ps.radix)
	x := cursorAt(src, n*ps.radix)
	tw := cursorAt(ps.twiddles, ps.m*(ps.radix-1))
	var in, out offsets
	in.set(sizeOf[T](n))
	out.set(sizeOf[T](s))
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
