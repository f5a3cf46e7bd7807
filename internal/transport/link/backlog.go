package link

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

const (
	// maxWriteWait is how long a write waits for the link before the rest of it goes to the backlog.
	maxWriteWait = 20 * time.Millisecond
	// maxBacklogBytes is the size from which writes wait again.
	maxBacklogBytes = 32 << 20
	// maxCloseWait is how long Close lets the backlog drain.
	maxCloseWait = 2 * time.Second
)

// backlogged is a connection whose writes do not wait for a slow link.
type backlogged struct {
	net.Conn

	mu      sync.Mutex
	backlog []byte
	drained chan struct{} // nil unless a goroutine is writing the backlog, which then closes it
	err     error         // of that goroutine
}

// WithBacklog returns conn with writes that seldom wait. What the link does not take at once is sent in the background.
// It ignores write deadlines, so conn should be a watched one.
//
// The NATS client stops reading while one of its writes waits. A slow link would then carry only one way at a time.
func WithBacklog(conn net.Conn) net.Conn { return &backlogged{Conn: conn} }

func (c *backlogged) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.drained != nil && len(c.backlog) >= maxBacklogBytes {
		drained := c.drained
		c.mu.Unlock()
		<-drained
		c.mu.Lock()
	}
	if c.err != nil {
		return 0, c.err
	}
	if c.drained != nil {
		c.backlog = append(c.backlog, p...)
		return len(p), nil
	}

	_ = c.Conn.SetWriteDeadline(time.Now().Add(maxWriteWait)) // if it fails, so does the write
	n, err := c.Conn.Write(p)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	_ = c.Conn.SetWriteDeadline(time.Time{})
	c.backlog = append(c.backlog, p[n:]...)
	c.drained = make(chan struct{})
	go c.drain()
	return len(p), nil
}

// drain writes the backlog until it is empty.
func (c *backlogged) drain() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.backlog) > 0 && c.err == nil {
		data := c.backlog
		c.backlog = nil
		c.mu.Unlock()
		_, err := c.Conn.Write(data)
		c.mu.Lock()
		c.err = err
	}
	if c.err != nil {
		_ = c.Conn.Close() // so that the reader finds out too
	}
	close(c.drained)
	c.drained = nil
}

func (c *backlogged) SetDeadline(t time.Time) error { return c.SetReadDeadline(t) }

func (c *backlogged) SetWriteDeadline(time.Time) error { return nil }

func (c *backlogged) Close() error {
	c.mu.Lock()
	drained := c.drained
	c.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-time.After(maxCloseWait):
		}
	}
	return c.Conn.Close()
}
