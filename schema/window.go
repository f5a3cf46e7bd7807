package schema

import "github.com/fftq/fftq/internal/op/window"

// Window is one of SciPy's windows. As text it is its name, then "_symmetric"
// if it is not periodic, then its parameters in SciPy's order, each after a
// comma: "hann", "hann_symmetric", "kaiser,8.6", "general_gaussian,1.5,7".
//
// These take no parameter: barthann, bartlett, blackman, blackmanharris, bohman,
// boxcar, cosine, flattop, hamming, hann, lanczos, nuttall, parzen and triang.
// The others are:
//
//	Name                   Parameter    More
//	chebwin                attenuation
//	dpss                   NW
//	exponential            tau          center, or "" for the middle
//	gaussian               std
//	general_cosine         a0           a1,a2,...
//	general_gaussian       p            sigma
//	general_hamming        alpha
//	kaiser                 beta
//	kaiser_bessel_derived  beta
//	taylor                 nbar         sll,norm (by default 30,1)
//	tukey                  alpha
//
// The text of exponential has the center first: "exponential,0,3", or
// "exponential,,3" for the middle.
type Window struct {
	Name      string
	Symmetric bool
	// Parameter has no default: 0 means 0.
	Parameter float64
	// More has any further parameters, separated by commas. UnmarshalText writes
	// it in a canonical form, so that its results can be compared with ==: each
	// number is as fmt's %g prints it, and defaults at the end are left out.
	More string
}

func (w Window) String() string { return window.Window(w).String() }

// UnmarshalText reads what String writes. The suffix may also follow the
// parameters, and "_periodic" means the same as no suffix. An error is an *Error.
func (w *Window) UnmarshalText(text []byte) error {
	return refusal((*window.Window)(w).UnmarshalText(text))
}
