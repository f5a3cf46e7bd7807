// Package link tells a dead connection from a slow one. A time limit on a whole
// message cannot, so it watches whether bytes still move.
package link

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// ErrStalled is the error of a connection that was closed because nothing moved on it.
var ErrStalled = errors.New("no bytes have moved for too long")

const (
	// tick is how often a connection is looked at.
	tick = 250 * time.Millisecond
	// chunkBytes is the most that is written without a note of progress.
	chunkBytes = 256 << 10
	// minProgressBytes is the least write that counts as progress. The kernel
	// takes a smaller one, such as a ping, even when the link is dead.
	minProgressBytes = 4 << 10
)

// Conn is a connection that closes itself when it stalls.
type Conn struct {
	net.Conn
	quietTicks atomic.Int64 // counted, and not timed, so that a process that was suspended does not blame the link
	stalled    atomic.Bool

	mu     sync.Mutex
	timer  *time.Timer
	giveUp func(idle time.Duration) bool
	closed bool
}

// Watch returns conn, which it closes once nothing has moved on it for limit.
func Watch(conn net.Conn, limit time.Duration) *Conn {
	c := &Conn{Conn: conn}
	c.SetLimit(limit)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = time.AfterFunc(tick, c.look)
	return c
}

// SetLimit changes the limit, and starts its count again.
func (c *Conn) SetLimit(limit time.Duration) {
	c.SetRule(func(idle time.Duration) bool { return idle >= limit })
}

// SetRule is SetLimit for a limit that can change. giveUp is asked several times a second.
func (c *Conn) SetRule(giveUp func(idle time.Duration) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.giveUp = giveUp
	c.quietTicks.Store(0)
}

// Idle returns at least how long nothing has moved.
func (c *Conn) Idle() time.Duration { return time.Duration(max(c.quietTicks.Load()-1, 0)) * tick }

// HasStalled reports whether the connection has closed itself.
func (c *Conn) HasStalled() bool { return c.stalled.Load() }

func (c *Conn) look() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return
	}
	c.quietTicks.Add(1)
	if !c.giveUp(c.Idle()) {
		c.timer.Reset(tick)
		return
	}
	c.stalled.Store(true)
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // or the kernel would go on sending what is queued, if the link came back
	}
	_ = c.Conn.Close()
}

func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.quietTicks.Store(0)
	}
	return n, c.explain(err)
}

func (c *Conn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = c.Conn.Write(p[written:min(written+chunkBytes, len(p))])
		written += n
		if n >= minProgressBytes {
			c.quietTicks.Store(0)
		}
	}
	return written, c.explain(err)
}

// explain replaces the error that closing a stalled connection has caused.
func (c *Conn) explain(err error) error {
	if err != nil && c.stalled.Load() {
		return &net.OpError{Op: "transfer", Net: "tcp", Addr: c.RemoteAddr(), Err: ErrStalled}
	}
	return err
}

// Close closes the connection, and stops watching it.
func (c *Conn) Close() error {
	c.mu.Lock()
	c.closed = true
	c.timer.Stop()
	c.mu.Unlock()
	return c.Conn.Close()
}
