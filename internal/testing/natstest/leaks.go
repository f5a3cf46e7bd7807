package natstest

import (
	"testing"

	"go.uber.org/goleak"
)

// RunAndCheckLeaks runs a package's tests, and fails if they leave goroutines.
// It passes over those of a store that a server was creating when it was shut down, which NATS never stops.
func RunAndCheckLeaks(m *testing.M) {
	const server = "github.com/nats-io/nats-server/v2/server"
	goleak.VerifyTestMain(m,
		goleak.IgnoreAnyFunction(server+".(*fileStore).flushStreamStateLoop"),
		goleak.IgnoreAnyFunction(server+"/ats.Register.func1"),
	)
}
