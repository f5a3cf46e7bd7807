package recording

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/fftq/fftq/internal/input/strided"
	"github.com/fftq/fftq/schema"
)

// settleIQ pairs real channels as I and Q, if the flags or the file say that they are.
func (s *source) settleIQ() error {
	r, asked := &s.recording, s.options.IQ
	if r.Array.DType.IsComplex() {
		r.IQ = r.IQ || (asked != nil && *asked)
		return nil
	}
	sign := s.signOfIQ()
	switch {
	case asked != nil && !*asked:
		return nil
	case asked == nil && sign == "":
		hasCenter := s.options.Center != nil || r.Center != 0
		if s.channels() == 2 && hasCenter && r.SpectrumOf == 0 {
			s.note("the centre frequency is applied to two real channels; if they are I and Q, give --iq")
		}
		return nil
	case asked == nil:
		s.note("reading its channels as I and Q, since %s; --no-iq keeps them apart", sign)
	}
	if s.iqCenter != 0 {
		r.Center = s.iqCenter
		if s.options.Center == nil {
			s.note("taking a centre frequency of %.12g Hz from its auxi chunk", r.Center)
		}
	}
	if err := s.findTimeAxis(); err != nil {
		return err
	}
	return s.pairChannels()
}

// findTimeAxis keeps --iq from pairing neighbours in time, in an array that has more channels than samples.
func (s *source) findTimeAxis() error {
	last := len(s.axes) - 1
	samples := s.axes[last].Len
	isArray := isArrayFormat(s.format) || rawType(s.format) != ""
	isLive := s.file == nil // its length is not known
	if !isArray || isLive || s.options.Axis != nil || s.channels() <= max(samples, 2) {
		return nil
	}
	longAxis := last - 1 // as --axis counts
	if s.format == "mat" {
		longAxis = last
	}
	if samples != 2 {
		return fmt.Errorf("--iq would pair %d channels of only %d samples; say which axis is time, as with --axis %d", s.channels(), samples, longAxis)
	}
	s.axes = withAxisLast(s.axes, last-1)
	s.note("taking axis %d for time, and the axis of length 2 for I and Q", longAxis)
	return nil
}

// mustPair reports whether --iq is given for real samples.
func (s *source) mustPair() bool {
	return s.options.IQ != nil && *s.options.IQ && !s.recording.Array.DType.IsComplex()
}

// channels returns the length of the axis before time, or 1 if there is none.
func (s *source) channels() int {
	if len(s.axes) < 2 {
		return 1
	}
	return s.axes[len(s.axes)-2].Len
}

// These match the names of columns, with a unit or not.
var (
	inPhaseName    = regexp.MustCompile(`(?i)^(i|in-?phase)\s*([(\[].*)?$`)
	quadratureName = regexp.MustCompile(`(?i)^(q|quadrature)\s*([(\[].*)?$`)
)

// signOfIQ returns why the file's channels seem to be I and Q, or "".
func (s *source) signOfIQ() string {
	names := s.recording.Channels
	_, hasRadioName := tuningInName(s.path, s.format)
	switch {
	case s.channels()%2 != 0 || audioName.MatchString(filepath.Base(s.path)):
		return ""
	case s.radioChunk != "":
		return fmt.Sprintf("it has a radio's %s chunk", s.radioChunk)
	case s.channels() == 2 && hasRadioName && (s.format == "wav" || s.format == "flac"):
		return "its name is that of a radio's recording"
	case s.format == "csv" && len(names) == 2 && inPhaseName.MatchString(names[0]) && quadratureName.MatchString(names[1]):
		return "its columns are named so"
	}
	return ""
}

// pairChannels makes each two real channels one complex channel.
func (s *source) pairChannels() error {
	if s.channels()%2 != 0 || s.channels() == 0 {
		return s.unpairable()
	}
	r := &s.recording
	last := len(s.axes) - 1
	channels, times := s.axes[last-1], s.axes[last]
	pairs := strided.Axis{Len: channels.Len / 2, Stride: 2 * channels.Stride}
	axes := slices.Concat(s.axes[:last-1], []strided.Axis{pairs, times})

	if channels.Stride != s.sampleBytes { // I and Q lie apart, so they are copied side by side
		if s.file == nil {
			return errors.New("--iq needs a pipe's I and Q side by side: give --shape 2,-1 --order F")
		}
		s.axes = append(slices.Clone(axes), strided.Axis{Len: 2, Stride: channels.Stride})
		if err := s.packIntoTempFile(); err != nil {
			return err
		}
		axes = strided.Axes(strided.Shape(axes), 2*s.sampleBytes, false)
	}
	s.axes = axes
	s.sampleBytes *= 2

	if complexOf(r.Array.DType).Size() == 0 {
		s.convertToFloats()
	}
	r.Array.DType = complexOf(r.Array.DType)
	r.IQ = true
	r.Channels = pairedNames(r.Channels)
	return nil
}

func (s *source) unpairable() error {
	remedy := "if the channels are real signals, leave it out"
	switch {
	case s.format == "csv":
		remedy = "name I and Q with --columns"
	case rawType(s.format) != "" && len(s.options.Shape) == 0:
		remedy = "for I and Q by turns, give --shape 2,-1 --order F too"
	case rawType(s.format) != "":
		remedy = "give a --shape that has them in pairs"
	case s.format == "mat":
		remedy = "save one complex array: complex(I, Q), or complex(x(1:2:end), x(2:2:end)) if I and Q come by turns"
	case isArrayFormat(s.format):
		remedy = "save one complex array: I + 1j*Q, or x[..., 0::2] + 1j*x[..., 1::2] if I and Q come by turns"
	}
	return fmt.Errorf("--iq needs channels in pairs, and there are %d; %s", s.channels(), remedy)
}

// pairedNames returns a name for each pair of channels. A single pair needs none.
func pairedNames(names []string) []string {
	if len(names) <= 2 {
		return nil
	}
	var paired []string
	for pair := range slices.Chunk(names, 2) {
		paired = append(paired, pair[0]+"/"+pair[1])
	}
	return paired
}

// complexOf returns the type of a pair of numbers of type t. Its size is 0 if there is no such type.
func complexOf(t schema.DType) schema.DType {
	switch t {
	case schema.Float32:
		return schema.Complex64
	case schema.Float64:
		return schema.Complex128
	}
	return "c" + t
}

// convertToFloats is for integers of 24 and 64 bits, which have no complex type.
func (s *source) convertToFloats() {
	array, before := s.recording.Array, s.convert
	scale := array.Scale
	if scale == 0 {
		scale = 1
	}
	s.recording.Array = schema.Array{DType: schema.Float64}
	if array.DType == schema.Int24 {
		s.recording.Array.DType = schema.Float32
	}
	s.convert = func(p []byte) []byte {
		if before != nil {
			p = before(p)
		}
		if array.DType == schema.Int24 {
			return int24ToFloat32(p, scale)
		}
		for number := range slices.Chunk(p, 8) {
			bits := binary.LittleEndian.Uint64(number)
			x := float64(bits)
			if array.DType == schema.Int64 {
				x = float64(int64(bits))
			}
			binary.LittleEndian.PutUint64(number, math.Float64bits(x*scale))
		}
		return p
	}
}

// int24ToFloat32 converts in place. It works from the end, so that it overwrites only what it has read.
func int24ToFloat32(p []byte, scale float64) []byte {
	wide := p[:len(p)/3*4]
	for i := len(p)/3 - 1; i >= 0; i-- {
		x := int32(p[3*i]) | int32(p[3*i+1])<<8 | int32(int8(p[3*i+2]))<<16
		binary.LittleEndian.PutUint32(wide[4*i:], math.Float32bits(float32(float64(x)*scale)))
	}
	return wide
}
