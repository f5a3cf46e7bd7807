package producer

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/fftq/fftq/internal/transport/direct"
	"github.com/fftq/fftq/internal/transport/flow"
	"github.com/fftq/fftq/internal/transport/queue"
)

const (
	// maxDirectBytes bounds the direct jobs in flight on all routes together. The producer holds their samples.
	maxDirectBytes = 96 << 20
	// minDirectBytes is what each of many routes still gets.
	minDirectBytes = 32 << 20
	// announcedTime is how long a bundle should take from its job's publishing to its inputs' receipt.
	announcedTime = 2 * time.Second
	// sendingTime is how long inputs should take to send to one worker. It is short, since a slow link is best used by one transfer at a time.
	sendingTime = 250 * time.Millisecond
	// maxTurnWait is how long inputs wait for the link. A worker waits longer for them, unless it is short of memory.
	maxTurnWait = 8 * time.Second
	// firstBytes is a window's limit until it has measured something.
	firstBytes = 256 << 10
	// maxKnownWorkers bounds the workers that have a window.
	maxKnownWorkers = 1024
	// maxBreaks is how many transfers may break, one after another, before the way is paused.
	maxBreaks = 3
)

// directWay is the state of direct transfers on one route.
//
// A bundle takes space in three windows, each for a shorter time than the one before:
//   - window, until its result is delivered;
//   - announced, from when its job is published until the worker has its inputs;
//   - sending, while those are written. On a slow link they then go one after another,
//     so that one's output comes back while the next goes out. Each worker has
//     such a window too, so that one whose link is crowded does not keep the others waiting.
type directWay struct {
	windowBytes                int
	window, announced, sending *flow.Window

	pause pause

	mu          sync.Mutex
	sendingTo   map[string]*flow.Window // by the worker's address
	unsubscribe func()                  // nil until offers are received
	denial      error                   // why they cannot be
	breaks      int                     // since a transfer last succeeded
	lastBreak   time.Time
}

func newDirectWay(routes int) *directWay {
	bytes := max(maxDirectBytes/routes, minDirectBytes)
	return &directWay{
		windowBytes: bytes,
		window:      flow.NewWindow(flow.Limits{FirstBytes: bytes, MaxBytes: bytes, MinCount: minJobsInFlight}),
		announced:   flow.NewWindow(flow.Limits{FirstBytes: firstBytes, MaxBytes: bytes, MinCount: 2}),
		sending:     newSendingWindow(bytes),
		sendingTo:   map[string]*flow.Window{},
	}
}

func newSendingWindow(maxBytes int) *flow.Window {
	return flow.NewWindow(flow.Limits{FirstBytes: firstBytes, MaxBytes: maxBytes, MinCount: 1})
}

func (w *directWay) windowTo(address string) *flow.Window {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sendingTo[address] == nil {
		if len(w.sendingTo) == maxKnownWorkers {
			clear(w.sendingTo) // most are gone, and the others are soon measured again
		}
		w.sendingTo[address] = newSendingWindow(w.windowBytes)
	}
	return w.sendingTo[address]
}

// awaitTurn waits until so many bytes may be sent to a worker, but no longer than maxTurnWait. Call done once it has them.
func (w *directWay) awaitTurn(ctx context.Context, address string, bytes int) (done func()) {
	ctx, cancel := context.WithTimeout(ctx, maxTurnWait)
	defer cancel()
	toWorker, err := w.windowTo(address).Acquire(ctx, bytes)
	if err != nil {
		return func() {}
	}
	toAll, err := w.sending.Acquire(ctx, bytes)
	if err != nil {
		return toWorker.Cancel
	}
	return func() {
		toAll.Done()
		toWorker.DoneWithin(sendingTime)
	}
}

// receiveOffers subscribes to the offers for the producer's jobs, when it is first called.
func (w *directWay) receiveOffers(ctx context.Context, p *Producer, r *route) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unsubscribe != nil || w.denial != nil {
		return w.denial
	}
	var err error
	w.unsubscribe, err = r.queue.ReceiveOffers(ctx, p.tagPattern(), p.dispatchOffer)
	if errors.Is(err, queue.ErrDenied) {
		w.denial = err
	}
	return err
}

// stopOffers ends the subscription, which tells workers that the producer is gone.
func (w *directWay) stopOffers() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unsubscribe != nil {
		w.unsubscribe()
	}
}

// dispatchOffer passes an offer to the attempt that it is for. It drops any other.
func (p *Producer) dispatchOffer(tag string, message []byte) {
	found, _ := p.batches.Load(tag)
	b, underWay := found.(*batch)
	offer, err := direct.DecodeOffer(message)
	if !underWay || err != nil {
		return
	}
	meta, ok := decodeMeta(offer.Meta)
	b.mu.Lock()
	defer b.mu.Unlock()
	if a := b.attempts[meta.First]; ok && a != nil && a.number == meta.Attempt {
		select {
		case a.offer <- offer:
		default: // it is a repeat
		}
	}
}

// noteSuccess notes that a transfer has gone well.
func (w *directWay) noteSuccess() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.breaks = 0
}

// noteBreak notes that a transfer which began at some time has broken. A worker that dies breaks
// several at once, which count as one. Only if breaks go on is something in the way, such as a firewall.
func (w *directWay) noteBreak(began time.Time, why string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if began.Before(w.lastBreak) {
		return
	}
	w.lastBreak = time.Now()
	w.breaks++
	if w.breaks >= maxBreaks {
		w.pause.begin(w.lastBreak, why)
	}
}
