package direct

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/fftq/fftq/internal/transport/link"
)

// maxStrangers bounds the connections that have not shown a ticket. One more closes the oldest,
// so a flood cannot keep out a producer, which shows its ticket at once.
const maxStrangers = 256

// Listener is a worker's port.
type Listener struct {
	address     Address
	socket      net.Listener
	tlsConfig   *tls.Config
	certificate [sha256.Size]byte
	running     sync.WaitGroup

	mu        sync.Mutex
	offers    map[secret]*Transfer // those that no producer has accepted yet, by their ids
	conns     map[net.Conn]bool    // all that are open; nil once the listener is closed
	strangers []net.Conn           // oldest first
}

// Listen opens the port. The address must not be Off.
func Listen(a Address) (*Listener, error) {
	if err := a.Check(); err != nil {
		return nil, err
	}
	config, certificate, err := serverTLS()
	if err != nil {
		return nil, err
	}
	socket, err := net.Listen("tcp", cmp.Or(a.Listen, defaultListen))
	if err != nil {
		return nil, err
	}
	l := &Listener{
		address:     a,
		socket:      socket,
		tlsConfig:   config,
		certificate: certificate,
		offers:      map[secret]*Transfer{},
		conns:       map[net.Conn]bool{},
	}
	l.running.Go(l.accept)
	return l, nil
}

// Advertised returns the address for producers to dial. local is this machine's end of its connection to NATS.
func (l *Listener) Advertised(local string) string {
	return l.address.forProducers(l.socket.Addr().(*net.TCPAddr), local)
}

// Close closes the port and every connection.
func (l *Listener) Close() {
	_ = l.socket.Close() // nothing is lost if this fails
	l.mu.Lock()
	for conn := range l.conns {
		_ = conn.Close()
	}
	l.conns = nil
	l.mu.Unlock()
	l.running.Wait()
}

// NewTransfer makes an offer with new secrets, for a job with so many direct inputs. The caller fills in the
// offer's exported fields, publishes it, and must End the transfer. With needsTLS, only TLS is taken.
func (l *Listener) NewTransfer(inputs int, needsTLS bool) *Transfer {
	t := newTransfer(l, inputs)
	t.Offer = Offer{certificate: l.certificate, needsTLS: needsTLS}
	rand.Read(t.Offer.id[:])
	rand.Read(t.Offer.proof[:])
	rand.Read(t.Offer.ticket[:])
	l.mu.Lock()
	defer l.mu.Unlock()
	l.offers[t.Offer.id] = t
	return t
}

// withdraw makes a transfer's ticket void. It reports whether the ticket was still good.
func (l *Listener) withdraw(t *Transfer) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, wasGood := l.offers[t.Offer.id]
	delete(l.offers, t.Offer.id)
	return wasGood
}

func (l *Listener) accept() {
	for {
		conn, err := l.socket.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // such as too many open files
			time.Sleep(50 * time.Millisecond)
			continue
		}
		if l.admitStranger(conn) {
			l.running.Go(func() { l.serve(conn) })
		}
	}
}

// admitStranger reports whether the listener is still open. If not, it closes conn.
func (l *Listener) admitStranger(conn net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conns == nil {
		_ = conn.Close()
		return false
	}
	if len(l.strangers) == maxStrangers {
		_ = l.strangers[0].Close()
		l.strangers = l.strangers[1:]
	}
	l.conns[conn] = true
	l.strangers = append(l.strangers, conn)
	return true
}

func (l *Listener) dropStranger(conn net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.strangers = slices.DeleteFunc(l.strangers, func(other net.Conn) bool { return other == conn })
}

// serve takes a connection through one transfer after another, until anything goes wrong.
func (l *Listener) serve(socket net.Conn) {
	preferCubic(socket)
	watched := link.Watch(socket, handshakeLimit)
	defer func() {
		_ = watched.Close() // nothing is waiting to be sent
		l.dropStranger(socket)
		l.mu.Lock()
		delete(l.conns, socket)
		l.mu.Unlock()
	}()

	// A fixed deadline also stops a stranger who sends one byte at a time.
	_ = socket.SetDeadline(time.Now().Add(handshakeLimit)) // it fails only on a closed connection
	conn, isTLS, err := l.startTLSIfAsked(watched)
	if err != nil {
		return
	}
	for first := true; ; first = false {
		t := l.checkTicket(conn, isTLS)
		if t == nil {
			return
		}
		if first {
			_ = socket.SetDeadline(time.Time{})
			l.dropStranger(socket)
		}
		if reusable := t.useConnection(conn, watched); !reusable {
			return
		}
		watched.SetLimit(idleLimit)
	}
}

// peeked is a connection whose first bytes have been read into a buffer.
type peeked struct {
	net.Conn
	buffered *bufio.Reader
}

func (p peeked) Read(b []byte) (int, error) { return p.buffered.Read(b) }

// startTLSIfAsked looks at a connection's first byte, which tells TLS from the greeting.
func (l *Listener) startTLSIfAsked(raw net.Conn) (conn net.Conn, isTLS bool, err error) {
	const tlsHandshake = 0x16
	buffered := bufio.NewReaderSize(raw, 64) // a larger read bypasses it
	first, err := buffered.Peek(1)
	if err != nil {
		return nil, false, err
	}
	if first[0] == tlsHandshake {
		return tls.Server(peeked{raw, buffered}, l.tlsConfig), true, nil
	}
	return peeked{raw, buffered}, false, nil
}

// checkTicket proves that this listener has made the offer that the peer names, and then reads
// the peer's ticket. It returns the offer's transfer, or nil if anything is wrong.
func (l *Listener) checkTicket(conn io.ReadWriter, isTLS bool) *Transfer {
	var hello [len(greeting) + len(secret{})]byte
	if _, err := io.ReadFull(conn, hello[:]); err != nil || string(hello[:len(greeting)]) != greeting {
		return nil
	}
	l.mu.Lock()
	t := l.offers[secret(hello[len(greeting):])]
	l.mu.Unlock()
	if t == nil || t.Offer.needsTLS && !isTLS {
		return nil
	}
	if _, err := conn.Write(t.Offer.proof[:]); err != nil {
		return nil
	}
	var ticket secret
	if _, err := io.ReadFull(conn, ticket[:]); err != nil {
		return nil
	}
	if subtle.ConstantTimeCompare(ticket[:], t.Offer.ticket[:]) != 1 || !l.withdraw(t) {
		return nil
	}
	return t
}
