package mat

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const maxNamesShown = 20

// A choice is the variable to read, which is numeric and not empty.
type choice struct {
	variable *variable
	several  bool // it was taken for being the largest
	notes    []string
}

func (f *file) choose(variables []*variable, name string) (choice, error) {
	if len(variables) == 0 {
		return choice{}, errors.New("the file holds no variables; save a numeric array in it")
	}
	if name == "" {
		return f.chooseLargest(variables)
	}
	v, err := f.find(variables, name, "the file")
	if err != nil {
		return choice{}, err
	}
	if v.isScalarStruct() {
		return choice{}, f.refuseStruct(v)
	}
	return choice{variable: v}, checkReadable(v)
}

// find returns the variable of a name, from a list or from the structs in it. owner is whose list that is.
func (f *file) find(variables []*variable, name, owner string) (*variable, error) {
	for _, v := range variables {
		if v.name == name {
			return v, nil
		}
	}
	for _, v := range variables {
		if !strings.HasPrefix(name, v.name+".") {
			continue
		}
		if v.class.isNumeric() {
			return nil, fmt.Errorf("%.64q is a numeric array, which has no fields; give its name alone", v.name)
		}
		if !v.isScalarStruct() {
			return nil, checkReadable(v)
		}
		fields, err := f.fieldsOf(v)
		if err != nil {
			return nil, err
		}
		return f.find(fields, name, "its struct")
	}
	return nil, fmt.Errorf("the file has no variable %.64q; %s holds %s", name, owner, listNames(variables))
}

// fieldsOf returns the fields of a 1×1 struct. Those of an inner struct were listed with the outer one's.
func (f *file) fieldsOf(v *variable) ([]*variable, error) {
	if v.parent != nil || v.fields != nil {
		return v.fields, nil
	}
	err := f.listFields(v)
	return v.fields, err
}

// leaves returns the variables with each 1×1 struct replaced by its fields, at any depth.
func (f *file) leaves(variables []*variable) ([]*variable, error) {
	var all []*variable
	for _, v := range variables {
		if !v.isScalarStruct() {
			all = append(all, v)
			continue
		}
		fields, err := f.fieldsOf(v)
		if err != nil {
			return nil, err
		}
		inner, err := f.leaves(fields)
		if err != nil {
			return nil, err
		}
		all = append(all, inner...)
	}
	return all, nil
}

func (f *file) chooseLargest(variables []*variable) (choice, error) {
	// A struct that cannot be listed does not keep an array beside it from being read.
	leaves, err := f.leaves(variables)
	if err == nil {
		variables = leaves
	} else if !slices.ContainsFunc(variables, isArray) {
		return choice{}, err
	}
	arrays := filter(variables, isArray)
	if len(arrays) == 0 {
		return choice{}, refuseNoArray(variables)
	}
	largest := largestSignal(arrays)

	c := choice{variable: largest, several: len(arrays) > 1}
	if c.several {
		others := filter(arrays, func(v *variable) bool { return v != largest })
		note := fmt.Sprintf("reading the largest array, %.64q, and not %s; FILE.mat:NAME chooses another", largest.name, listNames(others))
		c.notes = append(c.notes, note)
	}
	if unread := filter(variables, mayHoldSamples); len(unread) > 0 {
		note := fmt.Sprintf("reading %.64q, and not looking into %s; FILE.mat:NAME.FIELD reads a struct's field", largest.name, listNames(unread))
		c.notes = append(c.notes, note)
	}
	return c, nil
}

// largestSignal returns the first of the largest arrays. An array of times counts as half
// its size, so that it loses to its signal, but not to a few settings.
func largestSignal(arrays []*variable) *variable {
	size := func(v *variable) int {
		if NamesTimes(v.ownName()) {
			return v.count() / 2
		}
		return v.count()
	}
	return slices.MaxFunc(arrays, func(a, b *variable) int { return size(a) - size(b) })
}

func isArray(v *variable) bool { return v.class.isNumeric() && v.count() > 1 }

// mayHoldSamples reports whether v is not a numeric array, but could have one within it.
func mayHoldSamples(v *variable) bool {
	return !v.class.isNumeric() && v.class != charClass && v.class != functionClass && v.count() > 0
}

func filter(variables []*variable, keep func(*variable) bool) []*variable {
	var kept []*variable
	for _, v := range variables {
		if keep(v) {
			kept = append(kept, v)
		}
	}
	return kept
}

func listNames(variables []*variable) string {
	if len(variables) == 0 {
		return "nothing"
	}
	var names []string
	for _, v := range variables[:min(len(variables), maxNamesShown)] {
		names = append(names, fmt.Sprintf("%.64q", v.name))
	}
	list := strings.Join(names, ", ")
	if len(variables) > maxNamesShown {
		list += fmt.Sprintf(" and %d more", len(variables)-maxNamesShown)
	}
	return list
}
