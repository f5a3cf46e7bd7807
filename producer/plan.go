package producer

import (
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/split"
	"github.com/fftq/fftq/schema"
)

// plan writes the jobs of a batch, as package split has cut it.
type plan struct {
	job   schema.Job // the whole batch, without the samples of its main input
	sizes schema.Sizes
	split *split.Plan

	params schema.Params // of every job, but for a piece's span
}

func newPlan(job *schema.Job, sizes schema.Sizes, splitPlan *split.Plan) *plan {
	p := &plan{job: *job, sizes: sizes, split: splitPlan, params: job.Params}
	p.job.Input.Data = nil

	task := splitPlan.Task
	if splitPlan.FramesPerPiece > 0 {
		p.params = sizes.Params // a piece is shorter than its signal, and would get other defaults
	}
	if splitPlan.AveragesPieces() {
		name, omitted := task.TermJob()
		p.job.Op = schema.Op(name)
		p.job.Output = nil
		for _, key := range omitted {
			param.Field(&p.params, key).SetZero()
		}
	}
	for _, paired := range task.Paired {
		param.Field(&p.params, paired.Channel.Key).SetZero() // each job carries the channel's samples instead
	}
	return p
}

// limitPeaks bounds each job's table of peaks, if nothing else does. The
// results of a detached batch must all fit in their stream, or workers would wait for ever.
func (p *plan) limitPeaks() {
	_, first := p.jobAt(0)
	sizes, err := first.Sizes()
	if err != nil { // the caller finds that too
		return
	}
	if task := op.TaskOf(sizes); task.Peaks != nil && !task.HasBoundedTable() && p.params.PeakLimit == 0 {
		p.params.PeakLimit = max(usualPeaks, op.MaxPeaks/max(1, p.split.Jobs()))
	}
}

// jobAt returns the job that begins at a unit, without its inputs' samples.
func (p *plan) jobAt(first int) (split.Job, schema.Job) {
	planned := p.split.JobAt(first)
	return planned, p.jobOf(&planned)
}

// jobOf writes a job of the plan, without its inputs' samples.
func (p *plan) jobOf(planned *split.Job) schema.Job {
	job := p.job
	job.Params = p.params
	if planned.Span != nil {
		job.Params.Span = (*schema.Span)(planned.Span)
		job.Params.Position = planned.Position
	}
	job.Input = sliceOf(&p.job.Input, planned.Inputs[0])
	job.Output = rangeOf(p.job.Output, planned.FirstArray*p.sizes.OutBytes+planned.OutOffset, planned.OutBytes)

	if paired := p.split.Task.Paired; paired != nil {
		job.Inputs = map[string]*schema.Array{}
		for i, input := range paired {
			job.Inputs[input.Name] = new(sliceOf(p.sourceOf(input), planned.Inputs[1+i]))
		}
	}
	return job
}

// sourceOf returns the batch's array that holds a paired input.
func (p *plan) sourceOf(input op.PairedInput) *schema.Array {
	if input.IsChannel {
		return &p.job.Input
	}
	return p.job.Inputs[input.Name]
}

// sliceOf describes a job's range of an array. It has no samples.
func sliceOf(whole *schema.Array, samplesAt split.Range) schema.Array {
	return schema.Array{
		DType:  whole.DType,
		Shape:  samplesAt.Shape,
		Offset: whole.Offset,
		Scale:  whole.Scale,
		File:   rangeOf(whole.File, samplesAt.Offset, samplesAt.Bytes),
	}
}

// rangeOf returns some of a file's range, or nil if there is no file.
func rangeOf(file *schema.File, offset, bytes int) *schema.File {
	if file == nil {
		return nil
	}
	within := *file
	within.Offset += offset
	within.Bytes = bytes
	return &within
}
