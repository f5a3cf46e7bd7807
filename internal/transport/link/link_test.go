package link_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fftq/fftq/internal/transport/link"
)

const limit = 10 * time.Second

func TestSlowConnectionLivesAndDarkOneIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		conn := link.Watch(near, limit)
		defer conn.Close()
		go func() {
			for range 20 {
				time.Sleep(limit / 2)
				_, _ = far.Write([]byte{1})
			}
		}()
		got, err := io.ReadAll(conn)
		if len(got) != 20 || !errors.Is(err, link.ErrStalled) {
			t.Errorf("got %d bytes and %v; want all 20, and then a stall", len(got), err)
		}
	})
}

func TestPingsThatTheKernelTakesAreNoSignOfLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		conn := link.Watch(near, limit)
		defer conn.Close()
		go func() { _, _ = io.Copy(io.Discard, far) }()
		var err error
		for range 2 * limit / time.Second {
			time.Sleep(time.Second)
			_, err = conn.Write([]byte("PING\r\n"))
		}
		if !errors.Is(err, link.ErrStalled) {
			t.Errorf("got %v, want a stall", err)
		}
	})
}

func TestBacklogKeepsTheOrderAndDoesNotWait(t *testing.T) {
	near, far := net.Pipe() // it holds nothing, so a plain write would wait for the reader
	conn := link.WithBacklog(near)
	want := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	buffer := make([]byte, 1<<19)
	for first := 0; first < len(want); first += len(buffer) {
		copy(buffer, want[first:]) // a writer may reuse its buffer
		if _, err := conn.Write(buffer); err != nil {
			t.Fatal(err)
		}
	}
	got := make([]byte, len(want))
	if _, err := io.ReadFull(far, got); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the bytes arrived changed, or with %v", err)
	}
	if err := conn.Close(); err != nil {
		t.Error(err)
	}
}
