package cpu

import "github.com/fftq/fftq/internal/device"

// taper does a Cut that has a window and no slope in two passes over the frame,
// of `to` parts a sample. If the frame needs a Unit, it does nothing and returns false.
func taper[S, T device.Float](dst []T, frame []S, window []float64, to int, kind device.Trend) bool {
	mean, energy := survey(frame, to)
	if !(energy > leastEnergy && energy < mostEnergy) {
		return false
	}
	if kind == device.NoTrend {
		mean = pair[float64]{}
	}
	if to == 2 {
		taperComplex(pairsOf(dst), pairsOf(frame), window, mean)
	} else {
		taperReal(dst, frame, window, mean.a)
	}
	return true
}

// survey returns the mean of each part, which it sums as trend does, and Σ |x|².
func survey[S device.Float](frame []S, to int) (mean pair[float64], energy float64) {
	origin := pair[float64]{float64(frame[0]), float64(frame[to-1])}
	var a, b kahan
	for x := pairsOf(frame); len(x) > 0; {
		part := x[:min(block, len(x))]
		sum, e := surveyBlock(part, origin)
		a.add(sum.a)
		b.add(sum.b)
		x, energy = x[len(part):], energy+e
	}
	n := float64(len(frame) / to)
	if to == 2 {
		return pair[float64]{origin.a + a.sum/n, origin.b + b.sum/n}, energy
	}
	if len(frame)%2 == 1 {
		last := float64(frame[len(frame)-1])
		a.add(last - origin.a)
		energy += last * last
	}
	return pair[float64]{a: origin.a + (a.sum+b.sum)/n}, energy
}

func surveyBlock[S device.Float](x []pair[S], origin pair[float64]) (sum pair[float64], energy float64) {
	for _, v := range x {
		a, b := float64(v.a), float64(v.b)
		sum.a += a - origin.a
		sum.b += b - origin.b
		energy += a*a + b*b
	}
	return sum, energy
}

func taperComplex[S, T device.Float](dst []pair[T], frame []pair[S], window []float64, mean pair[float64]) {
	dst, frame = dst[:len(window)], frame[:len(window)]
	for i, w := range window {
		v := frame[i]
		dst[i] = pair[T]{T((float64(v.a) - mean.a) * w), T((float64(v.b) - mean.b) * w)}
	}
}

func taperReal[S, T device.Float](dst []T, frame []S, window []float64, mean float64) {
	dst, frame = dst[:len(window)], frame[:len(window)]
	for i, w := range window {
		dst[i] = T((float64(frame[i]) - mean) * w)
	}
}
