// Package gaps finds what a batch's parts have left out, and makes parts of NaN to stand in its place.
package gaps

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// A Finder takes a batch's parts in any order.
type Finder struct {
	sizes     schema.Sizes
	hasValues bool   // the parts hold the output's values, and not peaks
	output    []span // in bytes
	arrays    []span // those that have a status
}

// span runs from start to just before end.
type span struct{ start, end int }

// NewFinder returns a finder for a batch. hasValues is false if its parts hold only peaks.
func NewFinder(sizes schema.Sizes, hasValues bool) *Finder {
	return &Finder{sizes: sizes, hasValues: hasValues}
}

// Add notes what a part covers.
func (f *Finder) Add(part producer.Part) {
	start := part.First*f.sizes.OutBytes + part.Offset
	f.output = with(f.output, span{start, start + len(part.Output.Data)})
	f.arrays = with(f.arrays, span{part.First, part.First + len(part.Metrics.Status)})
}

func with(spans []span, added span) []span {
	switch last := len(spans) - 1; {
	case added.start == added.end:
		return spans
	case last >= 0 && spans[last].end == added.start:
		spans[last].end = added.end
		return spans
	}
	return append(spans, added)
}

// fillBytes is the most output in one part of Fill.
const fillBytes = 1 << 20

// Fill calls add with NaN for all the output that no part had, and then with the status Missing for each array that had none.
func (f *Finder) Fill(add func(producer.Part) error) error {
	if f.hasValues {
		nans := f.nans()
		for _, gap := range between(f.output, f.sizes.Arrays*f.sizes.OutBytes, fillBytes) {
			part := producer.Part{First: gap.start / f.sizes.OutBytes, Offset: gap.start % f.sizes.OutBytes}
			part.Output.Data = nans[:gap.end-gap.start]
			if err := add(part); err != nil {
				return err
			}
		}
	}
	for _, gap := range between(f.arrays, f.sizes.Arrays, fillBytes) {
		statuses := slices.Repeat([]schema.ArrayStatus{schema.Missing}, gap.end-gap.start)
		if err := add(producer.Part{First: gap.start, Metrics: schema.Metrics{Status: statuses}}); err != nil {
			return err
		}
	}
	return nil
}

// nans returns fillBytes of NaN, in the output's precision.
func (f *Finder) nans() []byte {
	nan := binary.LittleEndian.AppendUint64(nil, math.Float64bits(math.NaN()))
	if f.sizes.OutType == schema.Float32 || f.sizes.OutType == schema.Complex64 {
		nan = binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(math.NaN())))
	}
	return bytes.Repeat(nan, fillBytes/len(nan))
}

// between returns what the spans leave of 0 to total, in stretches of up to maxLength.
func between(spans []span, total, maxLength int) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var gaps []span
	at := 0
	for _, next := range append(spans, span{total, total}) {
		for ; at < next.start; at += maxLength {
			gaps = append(gaps, span{at, min(at+maxLength, next.start)})
		}
		at = next.end
	}
	return gaps
}
