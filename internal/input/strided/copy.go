package strided

// maxBlockSamples is few enough that a block's source and destination both stay in the processor's cache.
const maxBlockSamples = 2048

// A copyAxis is one axis of a block to copy. Its strides are in bytes.
type copyAxis struct{ len, dstStride, srcStride int }

// Copy fills dst, in C order, with the array that axes describe in src. Each sample has size bytes.
func Copy(dst, src []byte, axes []Axis, size int) {
	axes = simplify(axes)
	if InOrder(axes, size) {
		copy(dst, src[:Count(axes)*size])
		return
	}
	block := make([]copyAxis, len(axes))
	dstStride := size
	for i := len(axes) - 1; i >= 0; i-- {
		block[i] = copyAxis{len: axes[i].Len, dstStride: dstStride, srcStride: axes[i].Stride}
		dstStride *= axes[i].Len
	}
	copyBlock(dst, src, block, size)
}

// copyBlock halves the block along its longest axis until it fits in the cache, and then copies it
// in lines along that axis. It changes block as it goes, and restores it before it returns.
func copyBlock(dst, src []byte, block []copyAxis, size int) {
	longest, samples := 0, 1
	for i, a := range block {
		if a.len >= block[longest].len {
			longest = i
		}
		samples *= a.len
	}
	axis := block[longest]
	isOneLine := samples == axis.len
	if samples <= maxBlockSamples || isOneLine {
		block[longest].len = 1
		copyLines(dst, src, block, axis, size)
	} else {
		half := axis.len / 2
		block[longest].len = half
		copyBlock(dst, src, block, size)
		block[longest].len = axis.len - half
		copyBlock(dst[half*axis.dstStride:], src[half*axis.srcStride:], block, size)
	}
	block[longest] = axis
}

// copyLines copies one line for each position on the outer axes.
func copyLines(dst, src []byte, outer []copyAxis, line copyAxis, size int) {
	if len(outer) == 0 {
		copyLine(dst, src, line, size)
		return
	}
	a := outer[0]
	for i := range a.len {
		copyLines(dst[i*a.dstStride:], src[i*a.srcStride:], outer[1:], line, size)
	}
}

// copyLine has a case for each common size, so that copying a sample compiles to a move and not to a call.
func copyLine(dst, src []byte, line copyAxis, size int) {
	end := line.len * line.dstStride
	switch size {
	case 1:
		for d, s := 0, 0; d < end; d, s = d+line.dstStride, s+line.srcStride {
			dst[d] = src[s]
		}
	case 2:
		for d, s := 0, 0; d < end; d, s = d+line.dstStride, s+line.srcStride {
			*(*[2]byte)(dst[d : d+2]) = [2]byte(src[s : s+2])
		}
	case 3:
		for d, s := 0, 0; d < end; d, s = d+line.dstStride, s+line.srcStride {
			*(*[3]byte)(dst[d : d+3]) = [3]byte(src[s : s+3])
		}
	case 4:
		for d, s := 0, 0; d < end; d, s = d+line.dstStride, s+line.srcStride {
			*(*[4]byte)(dst[d : d+4]) = [4]byte(src[s : s+4])
		}
	case 8:
		for d, s := 0, 0; d < end; d, s = d+line.dstStride, s+line.srcStride {
			*(*[8]byte)(dst[d : d+8]) = [8]byte(src[s : s+8])
		}
	case 16:
		for d, s := 0, 0; d < end; d, s = d+line.dstStride, s+line.srcStride {
			*(*[16]byte)(dst[d : d+16]) = [16]byte(src[s : s+16])
		}
	default:
		for d, s := 0, 0; d < end; d, s = d+line.dstStride, s+line.srcStride {
			copy(dst[d:d+size], src[s:])
		}
	}
}
