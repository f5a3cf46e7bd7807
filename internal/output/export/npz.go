package export

import (
	"archive/zip"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"time"
	"unicode/utf8"

	"github.com/fftq/fftq/internal/input/npy"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/output/axes"
)

// writeNPZ writes the output and its axes as numpy.savez does, without compression.
func writeNPZ(w io.Writer, o *axes.Output, data *io.SectionReader) error {
	z := archive{Writer: zip.NewWriter(w)}
	z.begin("output", header(o))
	if z.err == nil {
		_, z.err = io.Copy(z.member, io.NewSectionReader(data, 0, data.Size()))
	}
	if last := o.Last(); last.Kind == op.Frequency {
		z.axis("freqs", last)
	} else if last.Kind == op.Lag {
		z.axis("lags", last)
	}
	if times := o.Times(); times != nil {
		z.axis("times", times)
	}
	if o.Named() {
		z.names("channels", o.Channels)
	}
	if z.err != nil {
		return z.err
	}
	return z.Close()
}

// archive keeps its first error, and writes nothing after it.
type archive struct {
	*zip.Writer
	member io.Writer
	err    error
}

func (z *archive) begin(key string, header []byte) {
	if z.err == nil {
		// With NumPy's fixed date, equal outputs are equal files.
		z.member, z.err = z.CreateHeader(&zip.FileHeader{Name: key + ".npy", Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)})
	}
	z.write(header)
}

func (z *archive) write(p []byte) {
	if z.err == nil {
		_, z.err = z.member.Write(p)
	}
}

func (z *archive) axis(key string, a *op.Axis) {
	dtype, bits := "float64", math.Float64bits
	if a.Kind == op.Lag { // as scipy.signal.correlation_lags
		dtype, bits = "<i8", func(v float64) uint64 { return uint64(int64(v)) }
	}
	z.begin(key, npy.Header(dtype, []int{a.Len}))
	block := make([]byte, 0, 1<<16)
	for i := 0; i < a.Len && z.err == nil; i++ {
		if block = binary.LittleEndian.AppendUint64(block, bits(a.At(i))); len(block) == cap(block) || i == a.Len-1 {
			z.write(block)
			block = block[:0]
		}
	}
}

// names writes an array of NumPy's str: UTF-32, each padded to the longest.
func (z *archive) names(key string, names []string) {
	width := 1
	for _, name := range names {
		width = max(width, utf8.RuneCountInString(name))
	}
	z.begin(key, npy.Header(fmt.Sprintf("<U%d", width), []int{len(names)}))
	cell := make([]byte, 4*width)
	for _, name := range names {
		clear(cell)
		for i, r := range []rune(name) {
			binary.LittleEndian.PutUint32(cell[4*i:], uint32(r))
		}
		z.write(cell)
	}
}
