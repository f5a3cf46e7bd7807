package export

import (
	"archive/zip"
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"time"
	"unicode/utf8"

	"gonum.org/v1/gonum/floats"

	"github.com/fftq/fftq/internal/input/npy"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/schema"
)

// writeNPZ writes the output and its axes as numpy.savez does, without compression.
func writeNPZ(w io.Writer, o *axes.Output, data *io.SectionReader) error {
	archive := zip.NewWriter(w)
	member, err := createMember(archive, "output", npyHeader(o))
	if err != nil {
		return err
	}
	if _, err := io.Copy(member, io.NewSectionReader(data, 0, data.Size())); err != nil {
		return err
	}

	switch last := o.Last(); last.Kind {
	case op.Frequency:
		err = writeAxis(archive, "freqs", last)
	case op.Lag:
		err = writeAxis(archive, "lags", last)
	}
	if err != nil {
		return err
	}
	if times := o.Times(); times != nil {
		if err := writeAxis(archive, "times", times); err != nil {
			return err
		}
	}
	if err := writeTuning(archive, o); err != nil {
		return err
	}
	if err := writeIQMark(archive, o); err != nil {
		return err
	}
	if o.Job.Op == schema.STFT {
		if err := writeFraming(archive, o); err != nil {
			return err
		}
	}
	if o.Named() {
		if err := writeStrings(archive, "channels", o.Channels); err != nil {
			return err
		}
	}
	return archive.Close()
}

// createMember starts the archive's next array, and writes its .npy header.
func createMember(archive *zip.Writer, key string, header []byte) (io.Writer, error) {
	// NumPy uses this fixed date, so that equal outputs give equal files.
	modified := time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)
	member, err := archive.CreateHeader(&zip.FileHeader{Name: key + ".npy", Modified: modified})
	if err != nil {
		return nil, err
	}
	_, err = member.Write(header)
	return member, err
}

// writeAxis writes an axis's coordinates. Lags are integers, as in scipy.signal.correlation_lags.
func writeAxis(archive *zip.Writer, key string, axis *op.Axis) error {
	isInteger := axis.Kind == op.Lag
	dtype := "float64"
	if isInteger {
		dtype = "<i8"
	}
	member, err := createMember(archive, key, npy.Header(dtype, []int{axis.Len}))
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(member, 1<<16)
	element := make([]byte, 8)
	for i := range axis.Len {
		if isInteger {
			binary.LittleEndian.PutUint64(element, uint64(int64(axis.At(i))))
		} else {
			binary.LittleEndian.PutUint64(element, math.Float64bits(axis.At(i)))
		}
		if _, err := w.Write(element); err != nil {
			return err
		}
	}
	return w.Flush()
}

// writeTuning writes the sample rate and the centre frequency, so that a second command can read them.
func writeTuning(archive *zip.Writer, o *axes.Output) error {
	kind := o.Last().Kind
	if o.Rate == 0 || (kind != op.Time && kind != op.Lag && kind != op.Frequency) {
		return nil
	}
	rate, center := o.Rate, o.Center // a spectrum has those of its signal
	if kind != op.Frequency {
		rate, center = o.Tuning()
	}
	if err := writeArray(archive, "fs", "float64", nil, rate); err != nil {
		return err
	}
	if center == 0 {
		return nil
	}
	return writeArray(archive, "fc", "float64", nil, center)
}

// writeFraming writes how an stft has cut its frames, which istft needs to know.
func writeFraming(archive *zip.Writer, o *axes.Output) error {
	p := &o.Sizes.Params
	values := windowValues(o)
	applyScaling(values, p)
	if err := writeArray(archive, "window", "float64", []int{len(values)}, values); err != nil {
		return err
	}
	if err := writeArray(archive, "noverlap", "<i8", nil, int64(*p.NOverlap)); err != nil {
		return err
	}
	if err := writeArray(archive, "nfft", "<i8", nil, int64(p.NFFT)); err != nil {
		return err
	}
	var center int64
	if p.Center {
		center = 1
	}
	return writeArray(archive, "center", "<i8", nil, center)
}

// applyScaling makes a window the one with which an unscaled stft gives the same output. So istft undoes the scaling too.
func applyScaling(values []float64, p *schema.Params) {
	switch p.Scaling {
	case "density":
		floats.Scale(1/(math.Sqrt(p.FS)*floats.Norm(values, 2)), values)
	case "spectrum":
		floats.Scale(1/math.Abs(floats.Sum(values)), values)
	}
}

// windowValues returns no values if a detached batch has not kept those of its window.
// istft refuses that, where with no key at all it would assume hann.
func windowValues(o *axes.Output) []float64 {
	if given := o.Sizes.Params.WindowValues; given != nil && len(given.Data) == 0 {
		return nil
	}
	return o.Task.Window()
}

// writeIQMark marks the complex output of I/Q samples, so that a second command keeps a carrier at the centre.
func writeIQMark(archive *zip.Writer, o *axes.Output) error {
	if !o.IQ || !o.Sizes.OutType.IsComplex() {
		return nil
	}
	return writeArray(archive, "is_iq", "bool", nil, true)
}

// writeArray writes a number, or a slice of numbers.
func writeArray(archive *zip.Writer, key, dtype string, shape []int, numbers any) error {
	member, err := createMember(archive, key, npy.Header(dtype, shape))
	if err != nil {
		return err
	}
	return binary.Write(member, binary.LittleEndian, numbers)
}

// writeStrings writes an array of NumPy's str: UTF-32, with each string padded to the longest.
func writeStrings(archive *zip.Writer, key string, texts []string) error {
	width := 1
	for _, text := range texts {
		width = max(width, utf8.RuneCountInString(text))
	}
	member, err := createMember(archive, key, npy.Header(fmt.Sprintf("<U%d", width), []int{len(texts)}))
	if err != nil {
		return err
	}
	element := make([]byte, 4*width)
	for _, text := range texts {
		clear(element)
		for i, r := range []rune(text) {
			binary.LittleEndian.PutUint32(element[4*i:], uint32(r))
		}
		if _, err := member.Write(element); err != nil {
			return err
		}
	}
	return nil
}
