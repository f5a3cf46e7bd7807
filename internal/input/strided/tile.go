package strided

import "slices"

// A tile is a rectangular block of an array. It has a start and a length on each axis.
type tile struct{ start, shape []int }

// firstTile returns a tile that holds only the array's first sample.
func firstTile(rank int) tile {
	return tile{start: make([]int, rank), shape: slices.Repeat([]int{1}, rank)}
}

func (t tile) clone() tile { return tile{start: slices.Clone(t.start), shape: slices.Clone(t.shape)} }

// count returns the number of samples in the tile.
func (t tile) count() int {
	count := 1
	for _, n := range t.shape {
		count *= n
	}
	return count
}

// grow enlarges the tile in place to at most maxSamples, and returns it. It lengthens the tile
// along the fastest of the given axes, and goes on to the next only when the tile spans that one.
func (t tile) grow(axes []Axis, maxSamples int) tile {
	for _, i := range fastestFirst(axes) {
		crossSection := t.count() / t.shape[i]
		longest := min(axes[i].Len, maxSamples/crossSection)
		t.shape[i] = max(t.shape[i], longest)
		if t.shape[i] < axes[i].Len {
			break
		}
	}
	return t
}

// advance moves the tile to its next position in C order, and reports whether there is one.
func (t tile) advance(axes []Axis) bool {
	for i := len(axes) - 1; i >= 0; i-- {
		t.start[i] += t.shape[i]
		if t.start[i] < axes[i].Len {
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

// runs describes the runs of consecutive bytes that the tile has in an array with the given axes.
// It returns the length of a run, and the axes that lead from run to run, fastest first.
func (t tile) runs(axes []Axis, size int) (runBytes int, outer []Axis) {
	runBytes = size
	for _, i := range fastestFirst(axes) {
		if len(outer) == 0 && axes[i].Stride == runBytes {
			runBytes *= t.shape[i]
		} else {
			outer = append(outer, Axis{Len: t.shape[i], Stride: axes[i].Stride})
		}
	}
	return runBytes, outer
}

// eachRun calls f for each of the tile's runs in an array with the given axes. buffer has the
// size of the tile. f gets the run's part of buffer, and the run's offset in the array.
func (t tile) eachRun(buffer []byte, axes []Axis, size int, f func(run []byte, offset int) error) error {
	offset := 0
	for i, a := range axes {
		offset += t.start[i] * a.Stride
	}
	runBytes, outer := t.runs(axes, size)
	index := make([]int, len(outer))
	for run := range slices.Chunk(buffer, runBytes) {
		if err := f(run, offset); err != nil {
			return err
		}
		// Step along the fastest outer axis, and carry into the next one at its end.
		for i, a := range outer {
			index[i]++
			offset += a.Stride
			if index[i] < a.Len {
				break
			}
			index[i] = 0
			offset -= a.Len * a.Stride
		}
	}
	return nil
}
