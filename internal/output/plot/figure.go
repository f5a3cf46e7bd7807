package plot

import (
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/internal/output/peaktable"
	"github.com/fftq/fftq/schema"
)

// A figure is what a plot shows of an output.
type figure struct {
	*axes.Output // as a file holds it
	data         *io.SectionReader
	coherence    *io.SectionReader // of a transfer function; nil if the output has none
	logFrequency bool

	arrays   []int            // those that are drawn
	drawable int              // how many would be drawn if there were space for all
	peaks    []peaktable.Peak // of the drawn arrays
}

func newFigure(o *axes.Output, data *io.SectionReader, options Options) (*figure, error) {
	kept, err := o.WithoutCoherence()
	if err != nil {
		return nil, err
	}
	f := &figure{Output: kept, data: o.BytesWithoutCoherence(data), coherence: o.CoherenceBytes(data), logFrequency: options.LogFrequency}
	if isImage(kept) {
		f.chooseArrays(maxPanels)
	} else {
		f.chooseArrays(len(lineColours()))
	}
	for _, peak := range options.Peaks {
		if slices.Contains(f.arrays, peak.Array%f.Sizes.Arrays) {
			f.peaks = append(f.peaks, peak)
		}
	}
	return f, nil
}

// chooseArrays takes the first arrays. It passes over a channel's ratio to itself, which is 1 throughout, if there are others.
func (f *figure) chooseArrays(most int) {
	for array := range f.Sizes.Arrays {
		reference, isChannel := f.Reference(array)
		isTrivial := f.Task.Quantity.IsRatio && isChannel && reference == array%f.Task.InputArrays
		if isTrivial && f.Task.InputArrays > f.Task.Period {
			continue
		}
		f.drawable++
		if len(f.arrays) < most {
			f.arrays = append(f.arrays, array)
		}
	}
}

// hasNames reports whether the arrays' names are worth drawing.
func (f *figure) hasNames() bool { return f.Sizes.Arrays > 1 || f.Named() }

// label names an array. Where --reference or a table of peaks counts channels from 1, so does the plot.
func (f *figure) label(array int) string {
	if f.Named() || len(f.Task.Paired) == 0 && f.PeakFinder() == nil {
		return f.Name(array)
	}
	return "channel " + f.Channel(array)
}

// cellsOfLastAxis divides the last axis, which the options may change.
func (f *figure) cellsOfLastAxis(pixels int) cellAxis {
	last := f.Last()
	if f.logFrequency && last.Listed == nil {
		return newLogCellAxis(last, pixels)
	}
	cells := newCellAxis(last, pixels)
	if last.Kind == op.Lag && len(f.Axes) == 1 {
		cells.lagRate = f.Rate
	}
	return cells
}

// notes name the operation, and say what the plot leaves out.
func (f *figure) notes(isReduced bool) []string {
	p := &f.Sizes.Params
	notes := []string{f.Task.Op.Name}
	if reference, isChannel := f.Reference(0); isChannel && f.Task.Period == 1 && !f.Task.ComparesAllPairs() {
		notes[0] += " vs " + f.label(reference)
	}
	if p.NPerSeg != 0 {
		notes = append(notes, fmt.Sprintf("frames of %d", p.NPerSeg))
	}
	if f.Task.Group > 1 {
		notes = append(notes, fmt.Sprintf("%s of %d", p.Average, min(f.Task.Group, f.Task.Grid.Count)))
	}
	if len(f.arrays) < f.drawable {
		notes = append(notes, fmt.Sprintf("first %d of %d arrays", len(f.arrays), f.drawable))
	}
	if f.hidesNegativeFrequencies() {
		notes = append(notes, "above 0 only")
	}
	if f.PeakFinder() != nil {
		notes = append(notes, humanize.Comma(int64(len(f.peaks)))+" "+english.PluralWord(len(f.peaks), "peak", "")+" marked")
	}
	if f.hasOnlyPeaks() {
		notes = append(notes, "other values not kept")
	} else if isReduced {
		notes = append(notes, "peak per pixel")
	}
	return notes
}

func (f *figure) hidesNegativeFrequencies() bool {
	first, _ := f.Last().Places()
	return f.logFrequency && f.Last().Listed == nil && f.Last().Coordinate(float64(first)) < 0
}

// isTransferFunction reports whether the figure has a magnitude and a phase to show.
func (f *figure) isTransferFunction() bool {
	return f.Job.Op == schema.Transfer && f.Sizes.OutType.IsComplex()
}
