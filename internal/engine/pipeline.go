package engine

import (
	"context"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/engine/schedule"
	"github.com/fftq/fftq/internal/engine/verify"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/schema"
)

// pipeline is a job's stages, each connected to the memory that it reads and writes.
type pipeline struct {
	stages []*stageRun

	output   []byte // the result's
	outBytes int    // of one array
	// padded is where the last stage stores its rows, if an array's rows give more than the
	// array's output. The last block of a convolution does. It is nil otherwise.
	padded      []byte
	paddedBytes int // of one array
}

// stageRun is one stage of a pipeline.
type stageRun struct {
	task     *schedule.Task
	launcher *schedule.Launcher
	host     *schedule.Launcher // for the host step
	judge    *verify.Judge
	counted  bool     // whether its launches count in the result's run
	interim  *interim // nil in the last stage
}

// newPipeline connects the stages. It adds each stage's interim values to inputs, for the next stage to read.
func (e *Engine) newPipeline(stages []*program.Stage, inputs map[string]schedule.Input, tolerance *float64, result *schema.Result) *pipeline {
	arrays := len(result.Metrics.Status)
	p := &pipeline{output: result.Output.Data, outBytes: len(result.Output.Data) / arrays}
	for i, stage := range stages {
		task := schedule.NewTask(stage, inputs)
		s := &stageRun{task: task, launcher: e.main, host: e.host, counted: true}
		if stage.OnlyRounds() { // that is not worth a trip to the device
			s.launcher = e.host
			s.counted = false
		}
		if stage.Sums != nil && s.launcher == e.host {
			// On a CPU the same job must give the same bytes, so timing must not decide which frames are added first.
			task.FixedRows = e.host.SummingLaunch(task)
		}

		var readers []verify.Input
		for _, name := range stage.Program.Inputs {
			readers = append(readers, inputs[name].From)
		}
		s.judge = verify.NewJudge(stage, readers, &result.Output, &result.Metrics, tolerance, e.level)
		task.Done = s.takeLaunch

		if i == len(stages)-1 {
			task.Outputs[0] = p.storeFor(task, arrays)
		} else {
			s.interim = newInterim(stage, task, arrays)
			inputs[program.Interim] = schedule.Input{Source: s.interim.source}
		}
		p.stages = append(p.stages, s)
	}
	return p
}

// storeFor returns the memory that the last stage stores its rows in.
func (p *pipeline) storeFor(task *schedule.Task, arrays int) []byte {
	p.paddedBytes = task.WholeExtent(0).Bytes()
	if p.paddedBytes == p.outBytes {
		return p.output
	}
	if arrays == 1 && cap(p.output) >= p.paddedBytes {
		return p.output[:p.paddedBytes]
	}
	p.padded = make([]byte, arrays*p.paddedBytes)
	return p.padded
}

// run computes and judges the arrays from first up to end.
func (p *pipeline) run(ctx context.Context, first, end int, counters *schedule.Counters) error {
	for _, s := range p.stages {
		if err := s.run(ctx, first, end, counters); err != nil {
			return err
		}
	}
	if p.padded != nil {
		for array := first; array < end; array++ {
			copy(p.output[array*p.outBytes:][:p.outBytes], p.padded[array*p.paddedBytes:])
		}
	}
	return nil
}

func (s *stageRun) run(ctx context.Context, first, end int, counters *schedule.Counters) error {
	if !s.counted {
		counters = new(schedule.Counters)
	}
	rows := s.task.RowsPerArray()
	if err := s.launcher.Run(ctx, s.task, first*rows, end*rows, counters); err != nil {
		return err
	}
	if s.interim != nil {
		return s.interim.finish(ctx, s.host, first, end)
	}
	return nil
}

// takeLaunch receives a launch that has run.
func (s *stageRun) takeLaunch(firstRow int, l *device.Launch) {
	s.judge.Judge(firstRow, l)
	if s.interim != nil {
		s.interim.add(firstRow, l)
	}
}
