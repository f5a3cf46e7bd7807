package op

import (
	"cmp"
	"math"
	"slices"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/peaks"
	"github.com/fftq/fftq/internal/sample"
)

// The step peaks comes last, and runs on the host. It replaces the output by a table of the peaks along its last axis.

const peaksGroup = "Peaks"

// MaxPeaks is the largest value of the parameter peaks.
const MaxPeaks = 1_000_000

var (
	peakCount = param.New(param.Spec{
		Key: "peaks", Kind: param.Count,
		Group: peaksGroup, Placeholder: "N", Help: "List the N highest peaks of each array or row",
	}, func(count int) error {
		if count > MaxPeaks {
			return badJob("peaks is %d; at most %d are allowed", count, MaxPeaks)
		}
		return nil
	})
	threshold = param.New(param.Spec{
		Key: "threshold", Kind: param.Number,
		Group: peaksGroup, Placeholder: "V", Help: "List the peaks that reach this value",
	}, between("threshold", "a number", -math.MaxFloat64, math.MaxFloat64))
	// distance counts elements. Its flag is the command's own, since that also takes seconds and hertz.
	distance = param.New[int](param.Spec{Key: "distance", Kind: param.Count}, nil)
	// PeakLimit makes a job fail if its table has more rows. It bounds what a detached batch stores.
	PeakLimit = param.New[int](param.Spec{Key: "peak_limit", Kind: param.Count}, nil)
)

var peakParams = []param.Use{peakCount.Optional(), threshold.Optional(), distance.Optional(), PeakLimit.Optional()}

func findsPeaks(p param.Values) bool { return peakCount.In(p) || threshold.In(p) }

func checkPeaks(p param.Values) error {
	for _, key := range []string{distance.Key, PeakLimit.Key} {
		if p[key] != nil && !findsPeaks(p) {
			return badJob("%s needs peaks or threshold", key)
		}
	}
	return nil
}

func (t *Task) shapePeaks() error {
	p := t.Params
	switch {
	case !findsPeaks(p):
		return nil
	case t.Rank > 1:
		return badJob("peaks and threshold need rank 1, and rank is %d", t.Rank)
	case t.OutType.IsComplex():
		return badJob("peaks and threshold need real values, and value is complex; use magnitude")
	}
	t.Peaks = &peaks.Rule{Count: peakCount.Of(p), Threshold: math.Inf(-1), Distance: min(distance.Of(p), maxLength)}
	if threshold.In(p) {
		t.Peaks.Threshold = threshold.Of(p)
	}
	return nil
}

// CutsPeakAxis reports whether a cut of the signal goes through the axis that peaks are sought along. Its pieces then give candidates.
func (t *Task) CutsPeakAxis() bool {
	return t.Peaks != nil && t.Merge == Concatenate && len(t.Out) == 1
}

func (t *Task) givesCandidates() bool { return t.IsPiece && t.CutsPeakAxis() }

// HasBoundedTable reports whether the parameter peaks bounds the table. Distance may make a piece's candidates many more.
func (t *Task) HasBoundedTable() bool {
	return t.Peaks.Count > 0 && (!t.givesCandidates() || t.Peaks.Distance <= 1)
}

// MaxResultBytes returns the most bytes that one array adds to the job's output. Without peaks, that is OutBytes.
func (t *Task) MaxResultBytes() int {
	if t.Peaks == nil {
		return t.OutBytes()
	}
	perRow := *t.lastLength()/2 + 1
	if t.HasBoundedTable() {
		perRow = min(perRow, t.Peaks.Count)
	}
	if t.givesCandidates() {
		perRow += peaks.EdgeEntries
	}
	return sample.Product(sample.Product(peaks.RowBytes, perRow), t.Out[:len(t.Out)-1]...)
}

// ComparePeaks gives the order of one array's peaks in a table: row by row, and within a row as peaks.Finder gives them.
func (t *Task) ComparePeaks(a, b peaks.Peak) int {
	length := *t.lastLength()
	return cmp.Or(cmp.Compare(a.Index/length, b.Index/length), t.Peaks.Compare(a, b))
}

// FindPeaks returns the table of some arrays' values, which have the type OutType. They may be just some rows of one array.
func (t *Task) FindPeaks(values []byte) (peaks.Table, error) {
	var table peaks.Table
	if t.OutType == sample.Float32 {
		table = findPeaks(t, device.View[float32](values))
	} else {
		table = findPeaks(t, device.View[float64](values))
	}
	if limit := PeakLimit.Of(t.Params); limit > 0 && table.Len() > limit {
		return nil, tooLarge("one job found %d peaks or candidates, and may store %d; give a higher threshold, or do not detach", table.Len(), limit)
	}
	return table, nil
}

func findPeaks[T device.Float](t *Task, values []T) peaks.Table {
	find := peaks.Find[T]
	if t.givesCandidates() {
		find = peaks.Candidates[T]
	}
	perArray := sample.Product(1, t.Out...)
	table := peaks.Table{}
	start := 0
	for row := range slices.Chunk(values, *t.lastLength()) {
		table = table.With(start/perArray, start%perArray, find(row, *t.Peaks)...)
		start += len(row)
	}
	return table
}
