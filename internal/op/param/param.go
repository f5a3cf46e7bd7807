// Package param declares the parameters of operations. One declaration gives a
// parameter its key on the wire, its flag, its help and its validation.
package param

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Kind says how a parameter is written on the wire and on the command line.
type Kind int

// The kinds, each with the type of its values.
const (
	Number      Kind = iota + 1 // float64
	Integer                     // int
	Count                       // int, 1 or more
	Flag                        // bool
	Choice                      // string, one of Spec.Choices
	Hertz                       // float64
	Seconds                     // float64
	Channel                     // int, from 1, or AllChannels
	Text                        // string
	HertzRange                  // Band
	WindowName                  // window.Window
	FrameSpan                   // Span
	BinRange                    // Bins
	Signal                      // *sample.Array, from a file of any format
	NumPyMatrix                 // *sample.Array, from a NumPy file: a table's columns would be read as its rows
)

// AllChannels is the Channel that is written "all".
const AllChannels = -1

// IsArray reports whether the values are arrays.
func (k Kind) IsArray() bool { return k == Signal || k == NumPyMatrix }

// Spec describes a parameter, whichever operation takes it.
type Spec struct {
	Key  string // in a job's params. The flag has hyphens for its underscores.
	Kind Kind

	Choices []string // for a Choice
	IfFalse string   // the choice that SciPy spells False, if there is one

	Group       string // the heading in the help; "" if the parameter has no flag
	Placeholder string
	Help        string // one sentence, without the default or a full stop

	// StandIn is a shape of an array that fits the longest input. With it, flags
	// can be checked before any file is read. It is nil if there is no such shape.
	StandIn []int

	goType reflect.Type
	check  func(any) error
}

// Type returns the type of the parameter's values.
func (s *Spec) Type() reflect.Type { return s.goType }

// Check finds what is wrong with a value, whatever the operation and the input.
func (s *Spec) Check(value any) error {
	switch s.Kind {
	case Choice:
		return OneOf(s.Key, value.(string), s.Choices...)
	case Integer, Count:
		if value.(int) < 0 {
			return fmt.Errorf("%s is %d; it cannot be negative", s.Key, value)
		}
	case Channel:
		if channel := value.(int); channel < 0 && channel != AllChannels {
			return fmt.Errorf("%s is %d; channels count from 1", s.Key, value)
		}
	}
	if s.check == nil {
		return nil
	}
	return s.check(value)
}

// Values holds a job's parameters by their keys. One that was not given is absent.
type Values map[string]any

// Param is a parameter whose values have the type T.
type Param[T any] struct{ *Spec }

// New declares a parameter. check, which may be nil, refuses values that its Kind allows.
func New[T any](s Spec, check func(T) error) Param[T] {
	s.goType = reflect.TypeFor[T]()
	if check != nil {
		s.check = func(value any) error { return check(value.(T)) }
	}
	return Param[T]{&s}
}

// In reports whether the parameter has a value.
func (p Param[T]) In(v Values) bool {
	_, ok := v[p.Key]
	return ok
}

// Of returns the parameter's value, or the zero value if it has none.
func (p Param[T]) Of(v Values) T {
	value, _ := v[p.Key].(T)
	return value
}

// Set gives the parameter a value.
func (p Param[T]) Set(v Values, value T) { v[p.Key] = value }

// Fill gives the parameter a value unless it has one, and returns the value that it then has.
func (p Param[T]) Fill(v Values, value T) T {
	if !p.In(v) {
		p.Set(v, value)
	}
	return p.Of(v)
}

// Remove takes the parameter's value away.
func (p Param[T]) Remove(v Values) { delete(v, p.Key) }

// Use is a parameter as one operation takes it.
type Use struct {
	*Spec
	Required    bool
	Default     any    // nil if there is none, or if the operation works it out
	DefaultText string // the default, for the help
}

// Optional is the use of a parameter that has no default.
func (p Param[T]) Optional() Use { return Use{Spec: p.Spec} }

// Required is the use of a parameter that must be given.
func (p Param[T]) Required() Use { return Use{Spec: p.Spec, Required: true} }

// Default is the use of a parameter with a fixed default.
func (p Param[T]) Default(value T) Use {
	return Use{Spec: p.Spec, Default: value, DefaultText: fmt.Sprint(value)}
}

// Derived is the use of a parameter whose default the operation works out, as the text says.
func (p Param[T]) Derived(text string) Use { return Use{Spec: p.Spec, DefaultText: text} }

// OneOf refuses a choice that is neither empty nor allowed.
func OneOf[S ~string](key string, got S, allowed ...S) error {
	if got == "" || slices.Contains(allowed, got) {
		return nil
	}
	names := make([]string, len(allowed))
	for i, name := range allowed {
		names[i] = string(name)
	}
	return fmt.Errorf("%s is %s; use one of %s", key, Quote(string(got)), strings.Join(names, ", "))
}

// Quote makes a sender's text short and safe to show in a message.
func Quote(s string) string {
	const maxBytes = 40
	if len(s) > maxBytes {
		return strconv.Quote(s[:maxBytes]) + "..."
	}
	return strconv.Quote(s)
}
