package kernels

import (
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
)

// This file has the kernels for a frame of real or complex samples. They take
// the numbers in pairs: a real and an imaginary part, or two real samples.

// Mean returns the mean of a frame. That of real samples has no imaginary part.
func (k Set[T]) Mean(x []T, isComplex bool) complex128 {
	// The sums are of differences from the first sample. So a large offset
	// costs no digits, and a constant frame gives exactly that constant.
	origin := originOf(x, isComplex)
	var even, odd sample.KahanSum
	for start := 0; start < len(x); start += k.block() {
		sum := k.sums(x[start:min(start+k.block(), len(x))], origin)
		even.Add(sum.a)
		odd.Add(sum.b)
	}
	n := float64(len(x))
	if isComplex {
		return complex(origin.a+even.Sum/(n/2), origin.b+odd.Sum/(n/2))
	}
	return complex(origin.a+(even.Sum+odd.Sum)/n, 0)
}

// originOf returns the first sample, as it is taken from each pair of numbers.
func originOf[T device.Float](x []T, isComplex bool) pair[float64] {
	if isComplex {
		return pair[float64]{float64(x[0]), float64(x[1])}
	}
	return pair[float64]{float64(x[0]), float64(x[0])}
}

// forPairs returns a sample as it applies to each pair of numbers.
func forPairs(z complex128, isComplex bool) pair[float64] {
	if isComplex {
		return pair[float64]{real(z), imag(z)}
	}
	return pair[float64]{real(z), real(z)}
}

// sums adds up the even numbers and the odd ones, each without its origin.
func (k Set[T]) sums(x []T, origin pair[float64]) (sum pair[float64]) {
	head := k.head(len(x))
	if head > 0 {
		sum.a, sum.b = k.vector.sums(x[:head], origin.a, origin.b)
	}
	for _, v := range pairsOf(x[head:]) {
		sum.a += float64(v.a) - origin.a
		sum.b += float64(v.b) - origin.b
	}
	if len(x)%2 == 1 {
		sum.a += float64(x[len(x)-1]) - origin.a
	}
	return sum
}

// clock gives each number of a frame its time, in samples from the frame's middle.
type clock struct {
	start   float64 // the time of the first sample
	step    float64 // from one pair of numbers to the next
	oddLags float64 // from a pair's first number to its second
}

func clockOf(numbers int, isComplex bool) clock {
	if isComplex {
		return clock{start: -float64(numbers/2-1) / 2, step: 1}
	}
	return clock{start: -float64(numbers-1) / 2, step: 2, oddLags: 1}
}

// at returns the times of the numbers i and i+1, for an even i.
func (c clock) at(i int) pair[float64] {
	t := c.start + float64(i/2)*c.step
	return pair[float64]{t, t + c.oddLags}
}

// Slope returns the slope of a frame's least-squares line, for each sample.
func (k Set[T]) Slope(x []float64, isComplex bool) complex128 {
	origin, times := originOf(x, isComplex), clockOf(len(x), isComplex)
	var even, odd sample.KahanSum
	for start := 0; start < len(x); start += k.block() {
		moment := k.moments(x[start:min(start+k.block(), len(x))], origin, times.at(start), times.step)
		even.Add(moment.a)
		odd.Add(moment.b)
	}
	n := 1 - 2*times.start // the number of samples
	if n < 2 {
		return 0
	}
	squares := n * (n*n - 1) / 12 // Σ t²
	if isComplex {
		return complex(even.Sum/squares, odd.Sum/squares)
	}
	return complex((even.Sum+odd.Sum)/squares, 0)
}

// moments is sums with each term multiplied by its time.
func (k Set[T]) moments(x []float64, origin, time pair[float64], step float64) (moment pair[float64]) {
	head := k.head(len(x))
	if head > 0 {
		moment.a, moment.b = k.doubles.moments(x[:head], origin.a, origin.b, time.a, time.b, step)
	}
	elapsed := float64(head/2) * step
	for _, v := range pairsOf(x[head:]) {
		moment.a += (time.a + elapsed) * (v.a - origin.a)
		moment.b += (time.b + elapsed) * (v.b - origin.b)
		elapsed += step
	}
	if len(x)%2 == 1 {
		moment.a += (time.a + elapsed) * (x[len(x)-1] - origin.a)
	}
	return moment
}

// SubtractLine takes a line from a frame. The line has the given level at the frame's middle.
func (k Set[T]) SubtractLine(x []float64, isComplex bool, level, slope complex128) {
	levels, slopes, times := forPairs(level, isComplex), forPairs(slope, isComplex), clockOf(len(x), isComplex)
	head := k.head(len(x))
	if head > 0 {
		t := times.at(0)
		k.doubles.subtractLine(x[:head], levels.a, levels.b, slopes.a, slopes.b, t.a, t.b, times.step)
	}
	for i := head; i < len(x); i += 2 {
		t := times.at(i)
		x[i] = x[i] - levels.a - slopes.a*t.a
		if i+1 < len(x) {
			x[i+1] = x[i+1] - levels.b - slopes.b*t.b
		}
	}
}

// Window sets dst to (x − level)·window, computed in double precision, and returns Σ |x|².
// The window has a weight for each sample.
func (k Set[T]) Window(dst, x []T, window []float64, isComplex bool, level complex128) (energy float64) {
	var loop windowLoop[T, T]
	if k.vector != nil {
		loop = choose(isComplex, k.vector.windowComplex, k.vector.windowReal)
	}
	return applyWindow(loop, k.head(len(x)), dst, x, window, isComplex, level)
}

// WindowDoubles is Window for samples in double precision.
func (k Set[T]) WindowDoubles(dst []T, x, window []float64, isComplex bool, level complex128) (energy float64) {
	var loop windowLoop[float64, T]
	if k.vector != nil {
		loop = choose(isComplex, k.vector.windowComplexDoubles, k.vector.windowRealDoubles)
	}
	return applyWindow(loop, k.head(len(x)), dst, x, window, isComplex, level)
}

func choose[V any](isComplex bool, forComplex, forReal V) V {
	if isComplex {
		return forComplex
	}
	return forReal
}

func applyWindow[S, T device.Float](loop windowLoop[S, T], head int, dst []T, x []S, window []float64, isComplex bool, level complex128) (energy float64) {
	dst = exactly(dst, len(x))
	window = exactly(window, choose(isComplex, len(x)/2, len(x)))
	levels := forPairs(level, isComplex)
	if head > 0 {
		energy = loop(dst, x[:head], window, levels.a, levels.b)
	}
	dst, x = dst[head:], x[head:]
	if !isComplex {
		for i, w := range window[head:] {
			v := float64(x[i])
			dst[i] = T((v - levels.a) * w)
			energy += v * v
		}
		return energy
	}
	out, in := pairsOf(dst), pairsOf(x)
	for i, w := range window[head/2:] {
		re, im := float64(in[i].a), float64(in[i].b)
		out[i] = pair[T]{T((re - levels.a) * w), T((im - levels.b) * w)}
		energy += re*re + im*im
	}
	return energy
}
