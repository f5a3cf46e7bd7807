package mat

import "github.com/fftq/fftq/internal/sample"

// A class is a variable's type in MATLAB. Its numbers may be stored in a smaller type.
type class byte

// The classes that the code tells apart. The numeric ones run from doubleClass to uint64Class.
const (
	cellClass     class = 1
	structClass   class = 2
	objectClass   class = 3
	charClass     class = 4
	sparseClass   class = 5
	doubleClass   class = 6
	uint64Class   class = 15
	functionClass class = 16
	opaqueClass   class = 17 // a newer object, such as a string, a table or a timetable
)

func (c class) isNumeric() bool { return c >= doubleClass && c <= uint64Class }

// dtype returns the type of a numeric class's real numbers.
func (c class) dtype() sample.DType {
	return [...]sample.DType{
		sample.Float64, sample.Float32,
		sample.Int8, sample.Uint8,
		sample.Int16, sample.Uint16,
		sample.Int32, sample.Uint32,
		sample.Int64, sample.Uint64,
	}[c-doubleClass]
}

// describe says what a variable of a class that is not numeric is, and how to get numbers out of it.
func (c class) describe() (what, remedy string) {
	switch c {
	case cellClass:
		return "a cell array", "save one cell as a variable of its own, as in x = c{1}"
	case structClass:
		return "a struct array", "save one field as a variable of its own, as in x = s(1).field"
	case charClass:
		return "text (a char array)", "if it spells numbers, save x = str2num(text)"
	case sparseClass:
		return "a sparse matrix", "save it as a full one, as in x = full(s)"
	case functionClass:
		return "a function handle", "save its values, as in x = f(t)"
	case objectClass, opaqueClass:
		return "an object", "save its numbers as a plain array, as in x = table2array(t) or x = ts.Data"
	}
	return "of an unknown class", "save its numbers as a plain array"
}
