package queue

// Once a write to its disk has failed, a stream stores nothing until its server restarts.
// It does not answer a publisher, and its info looks healthy. This file finds that out.

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrCannotWrite means that the server cannot write to its disk, nearly always because that is or was full.
var ErrCannotWrite = errors.New("the server cannot write to its disk")

func cannotWrite(cause string) error {
	return fmt.Errorf("%w (%s); free some space there: `fftq server` then recovers by itself, and any other NATS server needs a restart", ErrCannotWrite, cause)
}

// clusterAdvice has to guess, because a server of a cluster falls silent when its disk is full.
const clusterAdvice = "if that lasts, most of the cluster's servers are down or their disks are full: start them, or free some space there"

func noLeader(s *stream) error {
	return fmt.Errorf("stream %s has no leader; %s", s.name, clusterAdvice)
}

// isClusterSilent reports whether a request has failed because the cluster that it reached cannot answer now.
func (q *Queue) isClusterSilent(err error) bool {
	unanswered := hasCode(err, codeUnavailable) || errors.Is(err, nats.ErrTimeout) || errors.Is(err, context.DeadlineExceeded)
	return unanswered && q.conn.IsConnected() && q.conn.ConnectedClusterName() != ""
}

// CheckStore returns ErrCannotWrite if the disk is full, or if one of the queue's streams has failed to write. For a replicated queue
// it returns an error while there is no leader. It stores no message. It returns nil also when it cannot tell: while the server is away, or for want of permissions.
func (q *Queue) CheckStore(ctx context.Context) error {
	hasOneReplica := false
	for _, s := range []*stream{q.jobs, q.results, q.Inputs.stream, q.Outputs.stream} {
		var info jetstream.StreamInfo
		err := q.askOptional(ctx, "STREAM.INFO."+s.name, nil, &info)
		if hasCode(err, jetstream.JSErrCodeStreamNotFound) {
			continue
		}
		if q.isClusterSilent(err) {
			return noLeader(s)
		}
		if err != nil {
			return nil //nolint:nilerr // nothing is known of the disk
		}
		if info.Config.Replicas > 1 {
			if info.Cluster != nil && info.Cluster.Leader == "" {
				return noLeader(s)
			}
			continue
		}
		hasOneReplica = true
		if s == q.jobs && q.purgeWouldDelayJobs(ctx) {
			continue
		}
		if err := q.checkWrites(ctx, s); err != nil {
			return err
		}
	}
	if !hasOneReplica {
		return nil
	}
	err := q.tryNewFile(ctx)
	if errors.Is(err, ErrCannotWrite) {
		return err
	}
	if err != nil {
		return nil //nolint:nilerr // as for a producer, which may not use the stream of crash records
	}
	return q.checkWrites(ctx, q.crashes)
}

// purgeWouldDelayJobs reports whether workers hold jobs through a consumer that has no filter yet (see addFilter).
// Any purge makes such a consumer put off its redeliveries.
func (q *Queue) purgeWouldDelayJobs(ctx context.Context) bool {
	var info jetstream.ConsumerInfo
	err := q.askOptional(ctx, "CONSUMER.INFO."+q.jobs.name+"."+workersConsumer, nil, &info)
	return err == nil && info.NumAckPending > 0 && info.Config.FilterSubject == "" && len(info.Config.FilterSubjects) == 0
}

// newFileRequest begins the request of createTrialFile.
const newFileRequest = "CONSUMER.CREATE.FFT_MARKS_"

// tryNewFile makes the server write a file. On a disk that is quite full no client gets as far as publishing, so no stream fails.
// A trial also fails if it meets the removal of an earlier one's file, so a failure counts only when it is repeated.
func (q *Queue) tryNewFile(ctx context.Context) error {
	const removalTime = 200 * time.Millisecond
	err := q.createTrialFile(ctx)
	if errors.Is(err, ErrCannotWrite) && pause(ctx, removalTime) == nil {
		return q.createTrialFile(ctx)
	}
	return err
}

// createTrialFile is one trial.
// The file is a consumer's that expires at once. Its stream has no other consumer, and its name is one that a worker may create.
// Other users are denied. They try only once, because the server logs each denial.
func (q *Queue) createTrialFile(ctx context.Context) error {
	if q.isNewFileDenied.Load() {
		return ErrDenied
	}
	request := fmt.Appendf(nil, `{"stream_name":%q,"config":{"name":%q,"ack_policy":"explicit","inactive_threshold":%d}}`,
		q.crashes.name, workersConsumer, 100*time.Millisecond)
	err := q.askOptional(ctx, newFileRequest+q.Name+"."+workersConsumer, request, nil)
	q.isNewFileDenied.Store(errors.Is(err, ErrDenied))
	if api, ok := errors.AsType[*jetstream.APIError](err); ok && strings.HasSuffix(api.Description, "no such file or directory") {
		return nil // the removal of an earlier consumer has taken this one's folder, which stays missing until it expires
	}
	return nameWriteFailure(err)
}

// checkWrites returns ErrCannotWrite if a stream with one replica has failed to write. It purges a subject that no message has:
// that is the one request that changes nothing, and that a stream answers with its write error.
func (q *Queue) checkWrites(ctx context.Context, s *stream) error {
	request := fmt.Appendf(nil, `{"filter":%q}`, s.purgeSubject("probe."+rand.Text()))
	err := q.askOptional(ctx, "STREAM.PURGE."+s.name, request, nil)
	if api, ok := errors.AsType[*jetstream.APIError](err); ok && isFileError(api) {
		return cannotWrite("stream " + s.name + ": " + withoutPath(api.Description))
	}
	return nil
}

// isFileError reports whether the server quotes an error of its file system, as in "write /data/1.blk: no space left on device".
// Such an error has only the code of a general failure.
func isFileError(api *jetstream.APIError) bool {
	namesPath := strings.ContainsAny(api.Description, `/\`) && strings.Contains(api.Description, ": ")
	return api.Code >= 500 && namesPath
}

func withoutPath(description string) string {
	return description[strings.LastIndex(description, ": ")+len(": "):]
}

// nameWriteFailure returns ErrCannotWrite in place of the server's other ways to say so. It returns any other error as it is.
func nameWriteFailure(err error) error {
	api, ok := errors.AsType[*jetstream.APIError](err)
	switch {
	case !ok:
		return err
	case isFileError(api):
		return cannotWrite(withoutPath(api.Description))
	case strings.HasPrefix(api.Description, "error creating store"): // for a stream or a consumer; the server keeps the cause to its log
		return cannotWrite(api.Description)
	case api.ErrorCode == codeOverLimit && !errors.Is(err, ErrNoSpace):
		return cannotWrite("it holds more than its limit, which by default follows from the free space at its start")
	}
	return err
}
