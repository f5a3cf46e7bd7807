package producer

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/peaks"
	"github.com/fftq/fftq/internal/op/split"
	"github.com/fftq/fftq/schema"
)

// maxDoBytes refuses a mistaken shape before it is allocated.
const maxDoBytes = 64 << 30

// Do computes a batch that is in memory, and puts its parts together. Its input and
// its output may each be up to 64 GiB; Stream has no limit. The result's Run
// adds up the parts' launches, and names the worker of the last to arrive.
// A small batch goes to a worker as one request, which the server does not store, unless the Transport is Stored.
// Errors are as for Stream, so the result's status is OK or Flagged.
func (p *Producer) Do(ctx context.Context, job *schema.Job) (*schema.Result, error) {
	if len(filesOf(job)) > 0 {
		return nil, &schema.Error{Code: schema.BadJob, Message: "Do works in memory; only Stream takes files"}
	}
	sizes, err := job.Validate(math.MaxInt)
	if err != nil {
		return nil, err
	}
	packed := *job
	packed.Layout = nil
	s, err := p.newSender(p.newTag(), &packed, 0, split.JobWork)
	if err != nil {
		return nil, err
	}
	arrayBytes := max(sizes.InBytes, op.TaskOf(sizes).MaxResultBytes()+sizes.MetricBytes)
	if sizes.Arrays > maxDoBytes/arrayBytes {
		return nil, &schema.Error{Code: schema.TooLarge, Message: fmt.Sprintf(
			"%d arrays of %d bytes are more than Do holds in memory; use Stream", sizes.Arrays, arrayBytes)}
	}

	if err := p.knownCancellation(s.batchKey()); err != nil {
		return nil, err
	}
	samples := packedSamples(job)
	reply, err := s.call(ctx, samples)
	if err != nil {
		return nil, err
	}
	if reply != nil {
		if l := p.together.Load(); l != nil {
			l.countStatus(reply.Status)
		}
		reply.ID = job.ID
		reply.Meta = job.Meta
		if op.TaskOf(sizes).Peaks == nil {
			reply.Output.Shape = sizes.OutShape()
		}
		return reply, nil
	}

	whole := &schema.Result{ID: job.ID, Meta: job.Meta, Metrics: schema.Metrics{Status: make([]schema.ArrayStatus, sizes.Arrays)}}
	output := s.newWholeOutput()
	input := io.NewSectionReader(bytes.NewReader(samples), 0, int64(len(samples)))
	err = s.stream(ctx, input, func(part Part) error {
		output.add(part)
		copyMetrics(&whole.Metrics, part.First, part.Metrics)
		whole.Run = addRuns(whole.Run, part.Run)
		return nil
	})
	if err != nil {
		return nil, err
	}
	whole.Output = output.array()
	whole.Status = statusOf(whole.Metrics.Status)
	return whole, nil
}

// wholeOutput puts a batch's output together in memory.
type wholeOutput struct {
	sizes *schema.Sizes
	data  []byte
	peaks map[int][]peaks.Peak // by array; nil unless the batch finds peaks
}

// newWholeOutput also has the sender receive direct outputs into their places.
func (s *sender) newWholeOutput() *wholeOutput {
	o := &wholeOutput{sizes: &s.plan.sizes}
	if s.plan.split.Task.Peaks != nil {
		o.peaks = map[int][]peaks.Peak{}
		return o
	}
	o.data = make([]byte, o.sizes.Arrays*o.sizes.OutBytes)
	s.destination = func(from *split.Job, bytes int) []byte {
		return o.data[from.FirstArray*o.sizes.OutBytes+from.OutOffset:][:bytes]
	}
	return o
}

func (o *wholeOutput) add(part Part) {
	if o.peaks == nil {
		copy(o.data[part.First*o.sizes.OutBytes+part.Offset:], part.Output.Data) // unless it is there already
		return
	}
	table := peaks.TableOf(part.Output.Data)
	for row := range table.Len() {
		array, peak := table.Row(row)
		o.peaks[part.First+array] = append(o.peaks[part.First+array], peak)
	}
}

func (o *wholeOutput) array() schema.Array {
	if o.peaks == nil {
		return schema.Array{DType: o.sizes.OutType, Shape: o.sizes.OutShape(), Data: o.data}
	}
	table := peaks.Table{}
	for _, array := range slices.Sorted(maps.Keys(o.peaks)) {
		slices.SortFunc(o.peaks[array], op.TaskOf(o.sizes).ComparePeaks)
		table = table.With(array, 0, o.peaks[array]...)
	}
	return schema.Array{DType: schema.Float64, Shape: table.Shape(), Data: table.Bytes()}
}

// copyMetrics puts a part's metrics among the batch's, from array first on.
// A metric that no part has measured stays nil.
func copyMetrics(whole *schema.Metrics, first int, part schema.Metrics) {
	copyMetric := func(all *[]float64, values []float64) {
		if values == nil {
			return
		}
		if *all == nil {
			*all = make([]float64, len(whole.Status))
		}
		copy((*all)[first:], values)
	}
	copy(whole.Status[first:], part.Status)
	copyMetric(&whole.RoundtripL2, part.RoundtripL2)
	copyMetric(&whole.RoundtripMax, part.RoundtripMax)
	copyMetric(&whole.Checksum, part.Checksum)
}

// addRuns returns the two runs together, under the name of the latest one's worker.
func addRuns(earlier, latest schema.Run) schema.Run {
	sum := latest
	sum.Attempt = max(latest.Attempt, earlier.Attempt)
	sum.MaxLaunchMS = max(latest.MaxLaunchMS, earlier.MaxLaunchMS)
	sum.Launches += earlier.Launches
	sum.ComputeMS += earlier.ComputeMS
	return sum
}

// packedSamples returns the job's samples with one array after another, even if its layout interleaves them.
func packedSamples(job *schema.Job) []byte {
	input, layout := job.Input, job.Layout
	if layout == nil {
		return input.Data
	}
	arrays, length := input.Shape[0], input.Shape[1]
	size := input.DType.Size()
	packed := make([]byte, 0, arrays*length*size)
	for array := range arrays {
		for sample := range length {
			offset := (array*layout.Dist + sample*layout.Stride) * size
			packed = append(packed, input.Data[offset:offset+size]...)
		}
	}
	return packed
}
