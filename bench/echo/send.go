package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/fftq/fftq/bench/stats"
)

// A job starts with its number, because results come back in any order.
const numberBytes = 8

// arrival is a result that has come back.
type arrival struct {
	msg    jetstream.Msg
	intact bool // its bytes after the number are the job's
}

// send puts the load through every queue at once, and prints how long that took.
func send(ctx context.Context, queues []queue, perQueue load) error {
	job := make([]byte, perQueue.size)
	rand.Read(job)
	arrivals := make([]chan arrival, len(queues))
	for i, q := range queues {
		arrivals[i] = make(chan arrival, perQueue.count)
		// Comparing here keeps the check off the goroutine that publishes.
		consuming, err := q.consume(ctx, q.results, func(m jetstream.Msg) {
			intact := len(m.Data()) == len(job) && bytes.Equal(m.Data()[numberBytes:], job[numberBytes:])
			arrivals[i] <- arrival{msg: m, intact: intact}
		})
		if err != nil {
			return err
		}
		defer consuming.Stop()
	}

	roundTrips := make([][]time.Duration, len(queues))
	var group errgroup.Group
	start := time.Now()
	for i, q := range queues {
		group.Go(func() (err error) {
			roundTrips[i], err = q.sendAll(slices.Clone(job), perQueue, arrivals[i])
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	took := time.Since(start)
	for _, q := range queues {
		if err := q.js.Conn().Flush(); err != nil {
			return err
		}
	}
	return stats.Print(took, slices.Concat(roundTrips...), 0)
}

// sendAll keeps a window of jobs in flight until all have come back, and returns their round trips.
func (q queue) sendAll(job []byte, perQueue load, arrivals <-chan arrival) ([]time.Duration, error) {
	inFlight := make(map[uint64]time.Time, perQueue.window) // when each job was sent, by its number
	roundTrips := make([]time.Duration, 0, perQueue.count)
	sent := 0
	for len(roundTrips) < perQueue.count {
		// Results that are waiting come first, so that sending does not add to their round trips.
		if len(arrivals) == 0 && sent < perQueue.count && len(inFlight) < perQueue.window {
			binary.LittleEndian.PutUint64(job, uint64(sent))
			inFlight[uint64(sent)] = time.Now()
			if _, err := q.js.PublishAsync(q.jobs, job); err != nil {
				return nil, err
			}
			sent++
			continue
		}
		select {
		case a := <-arrivals:
			if !a.intact {
				return nil, fmt.Errorf("a job of %d bytes came back changed, with %d", perQueue.size, len(a.msg.Data()))
			}
			number := binary.LittleEndian.Uint64(a.msg.Data())
			if sentAt, isFirstCopy := inFlight[number]; isFirstCopy {
				roundTrips = append(roundTrips, time.Since(sentAt))
				delete(inFlight, number)
			}
			if err := a.msg.Ack(); err != nil {
				return nil, err
			}
		case <-time.After(20 * time.Second):
			return nil, fmt.Errorf("only %d of %d jobs came back", len(roundTrips), perQueue.count)
		}
	}
	return roundTrips, nil
}
