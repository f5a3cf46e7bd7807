package devicetest

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"

	"github.com/fftq/fftq/schema"
)

// This file defines the steps after an operation, but for peaks.

// stepsAfter takes them on one line of its output.
func stepsAfter(job *schema.Job, line []complex128) []complex128 {
	p := &job.Params
	takeValue(line, valueOf(job))
	if half := (len(line) + 1) / 2; p.Shift {
		line = slices.Concat(line[half:], line[:half])
	}
	switch {
	case p.Bins != nil:
		line = line[p.Bins.From:cmp.Or(p.Bins.To, len(line))]
	case p.Band != nil:
		line = withinBand(job, line)
	}
	switch {
	case p.Filters != nil:
		line = product(line, p.Filters, 1, len(line))
	case p.Bands != "":
		line = inBands(job, line)
	}
	if p.DB {
		floor := *cmp.Or(p.DBFloor, new(-1000.0))
		for k, v := range line {
			line[k] = complex(max(floor, decibelsPerDecade(job)*math.Log10(real(v))), 0)
		}
	}
	return line
}

// givesRealValues reports whether the operation itself takes a power or a magnitude.
func givesRealValues(job *schema.Job) bool {
	return job.Op == schema.PSD || job.Op == schema.Spectrogram || job.Op == schema.Coherence
}

// valueOf returns the value that is taken of the operation's output, or "" for none.
func valueOf(job *schema.Job) string {
	switch p := &job.Params; {
	case givesRealValues(job):
		return ""
	case p.Value != "":
		return p.Value
	case p.Bands != "" && job.Op != schema.CSD:
		return "power"
	case p.DB:
		return "magnitude"
	}
	return ""
}

func takeValue(line []complex128, value string) {
	for k, v := range line {
		switch value {
		case "magnitude":
			line[k] = complex(cmplx.Abs(v), 0)
		case "power":
			line[k] = v * cmplx.Conj(v)
		case "phase":
			line[k] = complex(cmplx.Phase(v), 0)
		}
	}
}

func decibelsPerDecade(job *schema.Job) float64 {
	isPower := givesRealValues(job) || job.Op == schema.CSD || valueOf(job) == "power"
	if isPower && job.Params.Scaling != "amplitude" {
		return 10
	}
	return 20
}

// frequencyScale is what the bins of a job's spectrum stand for.
type frequencyScale struct {
	rate, centre float64
	points       int
	twoSided     bool
}

func frequencyScaleOf(job *schema.Job) frequencyScale {
	p := &job.Params
	return frequencyScale{
		rate:     cmp.Or(p.FS, 1),
		centre:   *cmp.Or(p.FC, new(0.0)),
		points:   cmp.Or(p.NFFT, job.Input.Shape[len(job.Input.Shape)-1]),
		twoSided: job.Input.DType.IsComplex() || job.Op == schema.FFT,
	}
}

func (f frequencyScale) binWidth() float64 { return f.rate / float64(f.points) }

// offset returns how far a bin is from the centre, in Hz.
func (f frequencyScale) offset(bin int) float64 {
	if f.twoSided && 2*bin >= f.points {
		bin -= f.points
	}
	return float64(bin) * f.binWidth()
}

// withinBand returns the bins that lie in the job's band, by ascending frequency.
func withinBand(job *schema.Job, line []complex128) (kept []complex128) {
	scale, band := frequencyScaleOf(job), job.Params.Band
	var bins []int
	for bin := range line {
		if hertz := scale.centre + scale.offset(bin); hertz >= band.Low && hertz <= band.High {
			bins = append(bins, bin)
		}
	}
	slices.SortFunc(bins, func(a, b int) int { return cmp.Compare(scale.offset(a), scale.offset(b)) })
	for _, bin := range bins {
		kept = append(kept, line[bin])
	}
	return kept
}
