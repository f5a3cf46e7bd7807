package window

import (
	"errors"
	"math"
	"slices"
)

// This file has the windows that are sums of cosines.

// cosineSum is the window Σ factors[k]·cos(2πkx), for a few factors.
func cosineSum(factors ...float64) formula {
	return func(n int, _ []float64) []float64 {
		return fromEdge(n, func(x float64) float64 {
			var sum float64
			for k, factor := range factors {
				sum += factor * math.Cos(2*math.Pi*float64(k)*x)
			}
			return sum
		})
	}
}

// cosineSeries returns Σ factors[k]·cos(k·angle), for many factors. That is
// the real part of a polynomial in exp(i·angle), so a term needs no cosine.
func cosineSeries(factors []float64, angle float64) float64 {
	sin, cos := math.Sincos(angle)
	rotation := complex(cos, sin)
	var sum complex128
	for _, factor := range slices.Backward(factors) {
		sum = sum*rotation + complex(factor, 0)
	}
	return real(sum)
}

func generalHamming(n int, numbers []float64) []float64 {
	alpha := numbers[0]
	return cosineSum(alpha, alpha-1)(n, nil)
}

// generalCosine measures its angle from the middle, so the usual factors are all positive.
func generalCosine(n int, factors []float64) []float64 {
	return fromEdge(n, func(x float64) float64 { return cosineSeries(factors, math.Pi*(1-2*x)) })
}

// taylor has nbar-1 sidelobes on each side that are about sll decibels below the main lobe.
func taylor(n int, numbers []float64) []float64 {
	nbar, sll, norm := int(numbers[0]), numbers[1], numbers[2] == 1
	factors := taylorFactors(nbar, sll)
	scale := 1.0
	if norm {
		scale = 1 / cosineSeries(factors, 0)
	}
	return fromMiddle(n, func(distance float64) float64 {
		return scale * cosineSeries(factors, 2*math.Pi*distance/float64(n))
	})
}

// taylorFactors returns the window's cosine series. Its spectrum is a sinc
// whose first nbar-1 zeros have moved, and factor m is twice its value at bin m.
func taylorFactors(nbar int, sll float64) []float64 {
	a := math.Acosh(math.Pow(10, sll/20)) / math.Pi
	idealZero := func(j int) float64 { return math.Hypot(a, float64(j)-0.5) }
	stretch := float64(nbar) / idealZero(nbar) // joins the moved zeros to those of the sinc

	factors := make([]float64, nbar)
	factors[0] = 1
	sign := 1.0
	for m := 1; m < nbar; m++ {
		factor := sign
		for j := 1; j < nbar; j++ {
			zero := stretch * idealZero(j)
			factor *= 1 - float64(m*m)/(zero*zero)
			if j != m {
				factor /= 1 - float64(m*m)/float64(j*j)
			}
		}
		factors[m] = factor
		sign = -sign
	}
	return factors
}

// checkTaylor refuses to divide by a middle of 0, which a sidelobe level of a few decibels can give.
func checkTaylor(numbers []float64, _ bool) error {
	const smallestMiddle = 1e-6
	nbar, sll, norm := int(numbers[0]), numbers[1], numbers[2] == 1
	if norm && math.Abs(cosineSeries(taylorFactors(nbar, sll), 0)) < smallestMiddle {
		return errors.New("its middle is 0 and cannot be scaled to 1; use a higher sll, or 0 for norm")
	}
	return nil
}
