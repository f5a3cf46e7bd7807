// Package split cuts a batch into jobs, and merges the outputs of pieces. It
// is arithmetic on a task's shapes, and reads the operation's declaration for
// the rest. The Python client has the same rules, and testdata holds both to them.
package split

import (
	"cmp"
	"slices"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/sample"
)

const (
	// bestMessageBytes is the size of the messages that move fastest.
	bestMessageBytes = 1 << 20
	// bestFileBytes is the size of a job's range of a file. It is what a GPU's worker reads into pinned memory.
	bestFileBytes = 16 << 20
	// bestInterimBytes is the most that a job should hold between two stages.
	bestInterimBytes = 32 << 20
)

// Limits are what decides a plan, beside the task. None of them depends on timing or load.
type Limits struct {
	MessageBytes  int // the largest message that is wanted
	OverheadBytes int // what a job or a result needs beside its arrays
	MaxJobBytes   int // the workers' limit

	// MaxJobWork is JobWork if it is 0. With +Inf, jobs are sized by their bytes alone.
	MaxJobWork float64

	InputsInFiles bool // workers read every input from a file
	OutputInFile  bool // they can write the output to one
}

// Plan is how a batch is cut into jobs. It counts in units. A unit is an array,
// or if the arrays are long signals, a piece of one: some of its frames.
type Plan struct {
	Task           *op.Task
	UnitsPerJob    int // 1 if the units are pieces
	FramesPerPiece int // 0 if arrays are not cut

	// A kernel or a matrix goes in every job if it is small. Otherwise it is stored once, and jobs name it.
	LargeParams             []string // keys
	InlineBytes, LargeBytes int      // of the small ones together, and of the large ones
}

// NewPlan plans a batch.
func NewPlan(t *op.Task, limits Limits) *Plan {
	p := &Plan{Task: t, UnitsPerJob: 1}
	p.placeParams(min(limits.MessageBytes, bestMessageBytes) / 4)

	fixedBytes := limits.OverheadBytes + p.InlineBytes
	maxArrayBytes := limits.MaxJobBytes / 2 // a padded input may be twice its output
	s := sizing{task: t, limits: limits, file: min(bestFileBytes, maxArrayBytes), interim: min(bestInterimBytes, maxArrayBytes)}
	s.largest = min(limits.MessageBytes-fixedBytes, maxArrayBytes)
	// Copying a large matrix to a device pays only if the job has about as many bytes of input.
	s.message = min(max(bestMessageBytes-fixedBytes, p.LargeBytes), s.largest)
	s.work = cmp.Or(limits.MaxJobWork, JobWork)
	s.paramBytes = p.InlineBytes + p.LargeBytes

	if t.Merge == op.Uncut || t.Grid.Count == 1 || s.fitsWhole() {
		p.UnitsPerJob = s.arraysPerJob()
	} else {
		p.FramesPerPiece = s.framesPerPiece()
	}
	return p
}

// Restore returns the plan that a detached batch was cut by.
func Restore(t *op.Task, unitsPerJob, framesPerPiece int) *Plan {
	return &Plan{Task: t, UnitsPerJob: max(1, unitsPerJob), FramesPerPiece: max(0, min(framesPerPiece, t.Grid.Count))}
}

func (p *Plan) placeParams(maxInlineBytes int) {
	for _, use := range slices.Concat(p.Task.Op.Params, p.Task.Op.After) {
		array, ok := p.Task.Params[use.Key].(*sample.Array)
		if !ok {
			continue
		}
		if bytes := len(array.Data); p.InlineBytes+bytes <= maxInlineBytes {
			p.InlineBytes += bytes
		} else {
			p.LargeBytes += bytes
			p.LargeParams = append(p.LargeParams, use.Key)
		}
	}
}

// Pieces returns the units in one array.
func (p *Plan) Pieces() int {
	if p.FramesPerPiece == 0 {
		return 1
	}
	frames, perRun := p.Task.Grid.Count, p.framesPerRun()
	return frames/perRun*divideUp(perRun, p.FramesPerPiece) + divideUp(frames%perRun, p.FramesPerPiece)
}

// framesPerRun returns the frames that are cut into pieces by themselves. That is
// the whole signal, unless the groups of an integrated spectrogram are longer than a piece.
func (p *Plan) framesPerRun() int {
	if t := p.Task; t.Group > p.FramesPerPiece {
		return min(t.Group, t.Grid.Count)
	}
	return p.Task.Grid.Count
}

// piece says where one piece of an array lies.
type piece struct {
	firstFrame, frames int

	run         int // the number of its run; see framesPerRun
	number      int // its own among the pieces of that run
	framesInRun int
	piecesInRun int
}

func (p *Plan) pieceAt(unit int) piece {
	perRun := p.framesPerRun()
	piecesPerRun := divideUp(perRun, p.FramesPerPiece)
	inArray := unit % p.Pieces()

	at := piece{run: inArray / piecesPerRun, number: inArray % piecesPerRun}
	runFirstFrame := at.run * perRun
	at.framesInRun = min(perRun, p.Task.Grid.Count-runFirstFrame)
	at.piecesInRun = divideUp(at.framesInRun, p.FramesPerPiece)
	at.firstFrame = runFirstFrame + at.number*p.FramesPerPiece
	at.frames = min(p.FramesPerPiece, at.framesInRun-at.number*p.FramesPerPiece)
	return at
}

// Units returns the units in the batch.
func (p *Plan) Units() int { return p.Task.Arrays * p.Pieces() }

// boundary returns a number of arrays whose multiples no job of whole arrays crosses.
// There an input begins again, and no job holds the end of an input and only its start.
func (p *Plan) boundary() int {
	if t := p.Task; t.Period > p.UnitsPerJob {
		return t.Period
	}
	return max(1, p.Task.InputArrays)
}

// Jobs returns the number of jobs in the batch.
func (p *Plan) Jobs() int {
	if p.FramesPerPiece > 0 {
		return p.Units()
	}
	return p.Task.Arrays / p.boundary() * divideUp(p.boundary(), p.UnitsPerJob)
}

// AveragesPieces reports whether the jobs' outputs are terms of an average, and not parts of the batch's output.
func (p *Plan) AveragesPieces() bool {
	t := p.Task
	hasWholeGroups := t.Group > 0 && t.Group <= p.FramesPerPiece
	return p.FramesPerPiece > 0 && t.Merge.Averages() && !hasWholeGroups
}

func divideUp(n, by int) int { return (n + by - 1) / by }
