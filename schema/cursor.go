package schema

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// value is the bytes of one msgpack value whose lengths have been checked.
type value []byte

type kind string

const (
	kindNil    kind = "nil"
	kindBool   kind = "a boolean"
	kindNumber kind = "a number"
	kindString kind = "a string"
	kindBin    kind = "a bin"
	kindList   kind = "a list"
	kindMap    kind = "a map"
	kindExt    kind = "an extension"
)

func (v value) kind() kind {
	switch c := v[0]; {
	case c == msgpcode.Nil, c == msgpcode.FixExt1 && len(v) > 1 && v[1] == 0: // JavaScript's undefined
		return kindNil
	case c == msgpcode.True, c == msgpcode.False:
		return kindBool
	case msgpcode.IsString(c):
		return kindString
	case msgpcode.IsBin(c):
		return kindBin
	case msgpcode.IsFixedArray(c), c == msgpcode.Array16, c == msgpcode.Array32:
		return kindList
	case msgpcode.IsFixedMap(c), c == msgpcode.Map16, c == msgpcode.Map32:
		return kindMap
	case msgpcode.IsExt(c):
		return kindExt
	}
	return kindNumber
}

var (
	errCut  = errors.New("is cut short, or declares a length that it does not have")
	errDeep = fmt.Errorf("nests more than %d deep", maxDepth)
)

// cursor steps over the values in a message. The msgpack library allocates
// whatever length a message declares and recurses without bound, so it is
// only ever asked for headers and scalars.
type cursor struct {
	data []byte
	rest bytes.Reader
	dec  *msgpack.Decoder
}

func newCursor(data []byte) *cursor {
	c := &cursor{data: data}
	c.rest.Reset(data)
	c.dec = msgpack.NewDecoder(&c.rest)
	return c
}

func (c *cursor) left() int { return c.rest.Len() }
func (c *cursor) at() int   { return len(c.data) - c.left() }

// next steps over one value that lies inside depth containers. After errDeep
// the cursor stands behind the value, so what follows can still be read.
func (c *cursor) next(depth int) (value, error) {
	var unread [maxDepth + 1]int // values left at each level
	var tooDeep error
	start, level := c.at(), depth
	unread[level] = 1
	for level >= depth {
		if unread[level] == 0 {
			level--
			continue
		}
		unread[level]--
		inner, nests, err := c.step()
		switch {
		case err != nil:
			return nil, err
		case nests && level == maxDepth:
			tooDeep = errDeep
			unread[level] += inner
		case nests:
			level++
			unread[level] = inner
		}
	}
	return c.data[start:c.at():c.at()], tooDeep
}

// step moves past a scalar, or past the header of a container. For a container it returns how many values are inside.
func (c *cursor) step() (inner int, nests bool, err error) {
	if c.left() == 0 {
		return 0, false, errCut
	}
	var payload int
	switch k := value(c.data[c.at():]).kind(); k {
	case kindMap:
		inner, err = c.dec.DecodeMapLen()
		inner *= 2 // keys and values
		nests = true
	case kindList:
		inner, err = c.dec.DecodeArrayLen()
		nests = true
	case kindString, kindBin:
		payload, err = c.dec.DecodeBytesLen()
	case kindExt:
		_, payload, err = c.dec.DecodeExtHeader()
	default:
		err = c.dec.Skip()
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), payload > c.left():
		return 0, false, errCut
	case err != nil:
		return 0, false, fmt.Errorf("is not msgpack at byte %d", c.at()-1)
	}
	_, err = c.rest.Seek(int64(payload), io.SeekCurrent)
	return inner, nests, err
}

// payload returns the bytes of a string or a bin, with no copy.
func (v value) payload() []byte {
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
