package verify

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestExp2InPlaceAgreesWithExp2(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	exponents := []float64{0, 1, -1, 1.0 / 512, -1.0 / 512, 999.9999, -999.9999, 1000, -1074, 1024, math.Inf(-1), math.Inf(1), math.NaN()}
	for range 5000 {
		exponents = append(exponents, r.NormFloat64(), 2200*r.Float64()-1100)
	}
	powers := slices.Clone(exponents)
	exp2InPlace(powers)
	for i, got := range powers {
		want := math.Exp2(exponents[i])
		isSame := got == want || math.IsNaN(got) && math.IsNaN(want)
		if !isSame && !(math.Abs(got/want-1) <= 0x1p-51) {
			t.Errorf("2^%v is %v, want %v", exponents[i], got, want)
		}
	}
}
