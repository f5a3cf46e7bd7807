package place

import (
	"encoding/binary"

	"github.com/fftq/fftq/schema"
)

// Buffer is memory for one array's samples, with free bytes before them: the headroom.
// Samples are the last thing in a message. So the rest of the message can be encoded
// into the headroom, and the samples need not be copied. The zero Buffer holds nothing.
type Buffer struct {
	Memory   []byte
	Headroom int
}

// Headroom rounds up the bytes that a message needs before its samples, so that the samples are aligned.
func Headroom(bytes int) int {
	const alignment = 64
	return (bytes + alignment - 1) / alignment * alignment
}

// Samples returns the memory after the headroom.
func (b Buffer) Samples() []byte { return b.Memory[b.Headroom:] }

// EncodeJob returns the job's message. If job.Input.Data is b.Samples(), the message lies in the buffer.
func (b Buffer) EncodeJob(job schema.Job) []byte {
	if !b.holds(job.Input.Data) {
		return schema.AppendJob(nil, &job)
	}
	job.Input.Data = nil
	return b.prepend(schema.AppendJob(b.Memory[:0:b.Headroom], &job))
}

// EncodeResult returns the result's message. If result.Output.Data is b.Samples(), the message lies in the buffer.
func (b Buffer) EncodeResult(result schema.Result) []byte {
	if result.Error != nil || !b.holds(result.Output.Data) {
		return schema.AppendResult(nil, &result)
	}
	result.Output.Data = nil
	return b.prepend(schema.AppendResult(b.Memory[:0:b.Headroom], &result))
}

// holds reports whether data is the same memory as the buffer's samples.
func (b Buffer) holds(data []byte) bool {
	samples := b.Samples()
	return len(data) > 0 && len(data) == len(samples) && &data[0] == &samples[0]
}

// prepend puts head before the samples, and returns the whole message.
// head is the message as encoded with no samples, so it ends in an empty msgpack bin.
func (b Buffer) prepend(head []byte) []byte {
	const (
		emptyBinBytes = 2
		bin32         = 0xc6 // begins a bin whose length takes four bytes
	)
	head = append(head[:len(head)-emptyBinBytes], bin32)
	head = binary.BigEndian.AppendUint32(head, uint32(len(b.Samples())))
	if len(head) > b.Headroom {
		return append(head, b.Samples()...)
	}
	message := b.Memory[b.Headroom-len(head):]
	copy(message, head)
	return message
}
