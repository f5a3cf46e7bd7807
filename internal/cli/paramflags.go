package cli

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/param"
)

// paramFlags are the flags of the operations' parameters. kong reads flags from a
// struct's fields and tags, so that struct is built from package op's table.
type paramFlags struct {
	specs  []*param.Spec
	values reflect.Value // the struct, with a field for each spec
}

// flagTypes has, for each kind of parameter, the type that kong parses its flag into. Its zero value means that the flag is absent.
var flagTypes = map[param.Kind]reflect.Type{
	param.Number:      reflect.TypeFor[*float64](),
	param.Integer:     reflect.TypeFor[*int](),
	param.Count:       reflect.TypeFor[count](),
	param.Flag:        reflect.TypeFor[bool](),
	param.Choice:      reflect.TypeFor[string](),
	param.Hertz:       reflect.TypeFor[*hertz](),
	param.Seconds:     reflect.TypeFor[seconds](),
	param.Channel:     reflect.TypeFor[channelOrFile](),
	param.Text:        reflect.TypeFor[string](),
	param.HertzRange:  reflect.TypeFor[*param.Band](),
	param.WindowName:  reflect.TypeFor[windowOrFile](),
	param.BinRange:    reflect.TypeFor[*param.Bins](),
	param.Signal:      reflect.TypeFor[string](),
	param.NumPyMatrix: reflect.TypeFor[string](),
}

func newParamFlags() paramFlags {
	specs := slices.DeleteFunc(op.Params(), func(s *param.Spec) bool { return s.Group == "" })
	var fields []reflect.StructField
	for i, spec := range specs {
		tag := fmt.Sprintf("name:%q group:%q help:%q", flagName(spec), spec.Group, helpOf(spec))
		if spec.Placeholder != "" {
			tag += fmt.Sprintf(" placeholder:%q", spec.Placeholder)
		}
		fields = append(fields, reflect.StructField{Name: fmt.Sprint("Param", i), Type: flagTypes[spec.Kind], Tag: reflect.StructTag(tag)})
	}
	return paramFlags{specs: specs, values: reflect.New(reflect.StructOf(fields)).Elem()}
}

func flagName(spec *param.Spec) string { return strings.ReplaceAll(spec.Key, "_", "-") }

func (f paramFlags) isGiven(spec *param.Spec) bool {
	return !f.values.Field(slices.Index(f.specs, spec)).IsZero()
}

// given yields the flags that were given, each with its value as kong has parsed it.
func (f paramFlags) given() iter.Seq2[*param.Spec, any] {
	return func(yield func(*param.Spec, any) bool) {
		for i, spec := range f.specs {
			if f.isGiven(spec) && !yield(spec, reflect.Indirect(f.values.Field(i)).Interface()) {
				return
			}
		}
	}
}

// scalars returns the parameters that were given, but for those that name a file.
func (f paramFlags) scalars() param.Values {
	values := param.Values{}
	for spec, value := range f.given() {
		if fileIn(spec, value) != "" {
			continue
		}
		switch flag := value.(type) {
		case windowOrFile:
			value = flag.window
		case channelOrFile:
			value = flag.channel
		case string:
			if spec.IfFalse != "" && flag == "false" {
				value = spec.IfFalse
			}
		}
		values[spec.Key] = reflect.ValueOf(value).Convert(spec.Type()).Interface()
	}
	return values
}

// files yields the flags that name a file, each with that name.
func (f paramFlags) files() iter.Seq2[*param.Spec, string] {
	return func(yield func(*param.Spec, string) bool) {
		for spec, value := range f.given() {
			if name := fileIn(spec, value); name != "" && !yield(spec, name) {
				return
			}
		}
	}
}

// reference returns the flag that names a recording for the input to be compared with, and that name. Without one, it returns nil and "".
func (f paramFlags) reference() (*param.Spec, string) {
	for spec, name := range f.files() {
		if spec.Kind == param.Channel {
			return spec, name
		}
	}
	return nil, ""
}

// fileIn returns the name of the file that a flag's value gives, or "".
func fileIn(spec *param.Spec, value any) string {
	switch flag := value.(type) {
	case windowOrFile:
		return flag.file
	case channelOrFile:
		return flag.file
	case string:
		if spec.Kind.IsArray() {
			return flag
		}
	}
	return ""
}

// needsRate reports whether a parameter is measured in hertz or in seconds.
func needsRate(spec *param.Spec) bool {
	return spec.Kind == param.Hertz || spec.Kind == param.HertzRange || spec.Kind == param.Seconds || spec == op.Bands.Spec
}

// helpOf adds to a parameter's help its choices, the operations that take it if they are few, and its defaults.
func helpOf(spec *param.Spec) string {
	help := spec.Help
	if last := len(spec.Choices) - 1; last > 0 {
		help += ": " + strings.Join(spec.Choices[:last], ", ") + " or " + spec.Choices[last]
	}
	var remarks []string
	const few = 3
	if takers := op.Names(func(o *op.Operation) bool { return o.Takes(spec.Key) }); len(takers) <= few {
		remarks = append(remarks, "for "+strings.Join(takers, ", "))
	}
	remarks = append(remarks, defaultsOf(spec)...)
	if remarks != nil {
		help += " (" + strings.Join(remarks, "; ") + ")"
	}
	return help + "."
}

// defaultsOf returns the default of the first operation that has one, and then those of operations that have another.
func defaultsOf(spec *param.Spec) []string {
	var texts []string
	var first string
	for _, o := range op.All() {
		use, _ := o.Use(spec.Key)
		switch {
		case use.DefaultText == "" || use.DefaultText == first:
		case first == "":
			first = use.DefaultText
			texts = append(texts, "default: "+first)
		default:
			texts = append(texts, use.DefaultText+" for "+o.Name)
		}
	}
	return texts
}
