package schema

import "github.com/fftq/fftq/internal/op/window"

// Window is one of SciPy's windows. As text it is its name, then "_symmetric"
// if it is not periodic, then a comma and its parameter if it has one: "hann",
// "hann_symmetric", "kaiser,8.6".
type Window struct {
	Name      string // boxcar, hann, hamming, blackman, blackmanharris, flattop, kaiser or tukey
	Symmetric bool
	Parameter float64 // kaiser's beta, or tukey's alpha
}

func (w Window) String() string { return window.Window(w).String() }

// UnmarshalText reads what String writes. The suffix may also follow the parameter. An error is an *Error.
func (w *Window) UnmarshalText(text []byte) error {
	return refusal((*window.Window)(w).UnmarshalText(text))
}
