// Package schema is fftq's wire format: jobs, results and arrays, their
// msgpack encoding, their validation and the shapes of their outputs.
// docs/protocol.md describes the same format for other languages.
package schema

// Version is the wire format that this package reads and writes.
const Version = 1

// Limits of the wire format.
const (
	maxIDBytes   = 128
	maxMetaBytes = 16 << 10
	maxAxes      = 64 // as in NumPy 2
	maxRank      = 3
)
