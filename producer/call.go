package producer

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/schema"
)

// maxCallWork is the most work in a call, in units of N log₂ N. A CPU does that well
// within the time after which a silent call is given up, so no job is computed twice for being slow.
const maxCallWork = 5e7

// fitsCall reports whether the batch is one small, quick job.
func (s *sender) fitsCall() bool {
	plan, task := s.plan.split, s.plan.split.Task
	return plan.Jobs() == 1 && plan.FramesPerPiece == 0 && !s.usesBlobs() &&
		s.callBytes() <= smallBytes && float64(task.Arrays)*task.Work() <= maxCallWork
}

// callBytes returns the larger of a call's samples and its result's.
func (s *sender) callBytes() int {
	task := s.plan.split.Task
	return max(s.inputBytes()+s.params.inlineBytes, task.Arrays*(task.MaxResultBytes()+task.MetricBytes()))
}

// call sends a batch that is in memory to a worker as one request, and returns the result of its one job.
// It returns neither a result nor an error if the batch has to go another way.
func (s *sender) call(ctx context.Context, samples []byte) (*schema.Result, error) {
	p := s.producer
	if p.transport == Stored || p.alive.Err() != nil || !s.fitsCall() {
		return nil, nil
	}
	r := s.routes[int(p.callTurns.Add(1))%len(s.routes)]
	trial, whyNot := r.calls.check(time.Now())
	defer trial.end()
	if whyNot != "" || r.queue.SharesResults() {
		return nil, nil
	}

	job := s.callJob(samples)
	memory := p.buffers.Get().(*[]byte)
	*memory = schema.AppendJob((*memory)[:0], &job)
	reply, err := r.queue.Call(ctx, *memory, s.callBytes())
	p.buffers.Put(memory)
	if ctx.Err() != nil {
		return nil, newAssembly(s.plan.split).missing(context.Cause(ctx))
	}
	var result *schema.Result
	if err == nil {
		result, err = schema.DecodeResult(reply)
	}
	if err != nil {
		p.log.Debug("storing small jobs for a while, since a call got no answer", zap.Error(err))
		r.calls.begin(time.Now(), err.Error())
		return nil, nil
	}
	trial.succeed()

	err = checkResult(&job, result)
	if refusal, ok := errors.AsType[*schema.Error](err); ok && refusal.Code == schema.Busy {
		return nil, nil
	}
	if err == nil && result.Output.Blob != nil {
		err = errors.New("a worker has answered a call with a blob")
	}
	return result, err
}

// callJob returns the batch's one job, with its samples.
func (s *sender) callJob(samples []byte) schema.Job {
	planned, job := s.plan.jobAt(0)
	job.ID = cmp.Or(job.ID, s.tag)
	job.Meta = nil
	job.AllowBlob = false
	for i, input := range place.Inputs(&job) {
		source := samples
		if i > 0 && !s.plan.split.Task.Paired[i-1].IsChannel {
			source = s.plan.sourceOf(s.plan.split.Task.Paired[i-1]).Data
		}
		input.Data = source[planned.Inputs[i].Offset:][:planned.Inputs[i].Bytes]
	}
	return job
}
