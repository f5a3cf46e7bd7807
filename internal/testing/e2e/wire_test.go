package e2e

import (
	"net"
	"strings"
	"sync"
	"testing"
	"time"
)

// linkState is what a wire does with the bytes that it is given.
type linkState int

const (
	linkGood    linkState = iota
	linkCut               // connections are closed, and new ones too
	linkStalled           // nothing moves, and nothing is lost
	linkSlow              // each connection carries slowLinkBytes a second, each way
)

const slowLinkBytes = 500_000

// wire is one machine's link. It relays each of that machine's connections, so that all can be made to fail together.
type wire struct {
	t *testing.T

	mu      sync.Mutex
	changed *sync.Cond
	state   linkState
	conns   map[net.Conn]bool
}

func newWire(t *testing.T) *wire {
	w := &wire{t: t, conns: map[net.Conn]bool{}}
	w.changed = sync.NewCond(&w.mu)
	return w
}

// urlOf returns the URLs by which the wire reaches a site's servers.
func (w *wire) urlOf(s *site) string {
	var urls []string
	for _, n := range s.nodes {
		urls = append(urls, "nats://"+w.relayTo(n.address))
	}
	return strings.Join(urls, ",")
}

// relayTo returns an address that leads to target, until the test ends.
func (w *wire) relayTo(target string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(w.t, err)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { w.relay(near, target) })
		}
	})
	w.t.Cleanup(func() {
		listener.Close()
		w.set(linkCut)
		running.Wait()
	})
	return listener.Addr().String()
}

func (w *wire) set(state linkState) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.state = state
	w.changed.Broadcast()
	if state == linkCut {
		for conn := range w.conns {
			conn.Close()
		}
	}
}

func (w *wire) relay(near net.Conn, target string) {
	defer near.Close()
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer far.Close()
	defer w.forget(near, far)
	if !w.remember(near, far) {
		return
	}
	var back sync.WaitGroup
	back.Go(func() { w.pass(near, far) })
	w.pass(far, near)
	back.Wait()
}

// remember reports false if the link is cut.
func (w *wire) remember(near, far net.Conn) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.conns[near] = true
	w.conns[far] = true
	return w.state != linkCut
}

func (w *wire) forget(near, far net.Conn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.conns, near)
	delete(w.conns, far)
}

// pass copies one way until either connection ends.
func (w *wire) pass(to, from net.Conn) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if w.awaitMovement() == linkSlow {
			<-time.After(time.Duration(n) * time.Second / slowLinkBytes)
		}
		if err != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// awaitMovement returns the state, once that is not linkStalled.
func (w *wire) awaitMovement() linkState {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.state == linkStalled {
		w.changed.Wait()
	}
	return w.state
}
