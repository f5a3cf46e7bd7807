// Package wire walks a msgpack message safely, so that nothing is allocated for a length that the message only declares.
package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// Value is the bytes of one msgpack value whose lengths have been checked.
type Value []byte

// Kind is a value's type, as an error message names it.
type Kind string

// The kinds.
const (
	Nil    Kind = "nil"
	Bool   Kind = "a boolean"
	Number Kind = "a number"
	String Kind = "a string"
	Bin    Kind = "a bin"
	List   Kind = "a list"
	Map    Kind = "a map"
	Ext    Kind = "an extension"
)

// Kind returns the value's type.
func (v Value) Kind() Kind {
	switch c := v[0]; {
	case c == msgpcode.Nil, c == msgpcode.FixExt1 && len(v) > 1 && v[1] == 0: // JavaScript's undefined
		return Nil
	case c == msgpcode.True, c == msgpcode.False:
		return Bool
	case msgpcode.IsString(c):
		return String
	case msgpcode.IsBin(c):
		return Bin
	case msgpcode.IsFixedArray(c), c == msgpcode.Array16, c == msgpcode.Array32:
		return List
	case msgpcode.IsFixedMap(c), c == msgpcode.Map16, c == msgpcode.Map32:
		return Map
	case msgpcode.IsExt(c):
		return Ext
	}
	return Number
}

// MaxDepth is how deep maps and lists may nest.
const MaxDepth = 16

// ErrDeep is the error of a value that nests deeper.
var ErrDeep = fmt.Errorf("nests more than %d deep", MaxDepth)

var errCut = errors.New("is cut short, or declares a length that it does not have")

// Cursor steps over the values in a message. The msgpack library allocates
// whatever length a message declares and recurses without bound, so it is
// only ever asked for headers and scalars.
type Cursor struct {
	data []byte
	rest bytes.Reader
	dec  *msgpack.Decoder
}

// NewCursor returns a cursor at the start of data.
func NewCursor(data []byte) *Cursor {
	c := &Cursor{data: data}
	c.rest.Reset(data)
	c.dec = msgpack.NewDecoder(&c.rest)
	return c
}

// Left returns the bytes after the cursor.
func (c *Cursor) Left() int { return c.rest.Len() }

func (c *Cursor) at() int { return len(c.data) - c.Left() }

// Next steps over one value that lies inside depth containers. After ErrDeep
// the cursor stands behind the value, so what follows can still be read.
func (c *Cursor) Next(depth int) (Value, error) {
	var unread [MaxDepth + 1]int // values left at each level
	var tooDeep error
	start, level := c.at(), depth
	unread[level] = 1
	for level >= depth {
		if unread[level] == 0 {
			level--
			continue
		}
		unread[level]--
		inner, nests, err := c.Step()
		switch {
		case err != nil:
			return nil, err
		case nests && level == MaxDepth:
			tooDeep = ErrDeep
			unread[level] += inner
		case nests:
			level++
			unread[level] = inner
		}
	}
	return c.data[start:c.at():c.at()], tooDeep
}

// Step moves past a scalar, or past the header of a container. For a container it returns how many values are inside.
func (c *Cursor) Step() (inner int, nests bool, err error) {
	if c.Left() == 0 {
		return 0, false, errCut
	}
	var payload int
	switch k := Value(c.data[c.at():]).Kind(); k {
	case Map:
		inner, err = c.dec.DecodeMapLen()
		inner *= 2 // keys and values
		nests = true
	case List:
		inner, err = c.dec.DecodeArrayLen()
		nests = true
	case String, Bin:
		payload, err = c.dec.DecodeBytesLen()
	case Ext:
		_, payload, err = c.dec.DecodeExtHeader()
	default:
		err = c.dec.Skip()
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), payload > c.Left():
		return 0, false, errCut
	case err != nil:
		return 0, false, fmt.Errorf("is not msgpack at byte %d", c.at()-1)
	}
	_, err = c.rest.Seek(int64(payload), io.SeekCurrent)
	return inner, nests, err
}

// Decoder returns the library's decoder for the value. Ask it only for a scalar.
func (v Value) Decoder() *msgpack.Decoder { return msgpack.NewDecoder(bytes.NewReader(v)) }

// Payload returns the bytes of a string or a bin, with no copy.
func (v Value) Payload() []byte {
	switch v[0] {
	case msgpcode.Str8, msgpcode.Bin8:
		return v[2:]
	case msgpcode.Str16, msgpcode.Bin16:
		return v[3:]
	case msgpcode.Str32, msgpcode.Bin32:
		return v[5:]
	}
	return v[1:]
}
