package direct

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/fftq/fftq/internal/transport/link"
)

const (
	// firstDialLimit is short, because a batch waits for it behind a firewall that drops packets.
	firstDialLimit = 2 * time.Second
	// keptIdleFor is less than the worker's idleLimit, so that it is the producer who closes a connection.
	keptIdleFor = idleLimit / 2
)

// Dialer is a producer's connections to workers. It keeps them for the next transfer. The zero Dialer is ready.
type Dialer struct {
	mu sync.Mutex
	// idle has an entry, which may be empty, for each listener that has been reached.
	idle   map[listenerKey][]*connection
	closed bool
}

// listenerKey identifies a listener. A worker that restarts on the same port has another certificate.
type listenerKey struct {
	address     string
	certificate [sha256.Size]byte
	useTLS      bool
}

type connection struct {
	net.Conn // with TLS, if that is used
	watched  *link.Conn
	key      listenerKey
}

// Accept connects to the worker that has made an offer, and shows it the ticket. The caller must End the
// exchange. If ctx ends before that, the exchange fails. With wantTLS it uses TLS even if the offer does not ask for it.
func (d *Dialer) Accept(ctx context.Context, offer *Offer, wantTLS bool) (*Exchange, error) {
	key := listenerKey{address: offer.Address, certificate: offer.certificate, useTLS: wantTLS || offer.needsTLS}
	kept, wasReached := d.takeIdle(key)
	if kept != nil {
		if e, err := d.showTicket(ctx, kept, offer); err == nil {
			return e, nil
		}
	}
	if wasReached {
		return d.dialAndShowTicket(ctx, key, offer, handshakeLimit) // this dial may wait behind samples on a slow link
	}
	e, err := d.dialAndShowTicket(ctx, key, offer, firstDialLimit)
	if err != nil {
		return nil, fmt.Errorf("the worker at %s %w: %w", key.address, ErrUnreachable, err)
	}
	return e, nil
}

// ErrUnreachable is the error of a listener that this dialer has never reached.
var ErrUnreachable = errors.New("cannot be reached")

func (d *Dialer) dialAndShowTicket(ctx context.Context, key listenerKey, offer *Offer, limit time.Duration) (*Exchange, error) {
	c, err := dial(ctx, key, limit)
	if err != nil {
		return nil, err
	}
	return d.showTicket(ctx, c, offer)
}

func dial(ctx context.Context, key listenerKey, limit time.Duration) (*connection, error) {
	socket, err := (&net.Dialer{Timeout: limit}).DialContext(ctx, "tcp", key.address)
	if err != nil {
		return nil, err
	}
	preferCubic(socket)
	c := &connection{watched: link.Watch(socket, limit), key: key}
	c.Conn = c.watched
	if key.useTLS {
		c.Conn = tls.Client(c.watched, clientTLS(key.certificate))
	}
	return c, nil
}

var errImpostor = errors.New("what listens there has not made the offer")

// showTicket sends the ticket once the listener has proved itself. It closes the connection if it fails.
func (d *Dialer) showTicket(ctx context.Context, c *connection, offer *Offer) (*Exchange, error) {
	e := &Exchange{dialer: d, conn: c}
	e.stopWatchingContext = context.AfterFunc(ctx, func() { _ = c.watched.Close() })
	if err := handshake(c, offer); err != nil {
		e.End()
		return nil, err
	}
	c.watched.SetLimit(stallLimit)
	d.put(c.key, nil)
	return e, nil
}

func handshake(conn io.ReadWriter, offer *Offer) error {
	if _, err := conn.Write(append([]byte(greeting), offer.id[:]...)); err != nil {
		return err
	}
	var proof secret
	_, err := io.ReadFull(conn, proof[:])
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errImpostor
	case err != nil:
		return err
	case subtle.ConstantTimeCompare(proof[:], offer.proof[:]) != 1:
		return errImpostor
	}
	_, err = conn.Write(offer.ticket[:])
	return err
}

// takeIdle returns the newest idle connection to a listener, or nil. It also reports whether that listener was ever reached.
func (d *Dialer) takeIdle(key listenerKey) (c *connection, wasReached bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	idle, wasReached := d.idle[key]
	if len(idle) == 0 {
		return nil, wasReached
	}
	last := len(idle) - 1
	d.idle[key] = idle[:last]
	idle[last].watched.SetLimit(handshakeLimit)
	return idle[last], true
}

// put notes that a listener has been reached, and keeps c for it unless c is nil.
func (d *Dialer) put(key listenerKey, c *connection) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.idle == nil {
		d.idle = map[listenerKey][]*connection{}
	}
	idle := slices.DeleteFunc(d.idle[key], func(old *connection) bool { return old.watched.HasStalled() })
	switch {
	case c == nil:
	case d.closed:
		_ = c.watched.Close()
	default:
		c.watched.SetLimit(keptIdleFor)
		idle = append(idle, c)
	}
	d.idle[key] = idle
}

// Close closes the idle connections, and the others when their exchanges end.
func (d *Dialer) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	for _, idle := range d.idle {
		for _, c := range idle {
			_ = c.watched.Close() // nothing is waiting to be sent
		}
	}
	d.idle = nil
}
