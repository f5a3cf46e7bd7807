package queue

import (
	"errors"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
)

// A cluster gives most of these only for a moment, too short for a test to provoke them.
func TestWhichRefusalsAreRetried(t *testing.T) {
	closed := errors.New("closed")
	for refusal, want := range map[*server.ApiError]bool{
		server.NewJSClusterNotAvailError():             true,
		server.NewJSClusterNotLeaderError():            true,
		server.NewJSClusterNotAssignedError():          true,
		server.NewJSStreamOfflineError():               true,
		server.NewJSStreamInvalidError():               true,
		server.NewJSConsumerOfflineError():             true,
		server.NewJSConsumerCreateError(closed):        true,
		server.NewJSStreamPurgeFailedError(closed):     true,
		server.NewJSRaftGeneralError(closed):           true,
		server.NewJSStorageResourcesExceededError():    false,
		server.NewJSMemoryResourcesExceededError():     false,
		server.NewJSStreamReplicasNotSupportedError():  false,
		server.NewJSStreamInvalidConfigError(closed):   false,
		server.NewJSConsumerWQConsumerNotUniqueError(): false,
		server.NewJSNotEnabledForAccountError():        false,
	} {
		if got := isRetryable(&jetstream.APIError{Code: refusal.Code, ErrorCode: jetstream.ErrorCode(refusal.ErrCode)}); got != want {
			t.Errorf("%v: got %t, want %t", refusal, got, want)
		}
	}
}
