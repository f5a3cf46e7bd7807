package queue_test

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/internal/transport/server"
)

// A connection keeps only its last error. A denial that another has overwritten must not pass for a permission.
func TestSimultaneousDenialsAreEachSeen(t *testing.T) {
	config := filepath.Join(t.TempDir(), "nats.conf")
	natstest.Must(t, os.WriteFile(config, []byte(`
		authorization { users: [{ user: u, password: p, permissions { publish { deny: "fft.call.*" } } }] }`), 0o600))
	s, err := server.Start(server.Options{Config: config, Listen: "127.0.0.1:0", Store: t.TempDir()})
	natstest.Must(t, err)
	defer s.Stop()
	conn, err := queue.Connect(natstest.Context(t), queue.Server{URL: s.ClientURL(), User: "u", Password: "p"}, zap.NewNop())
	natstest.Must(t, err)
	defer conn.Close()

	var calls sync.WaitGroup
	for _, name := range []string{"a", "b", "c", "d", "e", "f", "g", "h"} {
		q, err := queue.New(conn, queue.Config{Name: name})
		natstest.Must(t, err)
		calls.Go(func() {
			if _, err := q.Call(natstest.Context(t), []byte("job"), 1); !errors.Is(err, queue.ErrDenied) {
				t.Errorf("queue %s: got %v, want a denial", name, err)
			}
		})
	}
	calls.Wait()
}
