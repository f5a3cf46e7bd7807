package split_test

import (
	"math"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/split"
	"github.com/fftq/fftq/internal/sample"
)

type planGiven struct {
	Batch  batch  `json:"batch"`
	Limits limits `json:"limits"`
}

// limits has no output file, which the Python client does not use. TestRandomPlans covers that.
type limits struct {
	MessageBytes  int `json:"message_bytes"`
	OverheadBytes int `json:"overhead_bytes"`
	MaxJobBytes   int `json:"max_job_bytes"`

	MaxJobWork    float64 `json:"max_job_work,omitempty"`
	InputsInFiles bool    `json:"inputs_in_files,omitempty"`
}

type planWant struct {
	Task taskRecord  `json:"task"`
	Plan planRecord  `json:"plan"`
	Jobs []jobRecord `json:"jobs"` // of a long list, only both ends and the middle
}

// taskRecord is all that the planner reads of a task.
type taskRecord struct {
	Arrays        int            `json:"arrays"`
	InShape       []int          `json:"in_shape"`
	InType        sample.DType   `json:"in_type"`
	OutShape      []int          `json:"out_shape"`
	OutType       sample.DType   `json:"out_type"`
	MetricBytes   int            `json:"metric_bytes"`
	Work          float64        `json:"work"` // rounded, since the last bits of a logarithm differ between machines
	N             []int          `json:"n,omitempty"`
	Grid          gridRecord     `json:"grid,omitzero"`
	Merge         string         `json:"merge"`
	Term          *termRecord    `json:"term,omitempty"`
	Group         int            `json:"group,omitempty"`
	RowsPerFrame  int            `json:"rows_per_frame,omitempty"` // absent if it is 1
	InterimBytes  int            `json:"interim_bytes,omitempty"`
	NeedsPosition bool           `json:"needs_position,omitempty"`
	Peaks         *peaksRecord   `json:"peaks,omitempty"`
	PairedTypes   []sample.DType `json:"paired_types,omitempty"`
	Period        int            `json:"period,omitempty"`
	Params        []paramRecord  `json:"param_bytes,omitempty"`
}

type termRecord struct {
	Length int          `json:"length"`
	DType  sample.DType `json:"dtype"`
}

type peaksRecord struct {
	Threshold *float64 `json:"threshold,omitempty"`
	Distance  int      `json:"distance,omitempty"`
	Count     int      `json:"count,omitempty"`
}

type gridRecord struct {
	Start   int  `json:"start"`
	Hop     int  `json:"hop"`
	Length  int  `json:"length"`
	Count   int  `json:"count"`
	Samples int  `json:"samples"`
	Reflect bool `json:"reflect,omitempty"`
}

type paramRecord struct {
	Key   string `json:"key"`
	Bytes int    `json:"bytes"`
}

type planRecord struct {
	UnitsPerJob    int      `json:"units_per_job"`
	FramesPerPiece int      `json:"frames_per_piece"`
	Units          int      `json:"units"`
	Jobs           int      `json:"jobs"`
	JobsPerBundle  int      `json:"jobs_per_bundle"` // at most, and only up to 1000
	LargeParams    []string `json:"large_params"`
	InlineBytes    int      `json:"inline_bytes"`
	LargeBytes     int      `json:"large_bytes"`
	MaxInputBytes  []int    `json:"max_input_bytes"`
}

type jobRecord struct {
	Number     int           `json:"number"`
	First      int           `json:"first"`
	Units      int           `json:"units"`
	FirstArray int           `json:"first_array"`
	Span       *spanRecord   `json:"span"`
	Position   *int          `json:"position,omitempty"`
	Inputs     []rangeRecord `json:"inputs"`
	OutOffset  int           `json:"out_offset"`
	OutBytes   int           `json:"out_bytes"`
}

type spanRecord struct {
	Start int `json:"start"`
	Count int `json:"count"`
}

type rangeRecord struct {
	Shape  []int `json:"shape"`
	Offset int   `json:"offset"`
	Bytes  int   `json:"bytes"`
}

var mergeNames = map[op.Merge]string{op.Uncut: "uncut", op.Concatenate: "concatenate", op.Mean: "mean", op.Maximum: "maximum", op.Median: "median"}

func TestPlansMatchTheFixtures(t *testing.T) {
	checkFixtures(t, "plans.json", func(t *testing.T, given planGiven) planWant {
		limits := split.Limits{
			MessageBytes:  given.Limits.MessageBytes,
			OverheadBytes: given.Limits.OverheadBytes,
			MaxJobBytes:   given.Limits.MaxJobBytes,
			MaxJobWork:    given.Limits.MaxJobWork,
			InputsInFiles: given.Limits.InputsInFiles,
		}
		plan := split.NewPlan(given.Batch.task(t), limits)
		checkProperties(t, plan, limits)
		return planWant{Task: recordTask(plan.Task), Plan: recordPlan(plan), Jobs: recordJobs(plan)}
	})
}

func TestEveryOperationHasAFixture(t *testing.T) {
	cases := readFixtures[planGiven, planWant](t, "plans.json")
	for _, name := range op.Names(nil) {
		isOfOperation := func(c fixture[planGiven, planWant]) bool { return c.Given.Batch.Op == name }
		if !slices.ContainsFunc(cases, isOfOperation) {
			t.Errorf("testdata/plans.json has no case of %s", name)
		}
	}
}

func recordTask(task *op.Task) taskRecord {
	g := task.Grid
	record := taskRecord{
		Arrays:        task.Arrays,
		InShape:       task.In,
		InType:        task.Input.DType,
		OutShape:      task.Out,
		OutType:       task.OutType,
		MetricBytes:   task.MetricBytes(),
		Work:          math.Round(task.Work()),
		N:             task.N,
		Grid:          gridRecord{Start: g.Start, Hop: g.Hop, Length: g.Length, Count: g.Count, Samples: g.Samples, Reflect: g.Reflect},
		Merge:         mergeNames[task.Merge],
		Group:         task.Group,
		InterimBytes:  task.InterimBytes,
		NeedsPosition: task.NeedsPosition(),
		Period:        task.Period,
	}
	if task.Merge.Averages() {
		record.Term = recordTerm(task)
	}
	if _, bytes := task.OutRange(0, 1); bytes > task.OutBytes()/task.Out[0] {
		record.RowsPerFrame = bytes / (task.OutBytes() / task.Out[0])
	}
	if rule := task.Peaks; rule != nil {
		record.Peaks = &peaksRecord{Distance: rule.Distance, Count: rule.Count}
		if !math.IsInf(rule.Threshold, 0) {
			record.Peaks.Threshold = &rule.Threshold
		}
	}
	for _, paired := range task.Paired {
		record.PairedTypes = append(record.PairedTypes, paired.DType)
	}
	for _, use := range slices.Concat(task.Op.Params, task.Op.After) {
		if array, ok := task.Params[use.Key].(*sample.Array); ok {
			record.Params = append(record.Params, paramRecord{Key: use.Key, Bytes: len(array.Data)})
		}
	}
	return record
}

func recordTerm(task *op.Task) *termRecord {
	precision := sample.Double
	if task.Merge == op.Median {
		precision = task.Precision
	}
	term := task.Term()
	return &termRecord{Length: term.Shape.Points(), DType: precision.DType(term.Complex)}
}

func recordPlan(plan *split.Plan) planRecord {
	return planRecord{
		UnitsPerJob:    plan.UnitsPerJob,
		FramesPerPiece: plan.FramesPerPiece,
		Units:          plan.Units(),
		Jobs:           plan.Jobs(),
		JobsPerBundle:  min(plan.JobsPerBundle(), 1000),
		LargeParams:    append([]string{}, plan.LargeParams...),
		InlineBytes:    plan.InlineBytes,
		LargeBytes:     plan.LargeBytes,
		MaxInputBytes:  plan.MaxInputBytes(),
	}
}

func recordJobs(plan *split.Plan) []jobRecord {
	jobs := jobsOf(plan)
	last := len(jobs) - 1
	kept := []int{0, 1, last / 2, last/2 + 1, last}
	records := []jobRecord{}
	for number, job := range jobs {
		if !slices.Contains(kept, number) {
			continue
		}
		record := jobRecord{
			Number:     number,
			First:      job.First,
			Units:      job.Units,
			FirstArray: job.FirstArray,
			Span:       (*spanRecord)(job.Span),
			Position:   job.Position,
			OutOffset:  job.OutOffset,
			OutBytes:   job.OutBytes,
		}
		for _, input := range job.Inputs {
			record.Inputs = append(record.Inputs, rangeRecord(input))
		}
		records = append(records, record)
	}
	return records
}

func jobsOf(plan *split.Plan) []split.Job {
	var jobs []split.Job
	for first := 0; first < plan.Units(); {
		job := plan.JobAt(first)
		jobs = append(jobs, job)
		first += max(job.Units, 1) // checkProperties reports an empty job
	}
	return jobs
}
