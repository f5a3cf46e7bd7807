package param

import "reflect"

// The public form of a job's parameters is the struct schema.Params. Each of its
// fields names its key in a tag, as `param:"nperseg"`. So no code has to list the fields.

// KeyOf returns the key that a field is tagged with.
func KeyOf(field reflect.StructField) string { return field.Tag.Get("param") }

// Field returns the field for a key. params points to a struct that has one.
func Field(params any, key string) reflect.Value {
	for field, value := range reflect.ValueOf(params).Elem().Fields() {
		if KeyOf(field) == key {
			return value
		}
	}
	return reflect.Value{}
}

// SetField converts a value to a field's type, or to the type that the field points to, and stores it there.
func SetField(field reflect.Value, value any) {
	v := reflect.ValueOf(value)
	if field.Kind() == reflect.Pointer && v.Kind() != reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	field.Set(v.Convert(field.Type()))
}
