package direct

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// Exchange is the producer's side of one job's samples. If the job has direct
// inputs, call AwaitRequest, Send and AwaitReceipt. Then call Receive. Always call End.
type Exchange struct {
	dialer              *Dialer
	conn                *connection
	stopWatchingContext func() bool
	finished            bool // the worker's last signal, and any output, have been read
}

// ErrNoOutput means that the worker has ended the transfer in good order, with no output. The job's result says why.
var ErrNoOutput = errors.New("the worker sends no output")

// expect reads the worker's next signal that is not signalWait.
func (e *Exchange) expect(want byte) error {
	signal := []byte{signalWait}
	for signal[0] == signalWait {
		if _, err := io.ReadFull(e.conn, signal); err != nil {
			return err
		}
	}
	switch signal[0] {
	case want:
		return nil
	case signalEnd:
		e.finished = true
		return ErrNoOutput
	}
	return fmt.Errorf("the worker sent %q where %q belongs", signal[0], want)
}

// AwaitRequest waits until the worker has memory for the inputs.
func (e *Exchange) AwaitRequest() error { return e.expect(signalSend) }

// Send writes the inputs' samples, which may be in any number of slices.
func (e *Exchange) Send(samples [][]byte) error {
	for _, slice := range samples {
		if _, err := e.conn.Write(slice); err != nil {
			return err
		}
	}
	return nil
}

// AwaitReceipt waits until the worker has all the inputs.
func (e *Exchange) AwaitReceipt() error { return e.expect(signalReceived) }

// Receive waits for an output, and reads it into the memory that allocate then returns. It refuses one whose size is not from least to most.
func (e *Exchange) Receive(least, most int, allocate func(bytes int) []byte) ([]byte, error) {
	if err := e.expect(signalOutput); err != nil {
		return nil, err
	}
	var length [8]byte
	if _, err := io.ReadFull(e.conn, length[:]); err != nil {
		return nil, err
	}
	announced := binary.LittleEndian.Uint64(length[:])
	if announced < uint64(least) || announced > uint64(most) {
		return nil, fmt.Errorf("the worker announced an output of %d bytes, and the job's has from %d to %d", announced, least, most)
	}
	output := allocate(int(announced))
	if _, err := io.ReadFull(e.conn, output); err != nil {
		return nil, err
	}
	e.finished = true
	return output, nil
}

// End keeps the connection for another exchange if this one has finished, and otherwise closes it.
func (e *Exchange) End() {
	if wasOpen := e.stopWatchingContext(); wasOpen && e.finished {
		e.dialer.put(e.conn.key, e.conn)
		return
	}
	_ = e.conn.watched.Close() // nothing on it matters any more
}
