package monitor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

const (
	callLimit = 3 * time.Second
	// directLimit leaves time for a dial that gets no answer, and then for the stored jobs that replace the direct one.
	directLimit = 10 * time.Second

	// trialArrayBytes fits in a message of the smallest stream, so no trial creates the streams for blobs.
	trialArrayBytes = 4 << 10
	// directArrays make a little over 256 KiB. A producer stores a smaller batch without trying.
	directArrays = 65
)

// checkWays sends zeros to a worker by each of the ways on which the server stores no samples.
// Batches finish without them, so a failure is only a warning.
func checkWays(ctx context.Context, conn *nats.Conn, q *queue.Queue, survey *queue.Survey) []Finding {
	if survey.Streams["results"].Info.Config.Retention != jetstream.WorkQueuePolicy {
		return []Finding{findingf(Warning, "direct",
			"producers store all samples of queue %s, because its stream of results is no work queue and may have other readers", q.Name)}
	}
	return []Finding{checkCall(ctx, q), checkDirect(ctx, conn, q.Name)}
}

func trialJob(arrays int) *schema.Job {
	const bytesPerPoint = 8
	return &schema.Job{
		ID:   "doctor",
		Keep: directLimit, // a result that comes too late soon expires
		Input: schema.Array{
			DType: schema.Complex64,
			Shape: []int{arrays, trialArrayBytes / bytesPerPoint},
			Data:  make([]byte, arrays*trialArrayBytes),
		},
	}
}

func checkCall(ctx context.Context, q *queue.Queue) Finding {
	const topic = "calls"
	const stored = "small jobs for queue %s are stored, which is slower: "
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	reply, err := q.Call(ctx, schema.AppendJob(nil, trialJob(1)), trialArrayBytes)
	switch {
	case errors.Is(err, queue.ErrDenied):
		return findingf(Warning, topic, stored+"%v", q.Name, err)
	case errors.Is(err, queue.ErrNobodyListens):
		return findingf(Warning, topic, stored+"no worker takes calls; upgrade the workers, and give them the permissions in deploy/nats", q.Name)
	case err != nil:
		return findingf(Warning, topic, stored+"a call got no answer (%v); check that the workers' user has allow_responses", q.Name, err)
	}
	result, err := schema.DecodeResult(reply)
	switch {
	case err != nil:
		return findingf(Warning, topic, stored+"the answer to a call is no result (%v); look for another program that answers them", q.Name, err)
	case result.Error == nil:
		return findingf(OK, topic, "worker %s answered a call to queue %s", result.Run.Worker, q.Name)
	case result.Error.Code == schema.Busy:
		return findingf(OK, topic, "a worker of queue %s takes calls, but is busy now", q.Name)
	}
	return findingf(Warning, topic, "worker %s failed a call to queue %s: %v; look at its log", result.Run.Worker, q.Name, result.Error)
}

func checkDirect(ctx context.Context, conn *nats.Conn, name string) Finding {
	const topic = "direct"
	ctx, cancel := context.WithTimeout(ctx, directLimit)
	defer cancel()
	worker, whyStored, err := tryDirect(ctx, conn, name)
	switch {
	case whyStored != "":
		return findingf(Warning, topic, "samples for queue %s are stored, which is slower: %s; "+
			"direct transfers need workers with a --direct address that this machine can reach, and the permissions in deploy/nats", name, whyStored)
	case errors.Is(err, queue.ErrCannotWrite):
		return findingf(Problem, "disk", "a trial batch for queue %s failed: %v", name, err)
	case err != nil && ctx.Err() != nil:
		return findingf(Warning, topic, "no worker of queue %s finished a trial batch within %v; try again when `fftq status` shows no backlog", name, directLimit)
	case err != nil:
		return findingf(Warning, topic, "a trial batch for queue %s failed: %v", name, err)
	}
	return findingf(OK, topic, "samples for queue %s went directly from this machine to worker %s", name, worker)
}

// tryDirect sends a trial batch. It returns a worker that answered, and why samples were stored, if any were.
func tryDirect(ctx context.Context, conn *nats.Conn, name string) (worker, whyStored string, err error) {
	client, err := producer.New(ctx, conn, producer.Options{Queue: name})
	if err != nil {
		return "", "", err
	}
	defer client.Close()
	job := trialJob(directArrays)
	err = client.Stream(ctx, job, bytes.NewReader(job.Input.Data), func(part producer.Part) error {
		worker = part.Run.Worker
		whyStored = cmp.Or(whyStored, part.WhyStored)
		return nil
	})
	return worker, whyStored, err
}
