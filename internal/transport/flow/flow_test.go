package flow_test

import (
	"context"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/transport/flow"
)

const mebibyte = 1 << 20

// ended makes Acquire return at once. A slot that is free is still given.
func ended() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// settle sends messages of a mebibyte over a simulated link, as fast as the window lets them go.
// It returns how many are in flight at the end, and the fraction of the time for which the link was busy.
func settle(bytesPerSecond float64, roundTrip time.Duration) (inFlight int, busy float64) {
	const messages = 2000
	start := time.Unix(0, 0)
	now, linkFree := start, start
	window := flow.NewWindow(flow.Limits{FirstBytes: mebibyte / 4, MaxBytes: 256 * mebibyte, MinCount: 2, Now: func() time.Time { return now }})
	each := time.Duration(mebibyte / bytesPerSecond * float64(time.Second))

	var slots []*flow.Slot
	var answers []time.Time
	for range messages {
		for {
			slot, err := window.Acquire(ended(), mebibyte)
			if err != nil {
				break
			}
			if linkFree.Before(now) {
				linkFree = now
			}
			linkFree = linkFree.Add(each)
			slots = append(slots, slot)
			answers = append(answers, linkFree.Add(roundTrip))
		}
		inFlight = len(slots)
		now = answers[0]
		slots[0].Done()
		slots, answers = slots[1:], answers[1:]
	}
	return inFlight, float64(messages*each) / float64(now.Sub(start))
}

func TestWindowHoldsAboutASecondAndFillsTheLink(t *testing.T) {
	for _, c := range []struct {
		name        string
		rate        float64
		roundTrip   time.Duration
		least, most int
	}{
		{"2 Mbit/s", 0.25e6, time.Millisecond, 2, 2},
		{"100 Mbit/s", 12.5e6, time.Millisecond, 8, 13},
		{"1 Gbit/s across an ocean", 125e6, 150 * time.Millisecond, 90, 130},
		{"loopback", 5e9, 0, 256, 256},
	} {
		inFlight, busy := settle(c.rate, c.roundTrip)
		if inFlight < c.least || inFlight > c.most || busy < 0.95 {
			t.Errorf("%s: %d in flight, and the link %.2f busy; want %d to %d, and a full link", c.name, inFlight, busy, c.least, c.most)
		}
	}
}

func TestManySmallQuickThingsDoNotOpenTheWindow(t *testing.T) {
	now := time.Unix(0, 0)
	gauge := flow.Gauge{Limit: mebibyte / 4, MaxBytes: 16 * mebibyte}
	for range 10_000 {
		sent := gauge.Mark(now)
		now = now.Add(200 * time.Millisecond)
		gauge.Record(sent, 50_000, now, flow.Target)
	}
	if gauge.Limit != mebibyte/4 {
		t.Errorf("the limit is %d, though the link has never carried more than 250 kB a second", gauge.Limit)
	}
}

func TestSlowDeliveryShrinksTheWindow(t *testing.T) {
	now := time.Unix(0, 0)
	gauge := flow.Gauge{Limit: 16 * mebibyte, MaxBytes: 16 * mebibyte}
	gauge.Record(gauge.Mark(now), mebibyte, now.Add(4*time.Second), flow.Target)
	if gauge.Limit != mebibyte/4 {
		t.Errorf("the limit is %d after a mebibyte took 4 s", gauge.Limit)
	}
}

func TestSlotIsFreedOnce(t *testing.T) {
	window := flow.NewWindow(flow.Limits{FirstBytes: 10, MaxBytes: 10})
	huge, err := window.Acquire(ended(), 100) // it may go alone
	if err != nil {
		t.Fatal(err)
	}
	if _, err := window.Acquire(ended(), 1); err == nil {
		t.Error("a second thing went beside one that is over the limit")
	}
	huge.Done()
	huge.Cancel()
	if window.InFlight() != 0 {
		t.Errorf("%d bytes are in flight", window.InFlight())
	}
}
