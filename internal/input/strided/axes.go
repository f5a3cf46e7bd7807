// Package strided streams stored arrays as packed little-endian samples in C
// order, in bounded memory, however their axes lie in the file.
package strided

import "slices"

// An Axis is one axis of a stored array. Stride is the bytes between neighbours.
type Axis struct{ Len, Stride int }

// Axes describes an array of size-byte samples, stored without gaps in C or Fortran order.
func Axes(shape []int, size int, fortran bool) []Axis {
	axes := make([]Axis, len(shape))
	for i := range shape {
		if !fortran {
			i = len(shape) - 1 - i
		}
		axes[i] = Axis{shape[i], size}
		size *= shape[i]
	}
	return axes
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
	return Count(axes) <= 1 || len(axes) == 1 && axes[0].Stride == size
}

// simplify gives the same samples in the same order with the fewest axes.
func simplify(axes []Axis) []Axis {
	var few []Axis
	for _, a := range axes {
		switch last := len(few) - 1; {
		case a.Len == 1:
		case last >= 0 && few[last].Stride == a.Len*a.Stride:
			few[last] = Axis{few[last].Len * a.Len, a.Stride}
		default:
			few = append(few, a)
		}
	}
	return few
}

// fastestFirst returns the indices of the axes by rising stride.
func fastestFirst(axes []Axis) []int {
	order := make([]int, len(axes))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return axes[i].Stride - axes[j].Stride })
	return order
}
