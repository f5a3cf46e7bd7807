package cpu

import (
	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
)

// tryWindow is the fast path of a Frame that has a window and no slope. It makes two
// passes over the frame. If the frame needs a scale, it writes nothing and returns false.
func tryWindow[S, T device.Float](dst []T, frame []S, window []float64, parts int, kind device.Trend) bool {
	mean, energy := meanAndEnergy(frame, parts)
	if needsScale(energy) {
		return false
	}
	if kind == device.NoTrend {
		mean = pair[float64]{}
	}
	if parts == 2 {
		windowComplex(pairsOf(dst), pairsOf(frame), window, mean)
	} else {
		windowReal(dst, frame, window, mean.a)
	}
	return true
}

// meanAndEnergy returns the mean of each part, which it sums as trend does, and Σ |x|².
func meanAndEnergy[S device.Float](frame []S, parts int) (mean pair[float64], energy float64) {
	origin := pair[float64]{float64(frame[0]), float64(frame[parts-1])}
	var a, b sample.KahanSum
	pairs := pairsOf(frame)
	for k := 0; k < len(pairs); k += block {
		sum, blockEnergy := sumBlock(pairs[k:min(k+block, len(pairs))], origin)
		a.Add(sum.a)
		b.Add(sum.b)
		energy += blockEnergy
	}
	n := float64(len(frame) / parts)
	if parts == 2 {
		return pair[float64]{origin.a + a.Sum/n, origin.b + b.Sum/n}, energy
	}
	if len(frame)%2 == 1 {
		last := float64(frame[len(frame)-1])
		a.Add(last - origin.a)
		energy += last * last
	}
	return pair[float64]{a: origin.a + (a.Sum+b.Sum)/n}, energy
}

func sumBlock[S device.Float](x []pair[S], origin pair[float64]) (sum pair[float64], energy float64) {
	for _, v := range x {
		a, b := float64(v.a), float64(v.b)
		sum.a += a - origin.a
		sum.b += b - origin.b
		energy += a*a + b*b
	}
	return sum, energy
}

func windowComplex[S, T device.Float](dst []pair[T], frame []pair[S], window []float64, mean pair[float64]) {
	dst, frame = dst[:len(window)], frame[:len(window)]
	for i, w := range window {
		v := frame[i]
		dst[i] = pair[T]{T((float64(v.a) - mean.a) * w), T((float64(v.b) - mean.b) * w)}
	}
}

func windowReal[S, T device.Float](dst []T, frame []S, window []float64, mean float64) {
	dst, frame = dst[:len(window)], frame[:len(window)]
	for i, w := range window {
		dst[i] = T((float64(frame[i]) - mean) * w)
	}
}
