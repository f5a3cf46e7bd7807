package window

import (
	"errors"
	"math"
)

// This file has the windows that are one short expression.

func barthann(n int, _ []float64) []float64 {
	return fromEdge(n, func(x float64) float64 { return 0.38 + 0.48*x - 0.38*math.Cos(2*math.Pi*x) })
}

// bartlett is a triangle whose first and last samples are 0.
func bartlett(n int, _ []float64) []float64 {
	return fromEdge(n, func(x float64) float64 { return 2 * x })
}

// triang is a triangle that reaches 0 beyond its ends: by a sample if n is odd, and by half of one if it is even.
func triang(n int, _ []float64) []float64 {
	base := float64(n + n%2)
	return fromMiddle(n, func(distance float64) float64 { return 1 - 2*distance/base })
}

func bohman(n int, _ []float64) []float64 {
	return fromEdge(n, func(x float64) float64 {
		sin, cos := math.Sincos(2 * math.Pi * x)
		return sin/math.Pi - 2*x*cos
	})
}

func cosine(n int, _ []float64) []float64 {
	return fromMiddle(n, func(distance float64) float64 { return math.Cos(math.Pi * distance / float64(n)) })
}

// lanczos is the main lobe of sinc.
func lanczos(n int, _ []float64) []float64 {
	return fromEdge(n, func(x float64) float64 {
		angle := math.Pi * (1 - 2*x)
		if angle == 0 {
			return 1
		}
		return math.Sin(angle) / angle
	})
}

// parzen is a cubic B-spline.
func parzen(n int, _ []float64) []float64 {
	return fromMiddle(n, func(distance float64) float64 {
		u := 2 * distance / float64(n)
		if u <= 0.5 {
			return 1 - 6*u*u*(1-u)
		}
		return 2 * (1 - u) * (1 - u) * (1 - u)
	})
}

func tukey(n int, numbers []float64) []float64 {
	alpha := numbers[0]
	return fromEdge(n, func(x float64) float64 {
		if 2*x >= alpha {
			return 1
		}
		return 0.5 - 0.5*math.Cos(2*math.Pi*(x/alpha))
	})
}

func gaussian(n int, numbers []float64) []float64 {
	std := numbers[0]
	return generalGaussian(n, []float64{1, std})
}

func generalGaussian(n int, numbers []float64) []float64 {
	p, sigma := numbers[0], numbers[1]
	return fromMiddle(n, func(distance float64) float64 { return math.Exp(-0.5 * math.Pow(distance/sigma, 2*p)) })
}

// exponential peaks at the sample center, or in the middle if that is NaN.
// With a center, it is the one formula whose result is not symmetric.
func exponential(n int, numbers []float64) []float64 {
	center, tau := numbers[0], numbers[1]
	if math.IsNaN(center) {
		center = float64(n-1) / 2
	}
	values := make([]float64, n)
	for i := range values {
		values[i] = math.Exp(-math.Abs(float64(i)-center) / tau)
	}
	return values
}

func checkExponential(numbers []float64, symmetric bool) error {
	center := numbers[0]
	if symmetric && !math.IsNaN(center) {
		return errors.New("a symmetric window takes no center; use exponential_symmetric,,TAU or exponential,CENTER,TAU")
	}
	return nil
}
