package mat

import (
	"fmt"
	"slices"
)

// checkReadable refuses a variable that is not numeric, or is empty.
func checkReadable(v *variable) error {
	if !v.class.isNumeric() {
		what, remedy := v.class.describe()
		return fmt.Errorf("%.64q is %s, and only full numeric arrays are read; in MATLAB, %s", v.name, what, remedy)
	}
	if v.count() == 0 {
		return fmt.Errorf("%.64q is empty (shape %v); choose an array that has samples with FILE.mat:NAME", v.name, v.shape)
	}
	return nil
}

// refuseStruct names the fields that could be read in place of a 1×1 struct.
func (f *file) refuseStruct(v *variable) error {
	fields, err := f.leaves([]*variable{v})
	if err != nil {
		return err
	}
	arrays := filter(fields, isArray)
	if len(arrays) == 0 {
		return fmt.Errorf("%.64q is a struct with no numeric array of more than one element; it holds %s", v.name, listNames(fields))
	}
	return fmt.Errorf("%.64q is a struct; choose one of its arrays with FILE.mat:NAME, from %s", v.name, listNames(arrays))
}

// refuseNoArray explains why no variable was taken, by the one that the user most likely meant.
func refuseNoArray(variables []*variable) error {
	const noArray = "the file has no numeric array of more than one element"
	index := slices.IndexFunc(variables, mayHoldSamples)
	if index < 0 {
		index = slices.IndexFunc(variables, func(v *variable) bool { return checkReadable(v) != nil })
	}
	if index < 0 {
		return fmt.Errorf("%s; it holds %s, and FILE.mat:NAME reads a scalar", noArray, listNames(variables))
	}
	v := variables[index]
	if v.class.isNumeric() {
		return fmt.Errorf("%s: %.64q is empty (shape %v); save an array that has samples", noArray, v.name, v.shape)
	}
	return fmt.Errorf("%s: %w", noArray, checkReadable(v))
}
