package producer

import (
	"math"
	"math/bits"
	"slices"
	"sync/atomic"
	"time"

	"github.com/fftq/fftq/internal/metrics"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/peaks"
	"github.com/fftq/fftq/internal/op/split"
	"github.com/fftq/fftq/internal/transport/flow"
	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/schema"
)

// bundle is the jobs that travel together. A stored one has one job. A direct one has
// as many as are worth the messages that it costs; see split.Plan.BundleAt.
type bundle struct {
	route *route
	way   way
	jobs  []*outgoingJob

	slot      *flow.Slot // in the window of its way
	announced *flow.Slot // nil unless it is direct; see directWay
}

// cancel gives back whatever the bundle still holds.
func (b *bundle) cancel() {
	b.way.trial.end()
	for _, slot := range []*flow.Slot{b.slot, b.announced} {
		if slot != nil {
			slot.Cancel()
		}
	}
}

const (
	// maxBundleBytes is large enough that a bundle's messages cost little beside its samples.
	maxBundleBytes = 8 << 20
	// bundleTime is how long a bundle should take, from its offer to the end of its output.
	bundleTime = 100 * time.Millisecond
)

// largestBundle returns the most jobs in a bundle. It takes the sizes of the batch's first job.
func (s *sender) largestBundle(first *schema.Sizes) int {
	if first.Arrays == 0 {
		return 1
	}
	task := op.TaskOf(first)
	moved := max(1, s.inputBytes(), first.Arrays*first.OutBytes, first.Arrays*task.InterimBytes/4)
	onWorker := max(moved, slices.Max(s.plan.split.MaxInputBytes()), first.Arrays*max(task.PaddedBytes, task.InterimBytes))
	metricsCapacity := min(s.limits.Result-s.overheadBytes, smallBytes)
	return max(1, min(maxBundleBytes/moved, s.producer.maxJobBytes/onWorker, metricsCapacity/(first.Arrays*first.MetricBytes)))
}

// planBundle returns the jobs of the bundle that begins at a unit: up to count, or none after the last.
func (s *sender) planBundle(first, count int) []split.Job {
	plan := s.plan.split
	// Towards the end, bundles shrink, so that the workers finish together.
	jobsLeft := (plan.Units() - first) / plan.UnitsPerJob
	count = max(1, min(count, s.maxBundle, jobsLeft/4))
	hasFiles := slices.ContainsFunc(s.inputs, func(p placement) bool { return p.place.Traits().ByReference })
	return plan.BundleAt(first, count, hasFiles)
}

// bundleSize is how many jobs the direct bundles of some kind of batch should have. It starts at one, and follows their measured time.
type bundleSize struct{ jobs atomic.Int64 }

// jobKind is equal for jobs that take about equally long.
type jobKind struct {
	op string
	// These are logarithms, so that there are few kinds.
	work, bytes int
}

// bundleSizeFor returns the size that earlier batches with such jobs have found. So a second batch need not start small.
func (p *Producer) bundleSizeFor(plan *split.Plan) *bundleSize {
	task, first := plan.Task, plan.JobAt(0)
	work := task.Work() * float64(first.Units) / float64(plan.Pieces())
	kind := jobKind{op: task.Op.Name, work: math.Ilogb(work), bytes: bits.Len(uint(max(first.Inputs[0].Bytes, first.OutBytes)))}
	size, _ := p.bundleSizes.LoadOrStore(kind, new(bundleSize))
	return size.(*bundleSize)
}

func (s *bundleSize) get() int { return max(1, int(s.jobs.Load())) }

// record notes that a bundle of so many jobs has taken that long.
func (s *bundleSize) record(jobs int, took time.Duration) {
	const maxGrowth = 4
	fitting := int(float64(jobs) * min(float64(bundleTime)/float64(max(took, 1)), maxGrowth))
	if took <= bundleTime { // a bundle may have been small for other reasons
		fitting = max(fitting, s.get())
	}
	s.jobs.Store(int64(fitting))
}

// directJob is a bundle as the one job that is published for it.
type directJob struct {
	planned split.Job
	job     schema.Job
	samples [][]byte // of its direct inputs, in the order in which they are sent
	bytes   int      // of those
}

func (s *sender) directJobOf(b *bundle) *directJob {
	planned := make([]split.Job, len(b.jobs))
	for i, out := range b.jobs {
		planned[i] = out.planned
	}
	d := &directJob{planned: split.Bundle(planned)}
	d.job = s.plan.jobOf(&d.planned)
	d.job.Direct = true
	for i, input := range place.Inputs(&d.job) {
		if s.inputs[i].place.Traits().ByReference {
			continue
		}
		input.Direct = true
		d.bytes += d.planned.Inputs[i].Bytes
		for _, out := range b.jobs {
			d.samples = append(d.samples, place.Inputs(&out.job)[i].Data)
			if out.planned.Repeats(i) {
				break
			}
		}
	}
	return d
}

// pieceOf returns the answer to one of a bundle's pieces, which is one array of the bundle's part.
// The first piece gets the bundle's launches.
func pieceOf(whole Part, index int, isTable bool) Part {
	part := whole
	if index > 0 {
		part.Run.Launches = 0
		part.Run.ComputeMS = 0
	}
	pieces := len(whole.Metrics.Status)
	part.Output.Shape = append([]int{1}, whole.Output.Shape[1:]...)
	switch file := whole.Output.File; {
	case isTable:
		table := peaks.Table{}.With(0, 0, peaks.TableOf(whole.Output.Data).Of(index)...)
		part.Output.Shape, part.Output.Data = table.Shape(), table.Bytes()
	case file != nil:
		part.Output.File = rangeOf(file, index*file.Bytes/pieces, file.Bytes/pieces)
	default:
		bytes := len(whole.Output.Data) / pieces
		part.Output.Data = whole.Output.Data[index*bytes:][:bytes:bytes]
	}
	part.Metrics = metrics.Of(&whole.Metrics, index)
	return part
}
