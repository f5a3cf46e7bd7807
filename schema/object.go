package schema

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/wire"
)

// object reads the keys of one msgpack map. A getter returns the zero value
// for a key that is absent or wrong, and the first fault is kept in *err.
type object struct {
	prefix  string // the map's place in the message, as "input."
	known   []string
	values  []wire.Value // for each known key
	unknown wire.Value   // the first other key
	err     *error
}

// readMessage reads as many of a message's keys as it can, also from a broken one.
func readMessage(data []byte, known []string) *object {
	o := &object{known: known, values: make([]wire.Value, len(known)), err: new(error)}
	switch {
	case len(data) == 0:
		o.fail(BadJob, "the message is empty; send one msgpack map")
	case wire.Value(data).Kind() != wire.Map:
		o.fail(BadJob, "the message is not a msgpack map: it begins %s", param.Quote(string(data[:min(len(data), 16)])))
	default:
		if left := o.read(data); left > 0 {
			o.fail(BadJob, "the message has %d bytes after its map", left)
		}
	}
	return o
}

// read collects the values of the map at the start of data, and returns how many bytes follow it.
func (o *object) read(data []byte) (left int) {
	c := wire.NewCursor(data)
	inner, _, err := c.Step()
	for ; err == nil && inner > 0; inner -= 2 {
		var key, v wire.Value
		if key, err = c.Next(1); err != nil {
			break
		}
		v, err = c.Next(1)
		if err == nil {
			o.add(key, v)
		} else if errors.Is(err, wire.ErrDeep) {
			o.fail(BadJob, "the message %v", err)
			err = nil // the keys after it can still be read
		}
	}
	if err != nil {
		o.fail(BadJob, "the message %v", err)
	}
	return c.Left()
}

func (o *object) add(key, v wire.Value) {
	if key.Kind() != wire.String {
		o.fail(BadJob, "a key is %s; keys must be strings", key.Kind())
		return
	}
	switch i := slices.Index(o.known, string(key.Payload())); {
	case v.Kind() == wire.Nil:
	case i < 0 && o.unknown == nil:
		o.unknown = key
	case i < 0:
	case o.values[i] != nil:
		o.fail(BadJob, "%s%s is given twice", o.prefix, o.known[i])
	default:
		o.values[i] = v
	}
}

func (o *object) fail(code Code, format string, args ...any) {
	if *o.err == nil {
		*o.err = errorf(code, format, args...)
	}
}

// note keeps an error, unless there has been one before.
func (o *object) note(err error) { *o.err = cmp.Or(*o.err, err) }

func (o *object) refuseUnknown() {
	if o.unknown != nil {
		o.fail(Unsupported, "unknown key %s; known here: %s",
			param.Quote(o.prefix+string(o.unknown.Payload())), cmp.Or(strings.Join(o.known, ", "), "none"))
	}
}

func (o *object) raw(key string) wire.Value { return o.values[slices.Index(o.known, key)] }
func (o *object) has(key string) bool       { return o.raw(key) != nil }

func (o *object) require(keys ...string) {
	for _, key := range keys {
		if !o.has(key) {
			o.fail(BadJob, "%s%s is missing", o.prefix, key)
		}
	}
}

// get returns the key's value if it is of the wanted kind, and otherwise nil.
func (o *object) get(key string, want wire.Kind) wire.Value { return o.expect(key, o.raw(key), want) }

func (o *object) expect(key string, v wire.Value, want wire.Kind) wire.Value {
	if v != nil && v.Kind() != want {
		o.fail(BadJob, "%s%s is %s; it must be %s", o.prefix, key, v.Kind(), want)
		return nil
	}
	return v
}

func (o *object) child(key string, known ...string) *object {
	c := &object{prefix: o.prefix + key + ".", known: known, values: make([]wire.Value, len(known)), err: o.err}
	if v := o.get(key, wire.Map); v != nil {
		c.read(v)
	}
	return c
}

func (o *object) bytes(key string, want wire.Kind) []byte {
	if v := o.get(key, want); v != nil {
		return v.Payload()
	}
	return nil
}

func (o *object) text(key string) string { return string(o.bytes(key, wire.String)) }

// name reads a choice. It refuses an empty string, which would pass for the default.
func (o *object) name(key string) string {
	s := o.text(key)
	if s == "" && o.has(key) {
		o.fail(BadJob, "%s%s is an empty string; leave the key out for its default", o.prefix, key)
	}
	return s
}

func (o *object) flag(key string) bool {
	v := o.get(key, wire.Bool)
	if v == nil {
		return false
	}
	b, _ := v.Decoder().DecodeBool() // the kind is known
	return b
}

// number returns an int64, a uint64 or a float64, or nil for any other kind.
func (o *object) number(key string, v wire.Value) any {
	if o.expect(key, v, wire.Number) == nil {
		return nil
	}
	if msgpcode.IsFixedNum(v[0]) { // most are, and a decoder costs more than the rest of their reading
		return int64(int8(v[0]))
	}
	n, _ := v.Decoder().DecodeInterfaceLoose() // the kind and length are known
	return n
}

func (o *object) float(key string) float64 { return o.asFloat(key, o.raw(key)) }

func (o *object) asFloat(key string, v wire.Value) float64 {
	switch n := o.number(key, v).(type) {
	case int64:
		return float64(n)
	case uint64:
		return float64(n)
	case float64:
		return n
	}
	return 0
}

func (o *object) integer(key string) int { return o.asInteger(key, o.raw(key)) }

func (o *object) asInteger(key string, v wire.Value) int {
	number := o.number(key, v)
	switch n := number.(type) {
	case nil:
		return 0
	case int64:
		return int(n)
	case uint64:
		if n <= math.MaxInt {
			return int(n)
		}
	case float64:
		if n == math.Trunc(n) && math.Abs(n) < math.MaxInt {
			return int(n)
		}
	}
	o.fail(BadJob, "%s%s holds %v; it must be a whole number below 2^63", o.prefix, key, number)
	return 0
}

func (o *object) lengths(key string) []int {
	v := o.get(key, wire.List)
	if v == nil {
		return nil
	}
	c := wire.NewCursor(v)
	count, _, _ := c.Step() // v has been walked already
	if count > maxAxes {
		o.fail(BadJob, "%s%s has %d lengths; at most %d are allowed", o.prefix, key, count, maxAxes)
		return nil
	}
	list := make([]int, count)
	for i := range list {
		item, _ := c.Next(1)
		list[i] = o.asInteger(key, item)
	}
	return list
}
