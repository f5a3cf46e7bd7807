package window

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// parameter describes one of the numbers that follow a window's name. An
// argument is the text that is given for it.
type parameter struct {
	name      string
	allows    func(x float64) bool // false for NaN
	rule      string               // what it allows, in words
	isBoolean bool

	hasDefault bool
	// defaultValue is NaN if the formula chooses the value. Only then may the argument be empty.
	defaultValue float64
}

func between(name string, low, high float64) parameter {
	allows := func(x float64) bool { return x >= low && x <= high }
	return parameter{name: name, allows: allows, rule: fmt.Sprintf("%.0f to %.0f", low, high)}
}

func positive(name string) parameter {
	allows := func(x float64) bool { return x > 0 && x <= math.MaxFloat64 }
	return parameter{name: name, allows: allows, rule: "a finite number above 0"}
}

func finite(name string) parameter {
	allows := func(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
	return parameter{name: name, allows: allows, rule: "a finite number"}
}

func count(name string, high float64) parameter {
	allows := func(x float64) bool { return x >= 1 && x <= high && x == math.Trunc(x) }
	return parameter{name: name, allows: allows, rule: fmt.Sprintf("a whole number from 1 to %.0f", high)}
}

func boolean(name string) parameter {
	allows := func(x float64) bool { return x == 0 || x == 1 }
	return parameter{name: name, allows: allows, rule: "1, 0, true or false", isBoolean: true}
}

func (p parameter) withDefault(x float64) parameter {
	p.hasDefault = true
	p.defaultValue = x
	return p
}

func (p parameter) parse(argument string) (float64, error) {
	argument = strings.TrimSpace(argument)
	switch {
	case argument == "" && math.IsNaN(p.defaultValue):
		return p.defaultValue, nil
	case p.isBoolean && strings.EqualFold(argument, "true"):
		return 1, nil
	case p.isBoolean && strings.EqualFold(argument, "false"):
		return 0, nil
	}
	x, err := strconv.ParseFloat(argument, 64)
	if err != nil || !p.allows(x) {
		return 0, fmt.Errorf("%s must be %s", p.name, p.rule)
	}
	if x == 0 {
		return 0, nil // -0 would give the same window a second text
	}
	return x, nil
}

// parse checks the arguments, and returns a number for every parameter.
func (f family) parse(arguments []string, symmetric bool) ([]float64, error) {
	parameters, err := f.parametersFor(len(arguments))
	if err != nil {
		return nil, err
	}
	numbers := make([]float64, len(parameters))
	for i, p := range parameters {
		switch {
		case i < len(arguments):
			numbers[i], err = p.parse(arguments[i])
		case p.hasDefault:
			numbers[i] = p.defaultValue
		default:
			err = fmt.Errorf("%s is missing; use %s", p.name, f.usage())
		}
		if err != nil {
			return nil, err
		}
	}
	if f.checkTogether != nil {
		return numbers, f.checkTogether(numbers, symmetric)
	}
	return numbers, nil
}

// parametersFor refuses too many arguments, and gives each term of a series a parameter of its own.
func (f family) parametersFor(arguments int) ([]parameter, error) {
	if !f.isSeries {
		if arguments > len(f.parameters) {
			return nil, fmt.Errorf("it has too many parameters; use %s", f.usage())
		}
		return f.parameters, nil
	}
	if arguments < 1 || arguments > maxTerms {
		return nil, fmt.Errorf("use %s with 1 to %d terms", f.usage(), maxTerms)
	}
	terms := make([]parameter, arguments)
	for i := range terms {
		terms[i] = f.parameters[0]
		terms[i].name += strconv.Itoa(i)
	}
	return terms, nil
}
