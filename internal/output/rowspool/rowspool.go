// Package rowspool keeps a live spectrogram's rows in a temporary file. An output has one channel's
// rows after another's, so a row's place in it is not known until the input has ended.
package rowspool

import (
	"encoding/gob"
	"io"
	"math"
	"os"

	"github.com/fftq/fftq/internal/input/strided"
	"github.com/fftq/fftq/internal/metrics"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/peaks"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// Spool is the rows so far.
type Spool struct {
	file    *os.File
	encoder *gob.Encoder
	rows    int
	worst   schema.Metrics // of each channel, over all rows
}

// spooledRow is one row of all channels.
type spooledRow struct {
	Output []byte
	Run    schema.Run
}

// New returns an empty spool, which the caller must Close.
func New() (*Spool, error) {
	file, err := strided.Scratch()
	if err != nil {
		return nil, err
	}
	return &Spool{file: file, encoder: gob.NewEncoder(file)}, nil
}

// Close removes the file.
func (s *Spool) Close() { _ = s.file.Close() } // nothing needs its bytes any more

// Add appends the result of one row.
func (s *Spool) Add(result *schema.Result) error {
	if err := s.encoder.Encode(spooledRow{result.Output.Data, result.Run}); err != nil {
		return strided.ScratchError(err)
	}
	if s.rows == 0 {
		s.worst = result.Metrics
	}
	s.rows++
	metrics.KeepWorst(&s.worst, &result.Metrics)
	return nil
}

// Replay delivers the rows as the parts of one batch, whose task is given.
func (s *Spool) Replay(whole *op.Task, deliver func(producer.Part) error) error {
	decoder := gob.NewDecoder(io.NewSectionReader(s.file, 0, math.MaxInt64))
	for number := range s.rows {
		var row spooledRow
		if err := decoder.Decode(&row); err != nil {
			return strided.ScratchError(err)
		}
		for channel := range whole.Arrays {
			part := row.part(whole, number, channel)
			if number == s.rows-1 {
				part.Metrics = metrics.Of(&s.worst, channel)
			}
			if err := deliver(part); err != nil {
				return err
			}
		}
	}
	return nil
}

// part returns one channel of the row with that number.
func (r *spooledRow) part(whole *op.Task, number, channel int) producer.Part {
	part := producer.Part{First: channel, Run: r.Run}
	if channel > 0 { // the launches are counted once
		part.Run.Launches = 0
	}
	bins := whole.Out[1]
	if whole.Peaks != nil {
		table := peaks.Table{}.With(0, number*bins, peaks.TableOf(r.Output).Of(channel)...)
		part.Output = schema.Array{DType: schema.Float64, Shape: table.Shape(), Data: table.Bytes()}
		return part
	}
	bytes := bins * whole.OutType.Size()
	part.Offset = number * bytes
	part.Output = schema.Array{DType: schema.DType(whole.OutType), Shape: []int{1, 1, bins}, Data: r.Output[channel*bytes:][:bytes]}
	return part
}
