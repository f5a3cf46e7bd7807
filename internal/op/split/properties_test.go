package split_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/frames"
	"github.com/fftq/fftq/internal/op/split"
	"github.com/fftq/fftq/internal/sample"
)

func TestRandomPlans(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 9))
	cut := 0
	const cases = 1500
	for range cases {
		b := randomBatch(random)
		limits := split.Limits{
			MessageBytes:  1000 + random.IntN(1<<random.IntN(17)),
			OverheadBytes: 500,
			MaxJobBytes:   pick(random, 1<<13, 1<<30),
			MaxJobWork:    pick(random, 0, 0, 1e5, math.Inf(1)),
			InputsInFiles: random.IntN(4) == 0,
			OutputInFile:  random.IntN(4) == 0,
		}
		plan := split.NewPlan(b.task(t), limits)
		checkProperties(t, plan, limits)
		if t.Failed() {
			t.Fatalf("batch %+v, limits %+v", b, limits)
		}
		if plan.FramesPerPiece > 0 {
			cut++
		}
	}
	if cut < cases/5 || cut > cases*4/5 {
		t.Errorf("%d of %d plans cut their signals; the cases should have many of both kinds", cut, cases)
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomBatch(random *rand.Rand) batch {
	samples := 2 + random.IntN(1<<(4+random.IntN(9)))
	channels := random.IntN(5)
	period := 1 + random.IntN(7)
	b := batch{
		Op:     pick(random, "fft", "irfft", "psd", "csd", "csd", "spectrogram", "stft", "convolve", "correlate"),
		Input:  array{DType: pick(random, sample.Int16, sample.Float32, sample.Float64), Shape: []int{channels, period, samples}},
		Verify: pick(random, "full", "checksum", "off"),
		Params: map[string]any{},
	}
	operation := op.Find(b.Op)
	if operation.Takes("nperseg") {
		length := 2 + random.IntN(min(samples-1, 200))
		b.Params["nperseg"] = length
		b.Params["noverlap"] = random.IntN(length)
	}
	if operation.Takes("center") {
		b.Params["center"] = pick(random, false, true)
	}
	if operation.Takes("kernel") {
		b.ArrayParams = map[string]array{"kernel": {DType: sample.Float32, Shape: []int{1 + random.IntN(300)}}}
		b.Params["mode"] = pick(random, "full", "same", "valid")
	}
	if operation.Takes("reference") {
		if channels > 0 && random.IntN(2) == 0 {
			b.Params["reference"] = 1 + random.IntN(channels)
		} else {
			b.Inputs = map[string]array{"reference": {DType: sample.Float32, Shape: []int{period, samples}}}
		}
	}
	return b
}

// checkProperties checks what must hold of any plan, whatever the fixtures say.
func checkProperties(t *testing.T, plan *split.Plan, limits split.Limits) {
	t.Helper()
	task := plan.Task
	jobs := jobsOf(plan)
	if len(jobs) != plan.Jobs() {
		t.Errorf("there are %d jobs, and Jobs returns %d", len(jobs), plan.Jobs())
	}
	restored := split.Restore(task, plan.UnitsPerJob, plan.FramesPerPiece)
	if restored.Units() != plan.Units() || restored.Jobs() != plan.Jobs() {
		t.Errorf("the restored plan is %+v, and not %+v", restored, plan)
	}

	var units, frameCount, outBytes int // of the jobs so far
	for _, job := range jobs {
		if job.First != units || job.Units < 1 {
			t.Fatalf("job %+v follows %d units", job, units)
		}
		units += job.Units

		if !plan.AveragesPieces() && job.FirstArray*task.OutBytes()+job.OutOffset != outBytes {
			t.Fatalf("job %+v follows %d bytes of output", job, outBytes)
		}
		outBytes += job.OutBytes

		checkInputs(t, plan, job)
		checkSize(t, plan, limits, job)
		if job.Span != nil {
			checkFrames(t, task, job, frameCount-job.FirstArray*task.Grid.Count)
			frameCount += job.Span.Count
		}
	}

	if units != plan.Units() {
		t.Errorf("the jobs have %d of %d units", units, plan.Units())
	}
	if want := task.Arrays * task.Grid.Count; plan.FramesPerPiece > 0 && frameCount != want {
		t.Errorf("the pieces have %d of %d frames", frameCount, want)
	}
	if want := task.Arrays * task.OutBytes(); !plan.AveragesPieces() && outBytes != want {
		t.Errorf("the jobs give %d of %d bytes of output", outBytes, want)
	}
}

// checkInputs checks that a job has its own arrays, and that a worker pairs each with the right one.
func checkInputs(t *testing.T, plan *split.Plan, job split.Job) {
	t.Helper()
	task, main := plan.Task, job.Inputs[0]
	for i, largest := range plan.MaxInputBytes() {
		if job.Inputs[i].Bytes > largest {
			t.Fatalf("job %+v has more of input %d than the maximum of %d bytes", job, i, largest)
		}
	}
	begin := job.FirstArray * task.InBytes()
	end := begin + job.Units*task.InBytes()
	isWithin := main.Offset >= begin && main.Offset+main.Bytes <= end
	isWhole := main.Offset == begin && main.Bytes == end-begin
	if !isWithin || job.Span == nil && !isWhole || main.Bytes != sample.Product(task.Input.DType.Size(), main.Shape...) {
		t.Fatalf("job %+v does not hold its arrays, which are the bytes %d to %d", job, begin, end)
	}

	length := sample.Product(1, task.In...)
	firstSample := (main.Offset - begin) / task.Input.DType.Size()
	for i, paired := range task.Paired {
		share := job.Inputs[1+i]
		arrays := share.Shape[0]
		if job.Units%arrays != 0 || !slices.Equal(share.Shape[1:], main.Shape[1:]) {
			t.Fatalf("a worker would refuse the shapes of job %+v", job)
		}
		for k := range job.Units {
			got := share.Offset/paired.DType.Size() + k%arrays*length
			want := (paired.FirstArray+(job.FirstArray+k)%task.Period)*length + firstSample
			if got != want {
				t.Fatalf("array %d of job %+v is paired with sample %d, and not %d", k, job, got, want)
			}
		}
	}
}

// checkSize checks that a job and its result each fit in a message, unless the job is as small as one may be.
func checkSize(t *testing.T, plan *split.Plan, limits split.Limits, job split.Job) {
	t.Helper()
	task := plan.Task
	isSmallest := job.Units == 1
	if job.Span != nil {
		fewestFrames := 1
		if len(task.Out) == 1 {
			fewestFrames = max(1, task.Grid.Length/task.Grid.Hop)
		}
		isSmallest = job.Span.Count <= fewestFrames
	}
	if isSmallest {
		return
	}

	jobBytes := limits.OverheadBytes + plan.InlineBytes
	largestArray := job.OutBytes
	for _, input := range job.Inputs {
		largestArray = max(largestArray, input.Bytes)
		if !limits.InputsInFiles {
			jobBytes += input.Bytes
		}
	}
	resultBytes := limits.OverheadBytes + job.Units*task.MetricBytes()
	if !limits.OutputInFile && task.Peaks == nil { // the values that peaks are found in stay on the worker
		resultBytes += job.OutBytes
	}
	if max(jobBytes, resultBytes) > limits.MessageBytes || largestArray > limits.MaxJobBytes {
		t.Fatalf("job %+v has a message of %d bytes and a result of %d, over the limits", job, jobBytes, resultBytes)
	}
}

// checkFrames checks that a piece's outer frames read the same samples as in the whole signal.
func checkFrames(t *testing.T, task *op.Task, job split.Job, firstFrame int) {
	t.Helper()
	main := job.Inputs[0]
	firstSample := (main.Offset - job.FirstArray*task.InBytes()) / task.Input.DType.Size() / task.SampleElements()
	piece := task.Grid
	piece.Start = job.Span.Start
	piece.Samples = main.Shape[1]

	for _, frame := range []int{0, job.Span.Count - 1} {
		for i := range piece.Length {
			got, gotSample := sampleAt(piece, frame, i)
			want, wantSample := sampleAt(task.Grid, firstFrame+frame, i)
			if gotSample != wantSample || wantSample && firstSample+got != want {
				t.Fatalf("element %d of frame %d of job %+v is sample %d, and not %d", i, frame, job, firstSample+got, want)
			}
		}
	}
}

// sampleAt returns the sample that element i of a frame reads, or false if it reads a zero.
func sampleAt(g frames.Grid, frame, i int) (int, bool) {
	at := g.Start + frame*g.Hop + i
	switch {
	case g.Reflect && at < 0:
		at = -at
	case g.Reflect && at >= g.Samples:
		at = 2*(g.Samples-1) - at
	}
	return at, at >= 0 && at < g.Samples
}
