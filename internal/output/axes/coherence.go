package axes

import "io"

// WithoutCoherence returns the output as a file holds it: without the coherence that a transfer function has for its plot.
func (o *Output) WithoutCoherence() (*Output, error) {
	if !o.Job.Params.WithCoherence {
		return o, nil
	}
	b := o.Batch
	b.Job = new(*o.Job)
	b.Job.Params.WithCoherence = false
	intervals := 0
	if o.Intervals != nil {
		intervals = o.Intervals.Len
	}
	return b.Output(intervals)
}

// BytesWithoutCoherence returns the packed bytes of WithoutCoherence, given those of the output.
func (o *Output) BytesWithoutCoherence(data *io.SectionReader) *io.SectionReader {
	if !o.Job.Params.WithCoherence {
		return data
	}
	return o.everyOtherRow(data, 0)
}

// CoherenceBytes returns what BytesWithoutCoherence leaves out, in the same form. It is nil if that is nothing.
func (o *Output) CoherenceBytes(data *io.SectionReader) *io.SectionReader {
	if !o.Job.Params.WithCoherence {
		return nil
	}
	return o.everyOtherRow(data, 1)
}

func (o *Output) everyOtherRow(data *io.SectionReader, first int64) *io.SectionReader {
	rows := alternateRows{data: data, rowBytes: int64(o.Sizes.OutBytes / 2), first: first}
	return io.NewSectionReader(rows, 0, data.Size()/2)
}

// alternateRows reads every second row of data, as if they lay side by side.
type alternateRows struct {
	data     io.ReaderAt
	rowBytes int64
	first    int64 // 0 or 1
}

func (r alternateRows) ReadAt(p []byte, offset int64) (int, error) {
	done := 0
	for done < len(p) {
		row := (offset + int64(done)) / r.rowBytes
		within := (offset + int64(done)) % r.rowBytes
		length := min(len(p)-done, int(r.rowBytes-within))
		n, err := r.data.ReadAt(p[done:done+length], (2*row+r.first)*r.rowBytes+within)
		done += n
		if err != nil {
			return done, err
		}
	}
	return done, nil
}
