package recording

import (
	"encoding/binary"
	"slices"

	"github.com/fftq/fftq/internal/input/strided"
)

// metadataChunks are the chunks that programs put after the samples.
var metadataChunks = []string{"LIST", "id3 ", "ID3 ", "cue ", "smpl", "bext", "iXML", "axml", "_PMX", "PEAK", "JUNK"}

// trailingMetadataBytes returns the size of the chunks of metadata that end a WAV. It finds them from the
// file's end, since the data chunk's size may be unknown or too large. Samples do not pass for such a
// chunk, which has a known name and a size that reaches exactly to the next one or to the end.
func (s *source) trailingMetadataBytes(dataStart int64, order binary.ByteOrder) (int64, error) {
	const maxSearched = 64 << 10
	tail := make([]byte, min(s.fileSize-dataStart, maxSearched))
	if err := strided.ReadFull(s.file, tail, s.fileSize-int64(len(tail))); err != nil {
		return 0, err
	}
	end := len(tail)
	for start := end - chunkHeaderBytes; start >= 0; start-- {
		size := int64(order.Uint32(tail[start+4:]))
		present := int64(end - start - chunkHeaderBytes)
		fits := present == size || present == size+size%2
		if fits && slices.Contains(metadataChunks, string(tail[start:start+4])) {
			end = start
		}
	}
	return int64(len(tail) - end), nil
}
