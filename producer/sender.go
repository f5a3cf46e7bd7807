package producer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/peaks"
	"github.com/fftq/fftq/internal/op/split"
	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// keysBytes is more than the keys of a job's params and meta need.
const keysBytes = 512

// sender turns one batch into stored jobs.
type sender struct {
	producer *Producer
	plan     *plan
	op       schema.Op // the batch's, which its pieces may not have
	tag      string
	meta     jobMeta // what the metas of all its jobs have in common

	routes      []*route     // the producer's routes that this batch uses
	limits      queue.Limits // the least of any route
	windowBytes int          // likewise

	inputs []placement // in the order of place.Inputs
	output placement   // what workers are expected to choose; its bytes include the metrics
	params *paramStore

	localFiles map[string]*schema.File // by name, those of the batch's other inputs that the producer reads

	maxBundle int // the most jobs in a bundle
	// destination, if not nil, returns the memory in which the caller wants so many bytes of output, from a job's on.
	destination func(from *split.Job, bytes int) []byte

	overheadBytes int // more than a job or a result needs beside its arrays
	headroom      int // more than a job's message needs before the samples of its Input

	minBlobKeep time.Duration // how long a blob waits for a worker, even if the job's Keep is shorter
	longWindow  []byte        // of a detached batch, to be stored for Collect; nil if there is none
}

// newSender plans a batch, and refuses it if no worker would take its jobs.
// descriptionBytes is the size of a detached batch's description, and 0 for any other batch.
func (p *Producer) newSender(tag string, job *schema.Job, descriptionBytes int, maxJobWork float64) (*sender, error) {
	job = place.CopyJob(job)
	job.AllowBlob = true
	localFiles := locateFiles(p.shares, job)
	if job.Layout != nil || job.Direct || choosesPlace(job) {
		return nil, &schema.Error{Code: schema.BadJob, Message: "a streamed batch is packed, with no layout, no blob and nothing direct; only Do takes a layout"}
	}
	sizes, err := validateBatch(job, localFiles)
	if err != nil {
		return nil, err
	}

	task := op.TaskOf(sizes)
	s := &sender{producer: p, op: schema.Op(task.Op.Name), tag: tag, routes: p.routes, localFiles: localFiles}
	s.limits, s.windowBytes = leastLimits(p.routes)
	s.overheadBytes = queue.Envelope + descriptionBytes + keysBytes + fileNameBytes(job, task)
	splitPlan := split.NewPlan(task, split.Limits{
		MessageBytes:  min(s.limits.Job, s.limits.Result, s.windowBytes/4), // so that several fit in the window
		OverheadBytes: s.overheadBytes,
		MaxJobBytes:   p.maxJobBytes,
		MaxJobWork:    maxJobWork,
		InputsInFiles: inputsAreFiles(job),
		OutputInFile:  job.Output != nil,
	})
	s.plan = newPlan(job, sizes, splitPlan)
	s.params = newParamStore(p.queue, tag, &job.Params, splitPlan)
	isDetached := descriptionBytes > 0
	if isDetached {
		s.plan.limitPeaks()
	}

	_, first := s.plan.jobAt(0)
	firstSizes, err := validateUnread(&first, p.maxJobBytes)
	if err != nil {
		return nil, err
	}
	// The first piece may be shorter than the later ones, since it can begin outside its signal.
	if largest := slices.Max(splitPlan.MaxInputBytes()); largest > p.maxJobBytes {
		return nil, &schema.Error{Code: schema.TooLarge, Message: fmt.Sprintf(
			"a piece of the input would be %d bytes, over --max-job-bytes of %d; use a shorter kernel or frame", largest, p.maxJobBytes)}
	}
	s.placeArrays(&first, &firstSizes)
	s.maxBundle = s.largestBundle(&firstSizes)
	if s.usesBlobs() || isDetached {
		s.routes = s.routes[:1]
	}
	return s, nil
}

// batchKey returns the name of an attached batch, as one call.
func (s *sender) batchKey() queue.BatchKey {
	group := s.producer.name
	return queue.BatchKey{Group: group, Call: s.tag[len(group)+1:]}
}

// placeArrays decides how each input travels, and predicts how the output will. It takes the batch's first job, whose output is the largest.
func (s *sender) placeArrays(job *schema.Job, sizes *schema.Sizes) {
	q := s.producer.queue
	largestInputs := s.plan.split.MaxInputBytes()

	headBytes := s.overheadBytes + s.params.inlineBytes
	freeBytes := s.limits.Job - headBytes
	for i, array := range place.Inputs(job) {
		input := choosePlace(inputPlaces(q, s.tag), array, largestInputs[i], freeBytes)
		s.inputs = append(s.inputs, input)
		freeBytes -= input.footprint().InMessage
		if array != &job.Input {
			headBytes += input.footprint().InMessage
		}
	}
	s.headroom = place.Headroom(headBytes)

	resultBytes := sizes.Arrays * sizes.MetricBytes
	if job.Output == nil { // an output that stays in its file leaves only its metrics to the message
		resultBytes += expectedOutputBytes(sizes)
	}
	s.output = choosePlace(outputPlaces(q, s.tag), &schema.Array{}, resultBytes, s.limits.Result-s.overheadBytes)
}

// usualPeaks is how many peaks or candidates a job is expected to find, if no parameter bounds them.
const usualPeaks = 2048

// expectedOutputBytes returns the size of a job's output. A table of peaks may turn out larger, unless the job has a limit.
func expectedOutputBytes(sizes *schema.Sizes) int {
	task := op.TaskOf(sizes)
	most := sizes.Arrays * task.MaxResultBytes()
	if task.Peaks == nil || task.HasBoundedTable() {
		return most
	}
	return min(most, max(usualPeaks, sizes.Params.PeakLimit)*peaks.RowBytes)
}

// inputBytes returns the most bytes that one job's inputs send through the server.
func (s *sender) inputBytes() int {
	bytes := 0
	for _, input := range s.inputs {
		bytes += input.maxBytes
	}
	return bytes
}

// hasBlobsPerJob reports whether each job, or each result, has samples stored beside it.
func (s *sender) hasBlobsPerJob() bool {
	for _, input := range s.inputs {
		if input.place.Traits().Temporary {
			return true
		}
	}
	return s.output.place.Traits().Temporary
}

// usesBlobs reports whether the batch stores anything but jobs and results.
func (s *sender) usesBlobs() bool {
	return s.params.largeBytes > 0 || s.longWindow != nil || s.hasBlobsPerJob()
}

// publish stores a job's params and inputs, and then the job. It returns the job as it was encoded.
// attempt counts how often the job has been sent before.
func (s *sender) publish(ctx context.Context, out *outgoingJob, attempt int) (*schema.Job, error) {
	job, err := s.prepare(ctx, &out.job, out.planned.First, attempt)
	if err != nil {
		return nil, err
	}
	for i, array := range place.Inputs(job) {
		if err := s.inputs[i].place.Store(ctx, array, max(job.Keep, s.minBlobKeep)); err != nil {
			return nil, err
		}
	}
	return job, out.route.queue.PublishJob(ctx, s.tag, s.messageID(out.planned.First, attempt), out.buffer.EncodeJob(*job))
}

// prepare returns a copy of the job that begins at a unit, with the meta of one attempt, and with its large params stored.
func (s *sender) prepare(ctx context.Context, job *schema.Job, first, attempt int) (*schema.Job, error) {
	meta := s.meta
	meta.First = first
	meta.Attempt = attempt
	job = place.CopyJob(job)
	job.Meta = meta.encode()
	return job, s.params.store(ctx, &job.Params, max(job.Keep, s.minBlobKeep), s.inputBytes())
}

// messageID differs for each attempt, because the server drops a message whose id it has seen.
func (s *sender) messageID(first, attempt int) string {
	return fmt.Sprintf("%s.%d.%d", s.tag, first, attempt)
}

// removeInputs frees what publish stored for the job's inputs.
func (s *sender) removeInputs(ctx context.Context, job *schema.Job) {
	for i, array := range place.Inputs(job) {
		s.inputs[i].place.Remove(ctx, array)
	}
}

// hasLostInput reports whether the server lacks an input or a param that publish stored for the job.
func (s *sender) hasLostInput(ctx context.Context, job *schema.Job) bool {
	for i, array := range place.Inputs(job) {
		if s.inputs[i].place.IsLost(ctx, array) {
			return true
		}
	}
	return len(s.params.lost(ctx, &job.Params)) > 0
}

// withdraw removes the batch's jobs, results and blobs from the server.
func (s *sender) withdraw(ctx context.Context) {
	var group errgroup.Group
	for _, r := range s.routes {
		group.Go(func() error { return r.queue.Withdraw(ctx, s.tag) })
	}
	if err := group.Wait(); err != nil {
		s.producer.log.Warn("could not withdraw the batch's jobs; their results will expire", zap.Error(err))
	}
}
