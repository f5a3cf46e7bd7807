package window

// mirrored returns n symmetric values. It calls at for the first half, in
// order, including the middle sample if there is one.
func mirrored(n int, at func(i int) float64) []float64 {
	values := make([]float64, n)
	for i := range (n + 1) / 2 {
		values[i] = at(i)
		values[n-1-i] = values[i]
	}
	return values
}

// fromEdge samples a function of x, which is 0 at the first sample and 0.5 at the middle.
func fromEdge(n int, at func(x float64) float64) []float64 {
	return mirrored(n, func(i int) float64 { return at(float64(i) / float64(n-1)) })
}

// fromMiddle samples a function of the distance from the middle, in samples.
func fromMiddle(n int, at func(distance float64) float64) []float64 {
	return mirrored(n, func(i int) float64 { return at(float64(n-1)/2 - float64(i)) })
}
