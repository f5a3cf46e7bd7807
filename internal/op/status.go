package op

import "slices"

// WorseStatus returns the status of an array of which two frames or pieces have
// these. S is schema.ArrayStatus. A status that is not known is the worst.
func WorseStatus[S ~uint8](a, b S) S {
	const ok, overTolerance, notFinite, overflowed = 0, 1, 2, 3
	worstFirst := []S{notFinite, overflowed, overTolerance, ok}
	if a != b && slices.Index(worstFirst, b) < slices.Index(worstFirst, a) {
		return b
	}
	return a
}
