package peaktable

import (
	"cmp"
	"io"
	"slices"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/peaks"
	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// Peak is a peak of one of the output's arrays. With intervals, the arrays count on through them.
type Peak struct {
	Array int
	peaks.Peak
}

// A Collector takes a batch's parts in any order. It keeps the first MaxRows peaks of the arrays that are not flagged.
type Collector struct {
	output *axes.Output
	task   *op.Task

	good    peakList
	waiting map[int]*peakList // by array, until the part with its status comes

	flaggedArrays map[int]bool // only for Search
	flaggedPeaks  int

	table *Table // nil until it is asked for
}

// peakList is some peaks, of which those far down the table may have been dropped.
type peakList struct {
	peaks   []Peak
	dropped int
}

// NewCollector returns nil if the batch seeks no peaks.
func NewCollector(o *axes.Output) *Collector {
	task := o.PeakFinder()
	if task == nil {
		return nil
	}
	return &Collector{output: o, task: task, waiting: map[int]*peakList{}, flaggedArrays: map[int]bool{}}
}

// NeedsSearch reports whether the parts hold values and not peaks. Search must then follow the last part.
func (c *Collector) NeedsSearch() bool { return c.output.Task.Peaks == nil }

// Add takes a part's peaks and its arrays' statuses.
func (c *Collector) Add(part producer.Part) {
	if c.NeedsSearch() {
		for i, status := range part.Metrics.Status {
			if status != schema.ArrayOK {
				c.flaggedArrays[part.First+i] = true
			}
		}
		return
	}
	table := peaks.TableOf(part.Output.Data)
	for row := range table.Len() {
		array, peak := table.Row(row)
		c.hold(part.First+array, 0, peak)
	}
	for i, status := range part.Metrics.Status {
		c.settle(part.First+i, status != schema.ArrayOK)
	}
}

// hold keeps an array's peaks until settle. It adds offset to their indexes.
func (c *Collector) hold(array, offset int, found ...peaks.Peak) {
	list := c.waiting[array]
	if list == nil {
		list = &peakList{}
		c.waiting[array] = list
	}
	for _, peak := range found {
		peak.Index += offset
		list.peaks = append(list.peaks, Peak{Array: array, Peak: peak})
	}
	c.bound(list)
}

// settle ends an array.
func (c *Collector) settle(array int, isFlagged bool) {
	list := c.waiting[array]
	delete(c.waiting, array)
	switch {
	case list == nil:
	case isFlagged:
		c.flaggedPeaks += len(list.peaks) + list.dropped
	default:
		c.good.peaks = append(c.good.peaks, list.peaks...)
		c.good.dropped += list.dropped
		c.bound(&c.good)
	}
}

// bound keeps a list from growing with the batch. It lets the list run over a while, since trimming has to sort.
func (c *Collector) bound(list *peakList) {
	if len(list.peaks) > 2*MaxRows {
		c.trim(list)
	}
}

// trim puts a list in the table's order, and drops what lies beyond the limit.
func (c *Collector) trim(list *peakList) {
	slices.SortFunc(list.peaks, func(a, b Peak) int {
		if a.Array != b.Array {
			return cmp.Compare(a.Array, b.Array)
		}
		return c.task.ComparePeaks(a.Peak, b.Peak)
	})
	kept := min(len(list.peaks), MaxRows)
	list.dropped += len(list.peaks) - kept
	list.peaks = list.peaks[:kept]
}

// searchBlock is how many values Search reads at a time.
const searchBlock = 1 << 16

// Search finds the peaks in the output's packed bytes, as the workers would have.
func (c *Collector) Search(data *io.SectionReader) error {
	o := c.output
	valueBytes := o.Sizes.OutType.Size()
	arrayLen := o.Sizes.OutBytes / valueBytes
	rowLen := o.Last().Len
	block := make([]byte, min(rowLen, searchBlock)*valueBytes)
	values := make([]float64, min(rowLen, searchBlock))

	for array := range int(data.Size()) / o.Sizes.OutBytes {
		for rowStart := 0; rowStart < arrayLen; rowStart += rowLen {
			finder := peaks.NewFinder(*c.task.Peaks)
			for first := 0; first < rowLen; first += len(values) {
				n := min(len(values), rowLen-first)
				offset := (array*arrayLen + rowStart + first) * valueBytes
				if _, err := data.ReadAt(block[:n*valueBytes], int64(offset)); err != nil {
					return err
				}
				for i := range n {
					values[i] = o.Number(block, i)
				}
				peaks.Scan(finder, values[:n])
				c.hold(array, rowStart, finder.Take()...)
			}
			c.hold(array, rowStart, finder.Finish()...)
		}
		c.settle(array, c.flaggedArrays[array])
	}
	return nil
}

// Peaks returns the peaks in the table's order: by array, then by row, and then as they were asked for.
func (c *Collector) Peaks() []Peak {
	c.trim(&c.good)
	return c.good.peaks
}

// Table returns the table of Peaks. Call it after the last part, since it is built only once.
func (c *Collector) Table() *Table {
	if c.table == nil {
		c.table = c.buildTable()
	}
	return c.table
}

func (c *Collector) buildTable() *Table {
	o := c.output
	found := c.Peaks()
	table := &Table{Rows: make([]Row, len(found)), OverLimit: c.good.dropped, Flagged: c.flaggedPeaks, HasUnit: o.Unit != ""}
	row := Row{File: cmp.Or(o.File, o.Title), Unit: o.ValueUnit()}
	if row.File == "-" { // that would look like an empty cell, and to a spreadsheet like a formula
		row.File = "stdin"
	}
	var ofArray *axes.Output
	for i, peak := range found {
		if i == 0 || peak.Array != found[i-1].Array {
			row.Channel = o.Channel(peak.Array % o.Sizes.Arrays)
			ofArray = o.OfArray(peak.Array)
		}
		row.Time, row.Frequency = locate(ofArray, peak)
		row.Value = shortest(peak.Value, o.Sizes.Precision)
		table.Rows[i] = row
	}
	return table
}
