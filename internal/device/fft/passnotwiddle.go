package fft

// This file has the butterflies for p = 0 in the formula at [pass], whose twiddle factors
// are all 1. The last pass has only such butterflies. In it each one writes to the places
// that it has read, so out may be in. The names are explained in pass.go.

func noTwiddle2[T Float](out, in cursor[T], n int) {
	for i := 0; i < n; i += sizeOf[T](1) {
		a0, a1 := *in.at(i), *in.at(i + n)
		*out.at(i) = cx[T]{a0.re + a1.re, a0.im + a1.im}
		*out.at(i + n) = cx[T]{a0.re - a1.re, a0.im - a1.im}
	}
}

func noTwiddle4[T Float](out, in cursor[T], n, s *offsets) {
	n1, n2, n3 := n[1], n[2], n[3]
	s1, s2, s3 := s[1], s[2], s[3]
	size := sizeOf[T](1)
	for end := in.plus(s1); in != end; in, out = in.plus(size), out.plus(size) {
		a0, a1, a2, a3 := *in.at(0), *in.at(n1), *in.at(n2), *in.at(n3)
		s0r, s0i := a0.re+a2.re, a0.im+a2.im
		d0r, d0i := a0.re-a2.re, a0.im-a2.im
		s1r, s1i := a1.re+a3.re, a1.im+a3.im
		d1r, d1i := a1.re-a3.re, a1.im-a3.im
		*out.at(0) = cx[T]{s0r + s1r, s0i + s1i}
		*out.at(s2) = cx[T]{s0r - s1r, s0i - s1i}
		*out.at(s1) = cx[T]{d0r + d1i, d0i - d1r}
		*out.at(s3) = cx[T]{d0r - d1i, d0i + d1r}
	}
}

// noTwiddle8 does a radix-4 butterfly on the even inputs (er, ei) and another on
// the odd inputs (or, oi). It then combines their outputs with radix 2.
func noTwiddle8[T Float](out, in cursor[T], n *offsets) {
	n1, n2, n3, n4, n5, n6, n7 := n[1], n[2], n[3], n[4], n[5], n[6], n[7]
	size := sizeOf[T](1)
	for end := in.plus(n1); in != end; in, out = in.plus(size), out.plus(size) {
		a0, a2, a4, a6 := *in.at(0), *in.at(n2), *in.at(n4), *in.at(n6)
		s0r, s0i := a0.re+a4.re, a0.im+a4.im
		d0r, d0i := a0.re-a4.re, a0.im-a4.im
		s2r, s2i := a2.re+a6.re, a2.im+a6.im
		d2r, d2i := a2.re-a6.re, a2.im-a6.im
		a1, a3, a5, a7 := *in.at(n1), *in.at(n3), *in.at(n5), *in.at(n7)
		s1r, s1i := a1.re+a5.re, a1.im+a5.im
		d1r, d1i := a1.re-a5.re, a1.im-a5.im
		s3r, s3i := a3.re+a7.re, a3.im+a7.im
		d3r, d3i := a3.re-a7.re, a3.im-a7.im

		er, ei := s0r+s2r, s0i+s2i
		or, oi := s1r+s3r, s1i+s3i
		*out.at(0) = cx[T]{er + or, ei + oi}
		*out.at(n4) = cx[T]{er - or, ei - oi}
		er, ei = s0r-s2r, s0i-s2i
		or, oi = s1r-s3r, s1i-s3i
		*out.at(n2) = cx[T]{er + oi, ei - or}
		*out.at(n6) = cx[T]{er - oi, ei + or}
		er, ei = d0r+d2i, d0i-d2r
		or, oi = d1r+d3i, d1i-d3r
		or, oi = sin45*(or+oi), sin45*(oi-or)
		*out.at(n1) = cx[T]{er + or, ei + oi}
		*out.at(n5) = cx[T]{er - or, ei - oi}
		er, ei = d0r-d2i, d0i+d2r
		or, oi = d1r-d3i, d1i+d3r
		or, oi = sin45*(or-oi), sin45*(oi+or)
		*out.at(n3) = cx[T]{er - or, ei - oi}
		*out.at(n7) = cx[T]{er + or, ei + oi}
	}
}
