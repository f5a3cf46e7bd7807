package main

import (
	"fmt"
	"regexp"

	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file has what every kernel has: a name, arguments, loops and results.

// The sizes of a number in each precision.
const (
	singleBytes = 4
	doubleBytes = 8
)

// emitter writes instructions for the numbers of one precision.
type emitter struct {
	*file
	size int // bytes in a number
}

// precisions returns the file's emitters for single and double precision.
func (f *file) precisions() []emitter { return []emitter{{f, singleBytes}, {f, doubleBytes}} }

// doubles returns the emitter for double precision.
func (e emitter) doubles() emitter { return emitter{e.file, doubleBytes} }

// byPrecision returns the one of two things that suits the emitter's precision.
func byPrecision[T any](e emitter, single, double T) T {
	if e.size == singleBytes {
		return single
	}
	return double
}

// goType returns the Go type of a number.
func (e emitter) goType() string { return byPrecision(e, "float32", "float64") }

// suffix tells the kernels of one instruction set and precision from the others.
func (e emitter) suffix() string { return e.set.name + byPrecision(e, "Single", "Double") }

var typeParameter = regexp.MustCompile(`\bT\b`)

// begin starts a kernel, and returns its full name. In the signature, T stands for the type of a number.
func (e emitter) begin(name, signature string) string {
	name += e.suffix()
	signature = typeParameter.ReplaceAllString(signature, e.goType())
	e.Function(name)
	e.SignatureExpr("func" + signature)
	fmt.Fprintf(&e.goCode, "//go:noescape\nfunc %s%s\n\n", name, signature)
	return name
}

// end returns from a kernel. Go's own code would run slowly if the vectors' upper halves were not cleared.
func (e emitter) end() {
	e.VZEROUPPER()
	e.RET()
}

// argument loads an integer or a pointer.
func (e emitter) argument(name string) reg.Register { return e.Load(e.Param(name), e.GP64()) }

func addressOf(c gotypes.Component) operand.Mem {
	resolved, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

// everywhere returns a vector with a floating-point argument in every lane.
func (e emitter) everywhere(name string) vector { return e.broadcast(addressOf(e.Param(name))) }

// alternating returns a vector of doubles with one argument in the even lanes, and another in the odd ones.
func (e emitter) alternating(even, odd string) vector {
	d := e.doubles()
	return d.emit(d.VUNPCKLPD, d.everywhere(odd), d.everywhere(even))
}

// result returns the first double of a vector as a named result.
func (e emitter) result(name string, v vector) { e.VMOVSD(v.AsX(), addressOf(e.Return(name))) }

// product returns a new register that holds x times a constant.
func (e emitter) product(x reg.Register, factor int) reg.Register {
	result := e.GP64()
	e.IMUL3Q(operand.U32(factor), x, result)
	return result
}

// duplicate returns a new register that holds x.
func (e emitter) duplicate(x reg.Register) reg.Register {
	result := e.GP64()
	e.MOVQ(x, result)
	return result
}

// repeat writes a loop that runs count times, which is at least once. It changes count.
func (e emitter) repeat(label string, count reg.Register, body func()) {
	e.Label(label)
	body()
	e.DECQ(count)
	e.JNZ(operand.LabelRef(label))
}

// chunk is how many real numbers one turn of a loop over a slice takes. It is
// the same for all instruction sets, so that the Go code needs only one rule for tails.
const chunk = 16

// stream is a slice that a loop goes through.
type stream struct {
	pointer reg.Register
	bytes   int // that it moves on for each number that the loop counts
}

// stream loads the start of a slice.
func (e emitter) stream(name string, bytes int) stream {
	return stream{e.Load(e.Param(name).Base(), e.GP64()), bytes}
}

// at returns the address that goes with number i of the current chunk.
func (s stream) at(i int) operand.Mem { return operand.Mem{Base: s.pointer, Disp: i * s.bytes} }

// prefetch asks for samples that lie well ahead of number i, once for each cache line. The processor's
// own prefetching stops at the end of each page. An address beyond the slice does no harm.
func (e emitter) prefetch(s stream, i int) {
	const cacheLine, distance = 64, 4096
	if i*s.bytes%cacheLine == 0 {
		e.PREFETCHT1(s.at(i).Offset(distance))
	}
}

// eachChunk writes a loop over the slice `counted`, whose length must be a multiple of chunk and
// not 0. It writes body for the numbers 0, step, 2·step… of a chunk, and then moves the streams on.
func (e emitter) eachChunk(counted string, step int, streams []stream, body func(i int)) {
	left := e.Load(e.Param(counted).Len(), e.GP64())
	e.Label("chunk")
	for i := 0; i < chunk; i += step {
		body(i)
	}
	for _, s := range streams {
		e.ADDQ(operand.I32(chunk*s.bytes), s.pointer)
	}
	e.SUBQ(operand.U8(chunk), left)
	e.JG(operand.LabelRef("chunk"))
}
