package window

import (
	"math"
	"slices"
	"strings"
)

// family is the windows of one name.
type family struct {
	name       string
	formula    formula
	parameters []parameter // in SciPy's order
	// isSeries means that the one parameter is given 1 to maxTerms times.
	isSeries bool

	// Both checks are optional. The first is for what no range of a single parameter can say.
	checkTogether func(numbers []float64, symmetric bool) error
	checkLength   func(w Window, length int) error
}

// A formula returns a symmetric window of n >= 2 samples. It gets a checked number for every parameter.
type formula func(n int, numbers []float64) []float64

const (
	maxTerms       = 100  // of general_cosine and taylor, whose time is the length times the terms
	maxCoefficient = 1e6  // keeps the sum of a window's squares far from overflow
	maxBeta        = 700  // beyond it, the Bessel function overflows
	maxDecibels    = 1000 // far beyond the 320 that a float64 resolves, and far from overflow
)

var families = []family{
	{name: "boxcar", formula: cosineSum(1)},
	{name: "hann", formula: cosineSum(0.5, -0.5)},
	{name: "hamming", formula: cosineSum(0.54, -0.46)},
	{name: "blackman", formula: cosineSum(0.42, -0.5, 0.08)},
	{name: "blackmanharris", formula: cosineSum(0.35875, -0.48829, 0.14128, -0.01168)},
	{name: "flattop", formula: cosineSum(0.21557895, -0.41663158, 0.277263158, -0.083578947, 0.006947368)},
	{name: "nuttall", formula: cosineSum(0.3635819, -0.4891775, 0.1365995, -0.0106411)},
	{name: "barthann", formula: barthann},
	{name: "bartlett", formula: bartlett},
	{name: "bohman", formula: bohman},
	{name: "cosine", formula: cosine},
	{name: "lanczos", formula: lanczos},
	{name: "parzen", formula: parzen},
	{name: "triang", formula: triang},
	{name: "kaiser", formula: kaiser, parameters: []parameter{between("beta", 0, maxBeta)}},
	{name: "tukey", formula: tukey, parameters: []parameter{between("alpha", 0, 1).withDefault(0.5)}},
	{name: "gaussian", formula: gaussian, parameters: []parameter{positive("std")}},
	{name: "chebwin", formula: chebwin, parameters: []parameter{between("attenuation", 0, maxDecibels)}},
	{name: "dpss", formula: dpss, parameters: []parameter{positive("nw")}, checkLength: checkDPSSLength},
	{
		name: "taylor", formula: taylor, checkTogether: checkTaylor,
		parameters: []parameter{
			count("nbar", maxTerms).withDefault(4),
			between("sll", 0, maxDecibels).withDefault(30),
			boolean("norm").withDefault(1),
		},
	},
	{
		name: exponentialName, formula: exponential, checkTogether: checkExponential,
		parameters: []parameter{finite("center").withDefault(math.NaN()), positive("tau").withDefault(1)},
	},
	{name: "general_hamming", formula: generalHamming, parameters: []parameter{between("alpha", 0, 1)}},
	{name: "general_gaussian", formula: generalGaussian, parameters: []parameter{positive("p"), positive("sigma")}},
	{
		name: "general_cosine", formula: generalCosine, isSeries: true,
		parameters: []parameter{between("a", -maxCoefficient, maxCoefficient)},
	},
	{
		name: "kaiser_bessel_derived", formula: kaiserBesselDerived, checkLength: checkDerivedLength,
		parameters: []parameter{between("beta", 0, maxBeta)},
	},
}

func familyOf(name string) (family, bool) {
	i := slices.IndexFunc(families, func(f family) bool { return f.name == name })
	if i < 0 {
		return family{}, false
	}
	return families[i], true
}

// Names lists the windows as they are typed. What is in brackets may be left out.
func Names() string {
	var names []string
	for _, f := range families {
		names = append(names, f.usage())
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

// usage returns a text such as "exponential[,CENTER[,TAU]]".
func (f family) usage() string {
	text, closing := f.name, ""
	for _, p := range f.parameters {
		placeholder := "," + strings.ToUpper(p.name)
		switch {
		case f.isSeries:
			text += placeholder + "0" + placeholder + "1,..."
		case p.hasDefault:
			text += "[" + placeholder
			closing += "]"
		default:
			text += placeholder
		}
	}
	return text + closing
}
