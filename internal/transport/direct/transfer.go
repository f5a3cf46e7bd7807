package direct

import (
	"encoding/binary"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fftq/fftq/internal/transport/link"
)

// Transfer is the worker's side of one job's samples. Once Connected, call Receive for
// each direct input, and Send if it has an output. Always call End.
type Transfer struct {
	Offer Offer

	listener  *Listener
	inputs    int // how many direct ones the job has
	offered   time.Time
	connected chan struct{}
	ended     chan bool // gets whether the connection can carry another transfer

	// These are set before connected is closed.
	conn    net.Conn
	watched *link.Conn

	moving  atomic.Bool // Receive or Send is under way
	endOnce sync.Once

	mu       sync.Mutex // is held while anything is written
	reminder *time.Timer
	received int  // inputs
	finished bool // the last signal has been sent, or an error has occurred
	broken   bool
}

func newTransfer(l *Listener, inputs int) *Transfer {
	return &Transfer{listener: l, inputs: inputs, offered: time.Now(), connected: make(chan struct{}), ended: make(chan bool, 1)}
}

// useConnection gives the transfer its connection. It returns when the transfer has ended, and reports whether the connection is still in order.
func (t *Transfer) useConnection(conn net.Conn, watched *link.Conn) bool {
	t.mu.Lock()
	t.conn = conn
	t.watched = watched
	t.reminder = time.AfterFunc(waitInterval, t.remind)
	t.rest()
	t.mu.Unlock()
	close(t.connected)
	return <-t.ended
}

// rest lifts the limit on the connection while it is the worker that keeps the producer waiting.
func (t *Transfer) rest() {
	t.moving.Store(false)
	t.watched.SetRule(func(time.Duration) bool { return false })
}

// remind tells the producer that the worker is still there.
func (t *Transfer) remind() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.finished && !t.moving.Load() {
		_ = t.write([]byte{signalWait}) // Receive or Send will fail too
	}
	if !t.finished {
		t.reminder.Reset(waitInterval)
	}
}

// Connected returns a channel that is closed once the producer has shown its ticket.
func (t *Transfer) Connected() <-chan struct{} { return t.connected }

// IsStalled reports whether the transfer is waiting for its producer, and nothing has come from it lately.
func (t *Transfer) IsStalled() bool {
	select {
	case <-t.connected:
		return t.moving.Load() && t.watched.Idle() >= time.Second
	default:
		return time.Since(t.offered) >= time.Second/2
	}
}

// move runs f, which moves samples. If they stall, it closes the connection: soon if isWanted says that others are waiting.
func (t *Transfer) move(isWanted func() bool, f func() error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.broken {
		return net.ErrClosed
	}
	t.watched.SetRule(func(idle time.Duration) bool { return idle >= stallLimit || idle >= time.Second && isWanted() })
	t.moving.Store(true)
	defer t.rest()
	err := f()
	if err != nil {
		t.broken = true
		t.finished = true
	}
	return err
}

// write sends bytes, and notes if that fails. The caller holds t.mu.
func (t *Transfer) write(p []byte) error {
	_, err := t.conn.Write(p)
	if err != nil {
		t.broken = true
		t.finished = true
	}
	return err
}

// Receive reads the job's next direct input into buffer. It asks for the inputs before the first, and confirms them after the last.
func (t *Transfer) Receive(buffer []byte, isWanted func() bool) error {
	return t.move(isWanted, func() error {
		if t.received == 0 {
			if err := t.write([]byte{signalSend}); err != nil {
				return err
			}
		}
		if err := t.readInput(buffer); err != nil {
			return err
		}
		t.received++
		if t.received < t.inputs {
			return nil
		}
		return t.write([]byte{signalReceived})
	})
}

// readInput fills buffer, and meanwhile tells the producer that its samples are still arriving. The producer cannot
// see that: megabytes that it has written may wait in buffers on a slow link. The caller holds t.mu.
func (t *Transfer) readInput(buffer []byte) error {
	lastSignal := time.Now()
	for len(buffer) > 0 {
		n, err := io.ReadAtLeast(t.conn, buffer, 1)
		if err != nil {
			return err
		}
		buffer = buffer[n:]
		if time.Since(lastSignal) < waitInterval {
			continue
		}
		if err := t.write([]byte{signalWait}); err != nil {
			return err
		}
		lastSignal = time.Now()
	}
	return nil
}

// Send sends the job's output.
func (t *Transfer) Send(output []byte, isWanted func() bool) error {
	return t.move(isWanted, func() error {
		t.finished = true
		if err := t.write(binary.LittleEndian.AppendUint64([]byte{signalOutput}, uint64(len(output)))); err != nil {
			return err
		}
		return t.write(output)
	})
}

// Abort makes a Receive or a Send that is under way fail.
func (t *Transfer) Abort() {
	select {
	case <-t.connected:
		_ = t.watched.Close() // nothing on it matters any more
	default:
	}
}

// End makes the ticket void, or else tells the producer that no more will come. A second call does nothing.
func (t *Transfer) End() {
	t.endOnce.Do(func() {
		if wasUnused := t.listener.withdraw(t); wasUnused {
			return
		}
		<-t.connected                                          // the ticket has been shown, so this is only a moment away
		_ = t.move(func() bool { return true }, func() error { // a failure leaves the transfer broken
			if t.finished {
				return nil
			}
			t.finished = true
			return t.write([]byte{signalEnd})
		})
		t.mu.Lock()
		defer t.mu.Unlock()
		t.reminder.Stop()
		t.ended <- !t.broken
	})
}
