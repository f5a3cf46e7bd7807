package schema

import (
	"strings"

	"github.com/fftq/fftq/internal/wire"
)

// location is where an array's bytes are: in its message, in a Blob, in a File, or on a direct connection.
// It is how the codec and validation see them. Package place moves the bytes.
type location interface {
	key() string // in the array's map
	size() int   // in bytes
	// check finds what is wrong with it. path is its place in the message, as "input.blob".
	check(path string) error
	encoded() any
}

func (a *Array) location() location {
	switch {
	case a.Blob != nil:
		return a.Blob
	case a.File != nil:
		return a.File
	case a.Direct:
		return onConnection(a.packedBytes())
	}
	return inMessage(a.Data)
}

// inMessage is bytes that travel in the job or the result itself.
type inMessage []byte

func (inMessage) key() string        { return "data" }
func (m inMessage) size() int        { return len(m) }
func (inMessage) check(string) error { return nil }

func (m inMessage) encoded() any {
	if m == nil {
		return []byte{} // the library would write nil, which means absent
	}
	return []byte(m)
}

// onConnection is so many bytes that the producer and the worker hand each other directly.
type onConnection int

func (onConnection) key() string        { return "direct" }
func (c onConnection) size() int        { return int(c) }
func (onConnection) check(string) error { return nil }
func (onConnection) encoded() any       { return true }

// readLocation reads whichever of data, blob, file and direct an array's map has.
func (o *object) readLocation(a *Array, strict bool) {
	name := strings.TrimSuffix(o.prefix, ".")
	a.Direct = o.flag("direct")
	switch {
	case a.Direct && (o.has("data") || o.has("blob") || o.has("file")):
		o.fail(BadJob, "%s is direct, and has data, a blob or a file too; give one", name)
	case o.has("file") && (o.has("data") || o.has("blob")):
		o.fail(BadJob, "%s has a file beside its data or blob; give one", name)
	case o.has("blob") && o.has("data"):
		o.fail(BadJob, "%s has both data and blob; give one", name)
	case o.has("file"):
		a.File = o.file("file", strict)
	case o.has("blob"):
		a.Blob = o.blob("blob", strict)
	case !a.Direct:
		o.require("data")
		a.Data = o.bytes("data", wire.Bin)
	}
}
