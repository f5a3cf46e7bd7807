package strided

import "slices"

// A tile is a box within an array: where it starts, and how long it is, on each axis.
type tile struct{ start, shape []int }

// firstTile returns the tile of the array's first sample.
func firstTile(rank int) tile {
	return tile{make([]int, rank), slices.Repeat([]int{1}, rank)}
}

func (t tile) clone() tile { return tile{slices.Clone(t.start), slices.Clone(t.shape)} }

func (t tile) count() int {
	count := 1
	for _, n := range t.shape {
		count *= n
	}
	return count
}

// grow lengthens the tile, up to room samples, along the axes that are fastest in the given layout.
func (t tile) grow(axes []Axis, room int) tile {
	for _, i := range fastestFirst(axes) {
		t.shape[i] = max(t.shape[i], min(axes[i].Len, room/(t.count()/t.shape[i])))
		if t.shape[i] < axes[i].Len {
			break
		}
	}
	return t
}

// advance moves to the next tile in C order, and reports whether there is one.
func (t tile) advance(axes []Axis) bool {
	for i := len(axes) - 1; i >= 0; i-- {
		if t.start[i] += t.shape[i]; t.start[i] < axes[i].Len {
			return true
		}
		t.start[i] = 0
	}
	return false
}

// clip returns the part of the tile that is within the array.
func (t tile) clip(axes []Axis) tile {
	t = t.clone()
	for i, a := range axes {
		t.shape[i] = min(t.shape[i], a.Len-t.start[i])
	}
	return t
}

// run returns the length in bytes of the tile's contiguous pieces in the given
// layout, and the axes that lead from piece to piece, fastest first.
func (t tile) run(axes []Axis, size int) (bytes int, outer []Axis) {
	bytes = size
	for _, i := range fastestFirst(axes) {
		if len(outer) == 0 && axes[i].Stride == bytes {
			bytes *= t.shape[i]
		} else {
			outer = append(outer, Axis{t.shape[i], axes[i].Stride})
		}
	}
	return bytes, outer
}

// transfer calls move for each contiguous piece of the tile, with its part of p and its offset in the layout.
func (t tile) transfer(p []byte, axes []Axis, size int, move func(piece []byte, off int) error) error {
	off := 0
	for i, a := range axes {
		off += t.start[i] * a.Stride
	}
	bytes, outer := t.run(axes, size)
	index := make([]int, len(outer))
	for piece := range slices.Chunk(p, bytes) {
		if err := move(piece, off); err != nil {
			return err
		}
		for i, a := range outer {
			off += a.Stride
			if index[i]++; index[i] < a.Len {
				break
			}
			index[i] = 0
			off -= a.Len * a.Stride
		}
	}
	return nil
}
