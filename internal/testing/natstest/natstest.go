// Package natstest gives tests and examples a real NATS server on loopback.
package natstest

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/internal/transport/server"
)

// The default queue's streams. They are spelt out because they are a contract.
const (
	Jobs    = "FFT_JOBS_default"
	Results = "FFT_RESULTS_default"
)

// patience only ends a test that would hang, so it is ample for a loaded machine.
const patience = time.Minute

// Server is a server that lasts as long as its test.
type Server struct {
	JS jetstream.JetStream // on a connection of its own

	t   testing.TB
	url string
}

// Start starts a server. A maxPayload of 0 means that of `fftq server`.
func Start(t testing.TB, maxPayload int) *Server {
	t.Helper()
	return start(t, server.Options{MaxPayload: maxPayload})
}

// StartWithConfig starts a server with the text of a configuration file.
func StartWithConfig(t testing.TB, config string) *Server {
	t.Helper()
	path := filepath.Join(t.TempDir(), "nats.conf")
	Must(t, os.WriteFile(path, []byte(config), 0o600))
	return start(t, server.Options{Config: path})
}

func start(t testing.TB, o server.Options) *Server {
	t.Helper()
	o.Listen = "127.0.0.1:0"
	o.Store = t.TempDir()
	running, err := server.Start(o)
	Must(t, err)
	t.Cleanup(running.Stop)
	s := &Server{t: t, url: running.ClientURL()}
	s.JS, err = jetstream.New(s.Connect(), jetstream.WithDefaultTimeout(patience))
	Must(t, err)
	return s
}

// Connect returns a new connection, which is closed when the test ends.
func (s *Server) Connect() *nats.Conn {
	s.t.Helper()
	conn, err := nats.Connect(s.url, nats.Timeout(patience))
	Must(s.t, err)
	s.t.Cleanup(conn.Close)
	return conn
}

// Stream looks a stream up.
func (s *Server) Stream(name string) jetstream.Stream {
	s.t.Helper()
	stream, err := s.JS.Stream(s.t.Context(), name)
	Must(s.t, err)
	return stream
}

// State returns what a stream holds now.
func (s *Server) State(name string) jetstream.StreamState {
	s.t.Helper()
	return s.Stream(name).CachedInfo().State
}

// AwaitEmpty waits until a stream holds no message.
func (s *Server) AwaitEmpty(name string) {
	s.t.Helper()
	Await(s.t, name+" to be empty", func() bool { return s.State(name).Msgs == 0 })
}

// Await polls until done, for a change that no event announces.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	ctx, poll := Context(t), time.Tick(5*time.Millisecond)
	for !done() {
		select {
		case <-poll:
		case <-ctx.Done():
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Receive returns the channel's next value, or fails the test if none comes.
func Receive[T any](t testing.TB, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(patience):
		t.Fatalf("gave up waiting for a %T", value)
	}
	return value
}

// Context returns a context that ends with the test, or when the test hangs.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ForExample starts a server where there is no test to fail, and panics if it cannot.
func ForExample() (url string, stop func()) {
	store, err := os.MkdirTemp("", "fftq-example-")
	if err != nil {
		panic(err)
	}
	s, err := server.Start(server.Options{Listen: "127.0.0.1:0", Store: store})
	if err != nil {
		panic(err)
	}
	return s.ClientURL(), func() {
		s.Stop()
		_ = os.RemoveAll(store) // it is only a temporary directory
	}
}
