package fft

import "unsafe"

// This file has the passes for radices 3, 4, 5 and 7. Each computes the formula at [pass],
// with one butterfly for each p and q, and all use the same names:
//
//   - in, out and tw point at the current butterfly's first input, output and twiddle factor.
//   - n[j] is the offset of its input j, and s[k] that of its output k.
//   - end is the value of in at which q has run out, and p goes up by one.
//   - last is the value of in at which the pass is done. The loop returns there
//     before it moves out and tw, so that no cursor leaves its array.
//   - In a butterfly, a0, a1 and so on are the inputs. Of the other names, those that start with
//     s are sums and those with d differences, and r and i mark real and imaginary parts.
//
// The speed of a pass depends on its count of instructions, which explains two oddities.
// Each inlined method can leave a NOP behind, so the loops write out their sums in scalars,
// and move their cursors without cursor.plus. And one loop runs over both p and q, which is
// cheapest in the first pass, where q has only one value.

const (
	cos7th1 = 0.62348980185873353052500488400424 // cos(2π·1/7)
	cos7th2 = -0.22252093395631440428890256449679
	cos7th3 = -0.90096886790241912623610231950745
	sin7th1 = 0.78183148246802980870844452667406
	sin7th2 = 0.97492791218182360701813168299393
	sin7th3 = 0.43388373911755812047576833284836

	sin45        = 0.70710678118654752440084436210485
	sin60        = 0.86602540378443864676372317075294
	sin72        = 0.95105651629515357211643933337938
	sin144       = 0.58778525229247312916870595463907
	quarterRoot5 = 0.55901699437494742410229341718282
)

// offsets holds 0 to 7 times a stride in bytes. If a pass were given only the
// stride, the compiled code would multiply it again for every butterfly.
type offsets [8]int

func (o *offsets) set(stride int) {
	o[1] = stride
	o[2] = 2 * stride
	o[3] = 3 * stride
	o[4] = 4 * stride
	o[5] = 5 * stride
	o[6] = 6 * stride
	o[7] = 7 * stride
}

func pass3[T Float](out, in, tw cursor[T], n, s *offsets) {
	n1, n2 := n[1], n[2]
	s1, s2 := s[1], s[2]
	size := sizeOf[T](1)
	last := in.plus(n1)
	for end := in.plus(s1); ; {
		w := (*[2]cx[T])(tw.p)
		a0, a1, a2 := *in.at(0), *in.at(n1), *in.at(n2)
		sr, si := a1.re+a2.re, a1.im+a2.im
		vr, vi := sin60*(a1.re-a2.re), sin60*(a1.im-a2.im)
		ur, ui := a0.re-0.5*sr, a0.im-0.5*si
		*out.at(0) = cx[T]{a0.re + sr, a0.im + si}
		out.at(s1).setProduct(ur+vi, ui-vr, &w[0])
		out.at(s2).setProduct(ur-vi, ui+vr, &w[1])
		in.p = unsafe.Add(in.p, size)
		out.p = unsafe.Add(out.p, size)
		if in != end {
			continue
		}
		if in == last {
			return
		}
		out.p = unsafe.Add(out.p, s2)
		end.p = unsafe.Add(end.p, s1)
		tw.p = unsafe.Add(tw.p, 2*size)
	}
}

// pass4 starts at p = 1. noTwiddle4 does the butterflies for p = 0.
func pass4[T Float](out, in, tw cursor[T], n, s *offsets) {
	n1, n2, n3 := n[1], n[2], n[3]
	s1, s2, s3 := s[1], s[2], s[3]
	size := sizeOf[T](1)
	last := in.plus(n1)
	in = in.plus(s1)
	out = out.plus(s[4])
	tw = tw.plus(3 * size)
	for end := in.plus(s1); ; {
		w := (*[3]cx[T])(tw.p)
		a0, a1, a2, a3 := *in.at(0), *in.at(n1), *in.at(n2), *in.at(n3)
		s0r, s0i := a0.re+a2.re, a0.im+a2.im
		d0r, d0i := a0.re-a2.re, a0.im-a2.im
		s1r, s1i := a1.re+a3.re, a1.im+a3.im
		d1r, d1i := a1.re-a3.re, a1.im-a3.im
		*out.at(0) = cx[T]{s0r + s1r, s0i + s1i}
		out.at(s2).setProduct(s0r-s1r, s0i-s1i, &w[1])
		out.at(s1).setProduct(d0r+d1i, d0i-d1r, &w[0])
		out.at(s3).setProduct(d0r-d1i, d0i+d1r, &w[2])
		in.p = unsafe.Add(in.p, size)
		out.p = unsafe.Add(out.p, size)
		if in != end {
			continue
		}
		if in == last {
			return
		}
		out.p = unsafe.Add(out.p, s3)
		end.p = unsafe.Add(end.p, s1)
		tw.p = unsafe.Add(tw.p, 3*size)
	}
}

func pass5[T Float](out, in, tw cursor[T], n, s *offsets) {
	n1, n2, n3, n4 := n[1], n[2], n[3], n[4]
	s1, s2, s3, s4 := s[1], s[2], s[3], s[4]
	size := sizeOf[T](1)
	last := in.plus(n1)
	for end := in.plus(s1); ; {
		w := (*[4]cx[T])(tw.p)
		a0, a1, a2, a3, a4 := *in.at(0), *in.at(n1), *in.at(n2), *in.at(n3), *in.at(n4)
		s1r, s1i := a1.re+a4.re, a1.im+a4.im
		d1r, d1i := a1.re-a4.re, a1.im-a4.im
		s2r, s2i := a2.re+a3.re, a2.im+a3.im
		d2r, d2i := a2.re-a3.re, a2.im-a3.im
		// cos 72° and cos 144° are -1/4 ± √5/4.
		sr, si := s1r+s2r, s1i+s2i
		dr, di := quarterRoot5*(s1r-s2r), quarterRoot5*(s1i-s2i)
		*out.at(0) = cx[T]{a0.re + sr, a0.im + si}
		mr, mi := a0.re-0.25*sr, a0.im-0.25*si
		ur, ui := mr+dr, mi+di
		vr, vi := sin72*d1r+sin144*d2r, sin72*d1i+sin144*d2i
		out.at(s1).setProduct(ur+vi, ui-vr, &w[0])
		out.at(s4).setProduct(ur-vi, ui+vr, &w[3])
		ur, ui = mr-dr, mi-di
		vr, vi = sin144*d1r-sin72*d2r, sin144*d1i-sin72*d2i
		out.at(s2).setProduct(ur+vi, ui-vr, &w[1])
		out.at(s3).setProduct(ur-vi, ui+vr, &w[2])
		in.p = unsafe.Add(in.p, size)
		out.p = unsafe.Add(out.p, size)
		if in != end {
			continue
		}
		if in == last {
			return
		}
		out.p = unsafe.Add(out.p, s4)
		end.p = unsafe.Add(end.p, s1)
		tw.p = unsafe.Add(tw.p, 4*size)
	}
}

func pass7[T Float](out, in, tw cursor[T], n, s *offsets) {
	size := sizeOf[T](1)
	last := in.plus(n[1])
	for end := in.plus(s[1]); ; {
		w := (*[6]cx[T])(tw.p)
		a0, a1, a2, a3, a4, a5, a6 := *in.at(0), *in.at(n[1]), *in.at(n[2]), *in.at(n[3]), *in.at(n[4]), *in.at(n[5]), *in.at(n[6])
		s1r, s1i := a1.re+a6.re, a1.im+a6.im
		d1r, d1i := a1.re-a6.re, a1.im-a6.im
		s2r, s2i := a2.re+a5.re, a2.im+a5.im
		d2r, d2i := a2.re-a5.re, a2.im-a5.im
		s3r, s3i := a3.re+a4.re, a3.im+a4.im
		d3r, d3i := a3.re-a4.re, a3.im-a4.im
		*out.at(0) = cx[T]{a0.re + s1r + s2r + s3r, a0.im + s1i + s2i + s3i}
		ur, ui := a0.re+cos7th1*s1r+cos7th2*s2r+cos7th3*s3r, a0.im+cos7th1*s1i+cos7th2*s2i+cos7th3*s3i
		vr, vi := sin7th1*d1r+sin7th2*d2r+sin7th3*d3r, sin7th1*d1i+sin7th2*d2i+sin7th3*d3i
		out.at(s[1]).setProduct(ur+vi, ui-vr, &w[0])
		out.at(s[6]).setProduct(ur-vi, ui+vr, &w[5])
		ur, ui = a0.re+cos7th2*s1r+cos7th3*s2r+cos7th1*s3r, a0.im+cos7th2*s1i+cos7th3*s2i+cos7th1*s3i
		vr, vi = sin7th2*d1r-sin7th3*d2r-sin7th1*d3r, sin7th2*d1i-sin7th3*d2i-sin7th1*d3i
		out.at(s[2]).setProduct(ur+vi, ui-vr, &w[1])
		out.at(s[5]).setProduct(ur-vi, ui+vr, &w[4])
		ur, ui = a0.re+cos7th3*s1r+cos7th1*s2r+cos7th2*s3r, a0.im+cos7th3*s1i+cos7th1*s2i+cos7th2*s3i
		vr, vi = sin7th3*d1r-sin7th1*d2r+sin7th2*d3r, sin7th3*d1i-sin7th1*d2i+sin7th2*d3i
		out.at(s[3]).setProduct(ur+vi, ui-vr, &w[2])
		out.at(s[4]).setProduct(ur-vi, ui+vr, &w[3])
		in.p = unsafe.Add(in.p, size)
		out.p = unsafe.Add(out.p, size)
		if in != end {
			continue
		}
		if in == last {
			return
		}
		out.p = unsafe.Add(out.p, s[6])
		end.p = unsafe.Add(end.p, s[1])
		tw.p = unsafe.Add(tw.p, 6*size)
	}
}
