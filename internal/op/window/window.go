// Package window has SciPy's windows: their names, and their values.
package window

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/fftq/fftq/internal/op/param"
)

// Window is a window of any length. It has the fields of schema.Window.
type Window struct {
	Name      string
	Symmetric bool
	Parameter float64
}

// family is the windows of one name.
type family struct {
	name string
	// at returns the value at x, which is 0 at the window's edge and 0.5 at its middle.
	at func(x, parameter float64) float64

	parameter        string // its name, or "" if there is none
	maxParameter     float64
	defaultParameter *float64
}

var families = []family{
	{name: "boxcar", at: cosineSum(1)},
	{name: "hann", at: cosineSum(0.5, -0.5)},
	{name: "hamming", at: cosineSum(0.54, -0.46)},
	{name: "blackman", at: cosineSum(0.42, -0.5, 0.08)},
	{name: "blackmanharris", at: cosineSum(0.35875, -0.48829, 0.14128, -0.01168)},
	{name: "flattop", at: cosineSum(0.21557895, -0.41663158, 0.277263158, -0.083578947, 0.006947368)},
	{name: "kaiser", at: kaiser, parameter: "beta", maxParameter: 700}, // beyond it, the Bessel function overflows
	{name: "tukey", at: tukey, parameter: "alpha", maxParameter: 1, defaultParameter: new(0.5)},
}

// familyOf returns the zero family for an unknown name.
func familyOf(name string) family {
	if i := slices.IndexFunc(families, func(f family) bool { return f.name == name }); i >= 0 {
		return families[i]
	}
	return family{}
}

// SymmetricSuffix marks the name of a window that is not periodic.
const SymmetricSuffix = "_symmetric"

// Names lists the windows as they are typed.
func Names() string {
	var names []string
	for _, f := range families {
		names = append(names, strings.TrimSuffix(f.name+","+strings.ToUpper(f.parameter), ","))
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

func (w Window) String() string {
	text := w.Name
	if w.Symmetric {
		text += SymmetricSuffix
	}
	if familyOf(w.Name).parameter != "" {
		text += "," + strconv.FormatFloat(w.Parameter, 'g', -1, 64)
	}
	return text
}

// UnmarshalText reads what String writes. The suffix may also follow the parameter.
func (w *Window) UnmarshalText(text []byte) error {
	rest, suffixAtEnd := strings.CutSuffix(string(text), SymmetricSuffix)
	name, number, hasNumber := strings.Cut(rest, ",")
	name, suffixOnName := strings.CutSuffix(name, SymmetricSuffix)
	*w = Window{Name: name, Symmetric: suffixOnName || suffixAtEnd}

	f := familyOf(name)
	switch takesNumber := f.parameter != ""; {
	case hasNumber && takesNumber:
		var err error
		if w.Parameter, err = strconv.ParseFloat(strings.TrimSpace(number), 64); err != nil {
			return unknown(string(text))
		}
	case f.defaultParameter != nil:
		w.Parameter = *f.defaultParameter
	case hasNumber || takesNumber:
		return unknown(string(text))
	}
	return w.Check()
}

// Check refuses an unknown name, and a parameter that is out of range.
func (w Window) Check() error {
	f := familyOf(w.Name)
	if f.at == nil {
		return unknown(w.Name)
	}
	if f.parameter != "" && !(w.Parameter >= 0 && w.Parameter <= f.maxParameter) {
		return fmt.Errorf("the window is %s; %s must be 0 to %g", w, f.parameter, f.maxParameter)
	}
	return nil
}

func unknown(text string) error {
	return fmt.Errorf("the window is %s; use %s, with or without %s", param.Quote(text), Names(), SymmetricSuffix)
}

// Values returns the values of a window that has passed Check.
func (w Window) Values(length int) []float64 {
	if length == 1 {
		return []float64{1}
	}
	period := float64(length)
	if w.Symmetric {
		period--
	}
	at := familyOf(w.Name).at
	values := make([]float64, length)
	for i := range values {
		fromEdge := min(float64(i), period-float64(i))
		values[i] = at(fromEdge/period, w.Parameter)
	}
	return values
}

func cosineSum(factors ...float64) func(x, parameter float64) float64 {
	return func(x, _ float64) float64 {
		var sum float64
		for k, factor := range factors {
			sum += factor * math.Cos(2*math.Pi*float64(k)*x)
		}
		return sum
	}
}

func tukey(x, alpha float64) float64 {
	if 2*x >= alpha {
		return 1
	}
	return 0.5 - 0.5*math.Cos(2*math.Pi*(x/alpha))
}

func kaiser(x, beta float64) float64 {
	return besselI0(beta*2*math.Sqrt(x*(1-x))) / besselI0(beta)
}

// besselI0 sums the power series, whose terms are all positive.
func besselI0(x float64) float64 {
	sum, term := 1.0, 1.0
	for k := 1.0; term > sum*0x1p-60; k++ {
		term *= x * x / (4 * k * k)
		sum += term
	}
	return sum
}
