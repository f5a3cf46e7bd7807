package strided

// cachedSamples is few enough that both sides of a copy stay in the processor's cache.
const cachedSamples = 2048

// A span is one axis of a copy, with its strides on both sides.
type span struct{ n, dst, src int }

// Copy fills dst, in C order, with the array that axes describe in src.
func Copy(dst, src []byte, axes []Axis, size int) {
	axes = simplify(axes)
	if InOrder(axes, size) {
		copy(dst, src[:Count(axes)*size])
		return
	}
	spans := make([]span, len(axes))
	for i, stride := len(axes)-1, size; i >= 0; i-- {
		spans[i] = span{axes[i].Len, stride, axes[i].Stride}
		stride *= axes[i].Len
	}
	copyHalves(dst, src, spans, size)
}

// copyHalves halves the longest axis until the box fits in the cache.
func copyHalves(dst, src []byte, spans []span, size int) {
	longest, count := 0, 1
	for i, s := range spans {
		if s.n >= spans[longest].n {
			longest = i
		}
		count *= s.n
	}
	s := spans[longest]
	if count <= cachedSamples || count == s.n {
		spans[longest].n = 1
		copyLines(dst, src, spans, s, size)
	} else {
		half := s.n / 2
		spans[longest].n = half
		copyHalves(dst, src, spans, size)
		spans[longest].n = s.n - half
		copyHalves(dst[half*s.dst:], src[half*s.src:], spans, size)
	}
	spans[longest] = s
}

func copyLines(dst, src []byte, outer []span, line span, size int) {
	if len(outer) == 0 {
		copyLine(dst, src, line, size)
		return
	}
	s := outer[0]
	for i := range s.n {
		copyLines(dst[i*s.dst:], src[i*s.src:], outer[1:], line, size)
	}
}

// copyLine has a case for each common size, which makes every copy one move, not a call.
func copyLine(dst, src []byte, s span, size int) {
	end := s.n * s.dst
	switch size {
	case 1:
		for d, o := 0, 0; d < end; d, o = d+s.dst, o+s.src {
			dst[d] = src[o]
		}
	case 2:
		for d, o := 0, 0; d < end; d, o = d+s.dst, o+s.src {
			*(*[2]byte)(dst[d : d+2]) = [2]byte(src[o : o+2])
		}
	case 3:
		for d, o := 0, 0; d < end; d, o = d+s.dst, o+s.src {
			*(*[3]byte)(dst[d : d+3]) = [3]byte(src[o : o+3])
		}
	case 4:
		for d, o := 0, 0; d < end; d, o = d+s.dst, o+s.src {
			*(*[4]byte)(dst[d : d+4]) = [4]byte(src[o : o+4])
		}
	case 8:
		for d, o := 0, 0; d < end; d, o = d+s.dst, o+s.src {
			*(*[8]byte)(dst[d : d+8]) = [8]byte(src[o : o+8])
		}
	case 16:
		for d, o := 0, 0; d < end; d, o = d+s.dst, o+s.src {
			*(*[16]byte)(dst[d : d+16]) = [16]byte(src[o : o+16])
		}
	default:
		for d, o := 0, 0; d < end; d, o = d+s.dst, o+s.src {
			copy(dst[d:d+size], src[o:])
		}
	}
}
