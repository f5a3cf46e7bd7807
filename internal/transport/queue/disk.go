package queue

// Once a write to its disk has failed, a stream stores nothing until its server restarts.
// It does not answer a publisher, and its info looks healthy. This file finds that out.

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// ErrCannotWrite means that the server cannot write to its disk, nearly always because that is or was full.
var ErrCannotWrite = errors.New("the server cannot write to its disk")

func cannotWrite(cause string) error {
	return fmt.Errorf("%w (%s); free some space there: `fftq server` then recovers by itself, and any other NATS server needs a restart", ErrCannotWrite, cause)
}

// CheckStore returns ErrCannotWrite if one of the queue's streams has failed to write, and otherwise nil.
// It changes nothing. It cannot tell while the server is away, or for a user who may not purge.
func (q *Queue) CheckStore(ctx context.Context) error {
	for _, s := range []*stream{q.jobs, q.results, q.Inputs.stream, q.Outputs.stream} {
		var info jetstream.StreamInfo
		err := q.askOptional(ctx, "STREAM.INFO."+s.name, nil, &info)
		if hasCode(err, jetstream.JSErrCodeStreamNotFound) {
			continue
		}
		if err != nil {
			return nil //nolint:nilerr // nothing is known of the disk
		}
		if err := q.checkWrites(ctx, s, info.Config.Replicas); err != nil {
			return err
		}
	}
	return nil
}

// checkWrites is CheckStore for one stream. It purges a subject that no message has:
// that is the one request that changes nothing, and that a stream answers with its write error.
func (q *Queue) checkWrites(ctx context.Context, s *stream, replicas int) error {
	if replicas > 1 {
		return nil // a replica that cannot write leaves the stream to the others
	}
	request := fmt.Appendf(nil, `{"filter":%q}`, s.prefix+"probe."+rand.Text())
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
