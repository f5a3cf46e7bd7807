// Package strided streams an array from a file as packed samples in C order,
// whatever the order of its axes in the file. It uses a bounded amount of memory.
package strided

import "slices"

// An Axis is one axis of a stored array.
type Axis struct {
	Len    int
	Stride int // bytes from one sample to the next along this axis
}

// Axes describes an array that is stored without gaps, in C or Fortran order. Each sample has size bytes.
func Axes(shape []int, size int, fortran bool) []Axis {
	axes := make([]Axis, len(shape))
	stride := size
	for i := range shape {
		if !fortran {
			i = len(shape) - 1 - i // the last axis is the fastest
		}
		axes[i] = Axis{Len: shape[i], Stride: stride}
		stride *= shape[i]
	}
	return axes
}

// Shape returns the length of each axis.
func Shape(axes []Axis) []int {
	shape := make([]int, len(axes))
	for i, a := range axes {
		shape[i] = a.Len
	}
	return shape
}

// Count returns the number of samples.
func Count(axes []Axis) int {
	count := 1
	for _, a := range axes {
		count *= a.Len
	}
	return count
}

// InOrder reports whether the samples are already stored packed and in C order.
func InOrder(axes []Axis, size int) bool {
	axes = simplify(axes)
	return Count(axes) <= 1 || (len(axes) == 1 && axes[0].Stride == size)
}

// simplify describes the same samples in the same order with the fewest axes. It drops
// axes of length 1, and merges neighbouring axes that together have a constant stride.
func simplify(axes []Axis) []Axis {
	var simple []Axis
	for _, a := range axes {
		if a.Len == 1 {
			continue
		}
		last := len(simple) - 1
		if last >= 0 && simple[last].Stride == a.Len*a.Stride {
			simple[last] = Axis{Len: simple[last].Len * a.Len, Stride: a.Stride}
		} else {
			simple = append(simple, a)
		}
	}
	return simple
}

// fastestFirst returns the indices of the axes, from the smallest stride to the largest.
func fastestFirst(axes []Axis) []int {
	order := make([]int, len(axes))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return axes[i].Stride - axes[j].Stride })
	return order
}
