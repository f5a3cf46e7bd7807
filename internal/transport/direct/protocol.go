// Package direct carries a job's samples over a TCP connection between its producer and its
// worker, so that they need not pass through the server. docs/protocol.md describes the bytes.
//
// The worker has a Listener, and makes an Offer for each job. The producer gets the offer through NATS, and its Dialer accepts it.
package direct

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/fftq/fftq/internal/wire"
)

// greeting begins every transfer. Its last byte is the protocol's version.
const greeting = "FFTQ\x01"

// The signals that a worker sends.
const (
	signalWait     = 'W'
	signalSend     = 'S'
	signalReceived = 'R'
	signalOutput   = 'O'
	signalEnd      = 'E'
)

const (
	// OfferLasts is how long a ticket is good for.
	OfferLasts = 15 * time.Second
	// handshakeLimit is how long a new connection has to show a ticket.
	handshakeLimit = 10 * time.Second
	// stallLimit ends a transfer in which nothing moves.
	stallLimit = 15 * time.Second
	// waitInterval is the time between two signalWait.
	waitInterval = 2 * time.Second
	// idleLimit is how long a worker keeps a connection between two transfers.
	idleLimit = time.Minute
)

// secret is a random value that is good for one transfer.
type secret [16]byte

// Offer tells a producer where and how to hand a job's samples over.
type Offer struct {
	Meta    []byte // the job's
	Key     string // the result's
	Address string

	id, proof, ticket secret
	certificate       [sha256.Size]byte
	needsTLS          bool
}

// Encode returns the offer's message.
func (o *Offer) Encode() []byte {
	keys := map[string]any{
		"key": o.Key, "address": o.Address,
		"id": o.id[:], "proof": o.proof[:], "ticket": o.ticket[:],
		"certificate": o.certificate[:], "tls": o.needsTLS,
	}
	if len(o.Meta) > 0 {
		keys["meta"] = msgpack.RawMessage(o.Meta)
	}
	message, _ := msgpack.Marshal(keys) // plain values always encode
	return message
}

// DecodeOffer reads an offer. It ignores keys that it does not know.
func DecodeOffer(message []byte) (*Offer, error) {
	// The library allocates whatever length a message declares, so the message is walked first.
	if _, err := wire.NewCursor(message).Next(0); err != nil {
		return nil, fmt.Errorf("the offer %w", err)
	}
	var keys struct {
		Meta        msgpack.RawMessage `msgpack:"meta"`
		Key         string             `msgpack:"key"`
		Address     string             `msgpack:"address"`
		ID          []byte             `msgpack:"id"`
		Proof       []byte             `msgpack:"proof"`
		Ticket      []byte             `msgpack:"ticket"`
		Certificate []byte             `msgpack:"certificate"`
		TLS         bool               `msgpack:"tls"`
	}
	if err := msgpack.Unmarshal(message, &keys); err != nil {
		return nil, err
	}
	if _, _, err := net.SplitHostPort(keys.Address); err != nil {
		return nil, fmt.Errorf("the offer's address: %w", err)
	}
	o := &Offer{Meta: keys.Meta, Key: keys.Key, Address: keys.Address, needsTLS: keys.TLS}
	for _, field := range []struct{ to, from []byte }{
		{o.id[:], keys.ID}, {o.proof[:], keys.Proof}, {o.ticket[:], keys.Ticket}, {o.certificate[:], keys.Certificate},
	} {
		if len(field.from) != len(field.to) {
			return nil, errors.New("the offer's id, proof, ticket or certificate has the wrong length")
		}
		copy(field.to, field.from)
	}
	return o, nil
}
