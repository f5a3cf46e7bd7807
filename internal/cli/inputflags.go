package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/fftq/fftq/internal/input/csv"
	"github.com/fftq/fftq/internal/input/recording"
	"github.com/fftq/fftq/internal/output/report"
)

type inputFlags struct {
	FS     *hertz `name:"fs" placeholder:"HZ" help:"The sample rate, such as 48000 or 2.4M (default: the file's)."`
	FC     *hertz `name:"fc" placeholder:"HZ" help:"The centre frequency, such as 1090MHz (default: the file's)."`
	IQ     *bool  `name:"iq" negatable:"" help:"Pair real channels or columns as I and Q (default: if the file says so)."`
	Length count  `placeholder:"N" help:"Cut each channel into a batch of arrays of N samples."`
	Format string `placeholder:"NAME" help:"npy, npz, mat, wav, flac, sigmf, csv, or raw: cu8, cs8, cu16, cs16, cs32, cf32, cf64, u8, s8, u16, s16, s32, f32 or f64 (default: by the extension)."`
	Axis   *int   `placeholder:"N" help:"The axis of an array that is time (default: the last, and for MATLAB the first)."`
	Shape  shape  `placeholder:"N,..." help:"The shape of a raw file; one length may be -1."`
	Order  string `enum:",C,F" default:"" placeholder:"C|F" help:"Its order (default: C)."`
	Offset int64  `placeholder:"BYTES" help:"What to skip at its start."`

	Start    timeOrCount `placeholder:"TIME|N" help:"Leave out what comes before this time, such as 600s, or this many samples."`
	Duration timeOrCount `placeholder:"TIME|N" help:"Read only this much time, or this many samples (default: to the end)."`
	Unit     string      `placeholder:"NAME" help:"The unit of the samples after --gain, such as g or Pa, for tables and plots."`

	IgnoreLength bool  `help:"Read a WAV to its end, whatever size its header declares."`
	Capture      count `placeholder:"N" help:"Read a SigMF recording from its Nth capture up to the next gap or change of frequency."`

	Columns    []string `placeholder:"COLUMN" help:"A table's channels, by name or by number from 1."`
	TimeColumn string   `placeholder:"COLUMN" help:"Its column of times, or none."`
	SkipRows   *int     `placeholder:"N" help:"The rows to skip at its start."`
	Encoding   string   `placeholder:"NAME" help:"Its text's encoding, such as windows-1252 (default: UTF-8)."`
}

// shape is a list of lengths, written as 2,-1. In a plain []int, kong would take the -1 for a flag.
type shape []int

func (s *shape) UnmarshalText(text []byte) error {
	for field := range strings.SplitSeq(string(text), ",") {
		length, err := strconv.Atoi(field)
		if err != nil {
			return fmt.Errorf("%q is not a shape like 23,256 or 2,-1", text)
		}
		*s = append(*s, length)
	}
	return nil
}

const maxUnitLength = 32

// Validate negates its comparisons so that they refuse NaN too.
func (f *inputFlags) Validate() error {
	switch o := f.options(); {
	case o.Rate != nil && !(*o.Rate > 0 && *o.Rate < math.Inf(1)):
		return errors.New("--fs must be a rate above 0, such as 48000 or 2.4M")
	case o.Center != nil && !(math.Abs(*o.Center) < math.Inf(1)):
		return errors.New("--fc must be a finite number, such as 1090MHz")
	case f.Duration.given && o.Duration == (recording.Time{}):
		return errors.New("--duration must be above 0")
	case utf8.RuneCountInString(f.Unit) > maxUnitLength || report.Printable(f.Unit) != f.Unit:
		return fmt.Errorf("--unit must be a name of up to %d printable characters, such as g or Pa", maxUnitLength)
	}
	return nil
}

func (f *inputFlags) options() recording.Options {
	return recording.Options{
		Format: f.Format, Shape: f.Shape, Order: f.Order, Offset: f.Offset, Axis: f.Axis, Length: int(f.Length),
		Rate: (*float64)(f.FS), Center: (*float64)(f.FC), IQ: f.IQ, IgnoreLength: f.IgnoreLength, Capture: int(f.Capture),
		Start: f.Start.Time, Duration: f.Duration.Time,
		Table: csv.Options{Columns: f.Columns, TimeColumn: f.TimeColumn, SkipRows: f.SkipRows, Encoding: f.Encoding},
	}
}
