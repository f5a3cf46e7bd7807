// Package window has SciPy's windows: their names, and their values.
//
// The table in families.go gives each name its parameters and its formula. A
// formula makes only the symmetric window. The periodic one is the symmetric
// window that is one sample longer, without its last sample.
package window

import (
	"fmt"

	"github.com/fftq/fftq/internal/op/param"
)

// Window is a window of any length. It has the fields of schema.Window, which documents them.
type Window struct {
	Name      string
	Symmetric bool
	Parameter float64
	More      string
}

// Check refuses an unknown name, and parameters that are missing, too many or out of range.
func (w Window) Check() error {
	f, ok := familyOf(w.Name)
	if !ok {
		return unknown(w.Name)
	}
	_, err := f.parse(w.arguments(), w.Symmetric)
	return refusal(w.String(), err)
}

// CheckLength refuses a length at which a window that has passed Check does not exist.
func (w Window) CheckLength(length int) error {
	if length < 1 {
		return refusal(w.String(), fmt.Errorf("its length must be 1 or more, not %d", length))
	}
	f, _ := familyOf(w.Name)
	if f.checkLength == nil {
		return nil
	}
	return refusal(w.String(), f.checkLength(w, length))
}

// Values returns the values of a window that has passed Check and CheckLength.
// They are finite, but they may all be 0, as in a symmetric hann of length 2.
func (w Window) Values(length int) []float64 {
	if length == 1 {
		return []float64{1}
	}
	f, _ := familyOf(w.Name)
	numbers, _ := f.parse(w.arguments(), w.Symmetric) // Check has reported any error
	if w.Symmetric {
		return f.formula(length, numbers)
	}
	return f.formula(length+1, numbers)[:length]
}

// refusal names the window that a reason is about. It returns nil if there is no reason.
func refusal(text string, reason error) error {
	if reason == nil {
		return nil
	}
	return fmt.Errorf("the window is %s; %w", param.Quote(text), reason)
}

func unknown(text string) error {
	return refusal(text, fmt.Errorf("use %s, with or without %s", Names(), SymmetricSuffix))
}
