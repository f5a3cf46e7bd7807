// Package verify carries out the checks that a stage describes. It turns a
// device's measurements into each array's errors and status, which are those of its worst row.
package verify

import (
	"math"
	"sync"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/simd"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/schema"
)

// Judge checks the launches of one stage of a job.
type Judge struct {
	stage     *program.Stage
	tolerance float64
	floor     float64 // the least denominator, so that zeros and tiny values pass
	checksums []checksum
	kernels   *hostKernels

	mu      sync.Mutex
	metrics *schema.Metrics
}

// NewJudge returns a judge that records its verdicts in metrics. inputs are the program's and output is the
// job's, for the sums that are taken on the host. A nil tolerance stands for the default.
func NewJudge(stage *program.Stage, inputs []Input, output *schema.Array, metrics *schema.Metrics, tolerance *float64, level simd.Level) *Judge {
	precision, n := stage.Program.Precision, float64(stage.Points)
	j := &Judge{
		stage:     stage,
		tolerance: 8 * precision.Epsilon() * max(1, math.Log2(n)),
		floor:     n * math.Sqrt(n) * precision.SmallestNormal(),
		kernels:   kernelsOf(level),
		metrics:   metrics,
	}
	if tolerance != nil {
		j.tolerance = *tolerance
	}
	j.addChecks(inputs, output)
	return j
}

// addChecks sets up the checks that the stage describes.
func (j *Judge) addChecks(inputs []Input, output *schema.Array) {
	stage, precision := j.stage, j.stage.Program.Precision
	add := func(c checksum) { j.checksums = append(j.checksums, c) }
	for _, c := range stage.Frames {
		add(&frameCheck{FrameCheck: c, input: inputs[c.Input], grid: stage.Grid, precision: precision, kernels: j.kernels})
	}
	for _, c := range stage.Checksums {
		add(newDeviceChecksum(c, inputs[0](0), j.kernels))
	}
	for _, c := range stage.Values {
		add(valueCheck{c, precision})
	}
	if stage.Phase != nil {
		add(phaseCheck(*stage.Phase))
	}
	if stage.Store != nil {
		add(newStoreCheck(stage, j.kernels))
	}
	if stage.EndToEnd != nil {
		add(newEndToEnd(stage.EndToEnd, inputs[0](0), output, j.kernels))
	}
}

// verdict is the status and the errors of a row or an array.
type verdict struct {
	status                              schema.ArrayStatus
	roundtripL2, roundtripMax, checksum float64
}

// damaged is the verdict on an output that has failed an exact check.
var damaged = verdict{status: schema.OverTolerance, checksum: math.Inf(1)}

// unmeasurable returns the verdict on a row that holds a NaN or an Inf.
func unmeasurable(status schema.ArrayStatus) verdict {
	return verdict{status: status, roundtripL2: math.NaN(), roundtripMax: math.NaN(), checksum: math.NaN()}
}

func worse(a, b verdict) verdict {
	return verdict{
		status:       op.WorseStatus(a.status, b.status),
		roundtripL2:  max(a.roundtripL2, b.roundtripL2),
		roundtripMax: max(a.roundtripMax, b.roundtripMax),
		checksum:     max(a.checksum, b.checksum),
	}
}

// Judge records the verdicts on a launch, whose rows are the job's from firstRow on. Calls may overlap.
func (j *Judge) Judge(firstRow int, l *device.Launch) {
	// A GPU's launch is large, and one core would take ten times as long over its checksums as the GPU took over it.
	const bytesPerCore, maxCores = 2 << 20, 8
	cores := min(len(l.Outputs[0])/bytesPerCore+1, maxCores)
	perCore := l.Arrays/cores + 1

	verdicts := make([]verdict, l.Arrays)
	judgeFrom := func(first int) {
		for array := first; array < min(first+perCore, l.Arrays); array++ {
			verdicts[array] = j.judgeArray(firstRow, l, array)
		}
	}
	var others sync.WaitGroup
	for first := perCore; first < l.Arrays; first += perCore {
		others.Go(func() { judgeFrom(first) })
	}
	judgeFrom(0)
	others.Wait()
	j.record(firstRow/max(1, j.stage.Grid.Count), verdicts)
}

// judgeArray judges what the launch has of one of its arrays.
func (j *Judge) judgeArray(firstRow int, l *device.Launch, array int) verdict {
	var v verdict
	rows := l.Frames.RowsPerArray()
	for row := array * rows; row < (array+1)*rows; row++ {
		r := launchRow{launch: l, index: row, inJob: firstRow + row}
		r.isSampled = isSampled(r.inJob, max(1, j.stage.Grid.Count))
		v = worse(v, j.judgeRow(r))
	}
	for output, data := range l.Outputs {
		size := len(data) / l.Arrays
		data = data[array*size:][:size]
		if l.Program.Hashed && j.kernels.outputHash(data) != l.Hashes[output][array] {
			v = worse(v, damaged)
		}
		if j.stage.Sums != nil && !sumHolds(j.stage.Sums[output], l, output, array, device.View[float64](data)) {
			v = worse(v, damaged)
		}
	}
	return v
}

// launchRow is one row of a launch.
type launchRow struct {
	launch *device.Launch
	index  int // in the launch
	inJob  int // its number among the job's rows

	isSampled bool // it also gets the checks that cost the host a pass over the row
}

// isSampled reports whether a row of a job is its array's first frame, every 16th after that, or the last.
// The host is far slower than a GPU, and could not go over every frame.
func isSampled(row, rowsPerArray int) bool {
	const interval = 16
	frame := row % rowsPerArray
	return frame%interval == 0 || frame == rowsPerArray-1
}

// stored returns the row's bytes in an output that a Store step has written.
func (r launchRow) stored(output int) []byte {
	data := r.launch.Outputs[output]
	size := len(data) / r.launch.Rows()
	return data[r.index*size:][:size]
}

func (r launchRow) scale(input int) float64 { return r.launch.Scales[input][r.index].Scale }

func (j *Judge) judgeRow(r launchRow) verdict {
	var v verdict
	for comparison, input := range j.stage.Roundtrips {
		residual, scale := &r.launch.Residuals[comparison][r.index], r.scale(input)
		norm := max(math.Sqrt(residual.Energy), j.floor/scale, j.floor)
		v.roundtripL2 = max(v.roundtripL2, math.Sqrt(residual.Squares)/norm)
		v.roundtripMax = max(v.roundtripMax, math.Sqrt(residual.Worst)*scale)
	}

	badInput, badOutput := false, r.launch.Overflowed[r.index]
	for _, scales := range r.launch.Scales {
		badInput = badInput || scales[r.index].NotFinite
	}
	for _, c := range j.checksums {
		found := c.measure(r, j.floor)
		v.checksum = max(v.checksum, found.relativeError)
		badInput = badInput || found.badInput
		badOutput = badOutput || found.badOutput
	}

	switch {
	case badInput && !j.stage.ReadsInterim:
		return unmeasurable(schema.NotFinite)
	case badInput || badOutput:
		return unmeasurable(schema.Overflowed)
	case !(v.roundtripL2 <= j.tolerance && v.checksum <= j.tolerance): // true for NaN
		v.status = schema.OverTolerance
	}
	return v
}

// record adds verdicts to what is known of the arrays from first on.
func (j *Judge) record(first int, verdicts []verdict) {
	j.mu.Lock()
	defer j.mu.Unlock()
	m := j.metrics
	for i, v := range verdicts {
		array := first + i
		m.Status[array] = op.WorseStatus(m.Status[array], v.status)
		if m.RoundtripL2 != nil {
			m.RoundtripL2[array] = max(m.RoundtripL2[array], v.roundtripL2)
			m.RoundtripMax[array] = max(m.RoundtripMax[array], v.roundtripMax)
		}
		if m.Checksum != nil {
			m.Checksum[array] = max(m.Checksum[array], v.checksum)
		}
	}
}
