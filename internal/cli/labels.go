package cli

import (
	"math"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/schema"
)

// labels are what collect needs for axes and plots, and the job does not hold. They are
// stored as a detached batch's meta, so later releases must be able to read them.
type labels struct {
	Center      float64  `msgpack:"fc,omitempty"`
	IQ          bool     `msgpack:"iq,omitempty"`
	Channels    []string `msgpack:"channels,omitempty"`
	Title       string   `msgpack:"title,omitempty"`
	File        string   `msgpack:"file,omitempty"`
	Unit        string   `msgpack:"unit,omitempty"`
	FirstSample int      `msgpack:"first_sample,omitempty"`
	Length      int      `msgpack:"length,omitempty"`

	// These two change the output, so their keys are ones that a library client's own meta will not have.
	Peaks       *peakLabels `msgpack:"collect_finds_peaks,omitempty"`   // nil unless the jobs return values, and collect finds the peaks
	TunedLength int         `msgpack:"collect_retunes_every,omitempty"` // --length, with --tune

	// These are for one of a folder's files.
	Stem   string `msgpack:"stem,omitempty"`   // how its outputs' paths begin within the output folder
	Format string `msgpack:"format,omitempty"` // --output-format
	Error  string `msgpack:"error,omitempty"`  // why it could not be read; its job is then empty
}

// peakLabels are a job's params of the same names.
type peakLabels struct {
	Peaks     int      `msgpack:"peaks,omitempty"`
	Threshold *float64 `msgpack:"threshold,omitempty"`
	Distance  int      `msgpack:"distance,omitempty"`
}

func labelsOf(b *axes.Batch) labels {
	l := labels{Center: b.Center, IQ: b.IQ, Channels: b.Channels, Title: b.Title, Unit: b.Unit, FirstSample: b.FirstSample}
	if b.Job.Params.Tune != nil {
		l.TunedLength = b.Length
	}
	if seeksPeaks(b.Job) || b.PeakTask != nil { // every job carries the labels, and only a table needs these
		l.File = b.File
		l.Length = b.Length
	}
	if b.PeakTask != nil {
		rule := b.PeakTask.Peaks
		l.Peaks = &peakLabels{Peaks: rule.Count, Distance: rule.Distance}
		if !math.IsInf(rule.Threshold, -1) {
			l.Peaks.Threshold = &rule.Threshold
		}
	}
	return l
}

func (l labels) encode() []byte {
	meta, _ := msgpack.Marshal(l) // these types always encode
	return meta
}

func decodeLabels(job *schema.Job) labels {
	var l labels
	_ = msgpack.Unmarshal(job.Meta, &l) // a batch from a library client has another meta or none, and so no labels
	return l
}

// describeDetached rebuilds a detached batch's description from its job, and the labels in the job's meta.
func describeDetached(job *schema.Job) (*axes.Batch, error) {
	l := decodeLabels(job)
	b := &axes.Batch{
		Job: askedJob(job, l), Rate: job.Params.FS, Center: l.Center, IQ: l.IQ, Channels: l.Channels,
		Title: l.Title, File: l.File, Unit: l.Unit, FirstSample: l.FirstSample, Length: l.Length,
	}
	if job.Params.Tune != nil {
		b.Length = l.TunedLength
	}
	if l.Peaks == nil {
		return b, nil
	}
	return b, b.ReturnValues()
}

// askedJob returns a copy of a detached job, with any search for peaks that was left to collect.
func askedJob(job *schema.Job, l labels) *schema.Job {
	asked := new(*job)
	if l.Peaks != nil {
		asked.Params.Peaks = l.Peaks.Peaks
		asked.Params.Threshold = l.Peaks.Threshold
		asked.Params.Distance = l.Peaks.Distance
	}
	return asked
}
