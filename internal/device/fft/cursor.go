package fft

import "unsafe"

// A cursor points into a complex array and moves by bytes, without bounds
// checks. With slices the passes are 10 to 25% slower. A slice for each input and
// output does not fit in the registers, and making the slices is costly for short loops.
//
// The bounds are checked once, in [pass.runPlain]. A cursor must never point past the last
// element, even if it is not used there, or the garbage collector may crash on it.
type cursor[T Float] struct{ p unsafe.Pointer }

// cursorAt returns a cursor at the start of x, and panics unless x has at least n values.
func cursorAt[T Float](x []cx[T], n int) cursor[T] {
	_ = x[n-1]
	return cursor[T]{unsafe.Pointer(&x[0])} //nolint:gosec // See the type's comment.
}

// plus returns a cursor that is so many bytes further on.
func (c cursor[T]) plus(bytes int) cursor[T] {
	return cursor[T]{unsafe.Add(c.p, bytes)} //nolint:gosec // See the type's comment.
}

// at returns the value that is so many bytes further on.
func (c cursor[T]) at(bytes int) *cx[T] {
	return (*cx[T])(unsafe.Add(c.p, bytes)) //nolint:gosec // See the type's comment.
}
