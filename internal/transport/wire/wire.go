// Package wire makes a message around samples that are already in place, so that they are not copied into it.
package wire

import "encoding/binary"

// Headroom rounds up what a message needs before its samples, so that they are aligned.
func Headroom(bytes int) int { return (bytes + 63) &^ 63 }

// Around returns the message whose samples are buffer[headroom:]. head is its
// encoding without them, which ends in an empty bin, and must be 3 bytes shorter than headroom or more.
func Around(buffer []byte, headroom int, head []byte) []byte {
	const bin32, emptyBin = 0xc6, 2
	head = binary.BigEndian.AppendUint32(append(head[:len(head)-emptyBin], bin32), uint32(len(buffer)-headroom))
	message := buffer[headroom-len(head):]
	copy(message, head)
	return message
}
