package window

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

const (
	// SymmetricSuffix marks the name of a window that is not periodic.
	SymmetricSuffix = "_symmetric"
	// periodicSuffix spells out the default. It is read, but never written.
	periodicSuffix = "_periodic"

	// exponentialName is the one window whose Parameter is not its first
	// argument. That argument may be empty, which a float64 cannot say.
	exponentialName = "exponential"
)

func (w Window) String() string {
	name := w.Name
	if w.Symmetric {
		name += SymmetricSuffix
	}
	return strings.Join(append([]string{name}, w.arguments()...), ",")
}

// arguments returns Parameter and More as texts, in SciPy's order.
func (w Window) arguments() []string {
	if w.Name == exponentialName {
		return append(split(w.More), format(w.Parameter))
	}
	var arguments []string
	if f, _ := familyOf(w.Name); len(f.parameters) > 0 {
		arguments = append(arguments, format(w.Parameter))
	}
	if w.More != "" {
		arguments = append(arguments, split(w.More)...)
	}
	return arguments
}

// UnmarshalText reads what String writes. The suffix may also follow the
// parameters, and may be "_periodic". An error leaves w as it was.
func (w *Window) UnmarshalText(data []byte) error {
	text := string(data)
	rest, suffixAtEnd := cutSuffix(text)
	name, list, hasList := strings.Cut(rest, ",")
	name, suffixOnName := cutSuffix(name)
	f, ok := familyOf(name)
	if !ok {
		return unknown(text)
	}
	if suffixOnName != "" && suffixAtEnd != "" && suffixOnName != suffixAtEnd {
		return refusal(text, fmt.Errorf("use %s or %s, not both", SymmetricSuffix, periodicSuffix))
	}
	symmetric := suffixOnName == SymmetricSuffix || suffixAtEnd == SymmetricSuffix

	var arguments []string
	if hasList {
		arguments = split(list)
	}
	numbers, err := f.parse(arguments, symmetric)
	if err != nil {
		return refusal(text, err)
	}
	*w = Window{Name: name, Symmetric: symmetric}
	w.Parameter, w.More = f.fields(numbers)
	return nil
}

// fields returns Parameter and the canonical More, so that equal windows compare as equal.
func (f family) fields(numbers []float64) (first float64, more string) {
	if len(numbers) == 0 {
		return 0, ""
	}
	if f.name == exponentialName {
		center, tau := numbers[0], numbers[1]
		if math.IsNaN(center) {
			return tau, ""
		}
		return tau, format(center)
	}
	end := len(numbers)
	for end > 1 && f.isDefault(end-1, numbers[end-1]) {
		end--
	}
	var texts []string
	for _, x := range numbers[1:end] {
		texts = append(texts, format(x))
	}
	return numbers[0], strings.Join(texts, ",")
}

func (f family) isDefault(index int, x float64) bool {
	return !f.isSeries && f.parameters[index].hasDefault && f.parameters[index].defaultValue == x
}

func cutSuffix(text string) (rest, suffix string) {
	for _, suffix := range []string{SymmetricSuffix, periodicSuffix} {
		if rest, found := strings.CutSuffix(text, suffix); found {
			return rest, suffix
		}
	}
	return text, ""
}

// split stops at one argument more than any window takes, so that a job full of commas costs no memory.
func split(list string) []string { return strings.SplitN(list, ",", maxTerms+1) }

func format(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }
