// Command client times small jobs through the producer library, and checks
// every answer. It prints the same statistics as the echo.
// FFTQ_TRANSPORT=stored keeps it from making calls.
//
//	client -server URL -count JOBS -window JOBS QUEUE...
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/fftq/fftq/bench/stats"
	"github.com/fftq/fftq/producer"
)

func main() {
	server := flag.String("server", "", "the NATS server")
	count := flag.Int("count", 1024, "jobs to send, over all queues")
	window := flag.Int("window", 1, "jobs in flight on each queue")
	flag.Parse()
	if min(flag.NArg(), *count, *window) < 1 {
		log.Fatal("usage: client -server URL -count JOBS -window JOBS QUEUE...")
	}
	if err := run(context.Background(), *server, flag.Args(), *count, *window); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, server string, queues []string, count, window int) error {
	var producers []*producer.Producer
	for _, queue := range queues {
		conn, err := nats.Connect(server)
		if err != nil {
			return err
		}
		defer conn.Close()
		p, err := producer.New(ctx, conn, producer.Options{Queue: queue, Transport: producer.Transport(os.Getenv("FFTQ_TRANSPORT"))})
		if err != nil {
			return err
		}
		defer p.Close()
		producers = append(producers, p)
	}
	problems := newProblems()
	roundTrips := make([]time.Duration, count)
	relativeErrors := make([]float64, count)

	// Each queue has window goroutines, and each of them has one job in flight.
	var jobsStarted atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for _, p := range slices.Repeat(producers, window) {
		group.Go(func() error {
			for {
				i := int(jobsStarted.Add(1)) - 1
				if i >= count {
					return nil
				}
				problem := problems[i%len(problems)]
				sent := time.Now()
				result, err := p.Do(ctx, problem.job())
				if err != nil {
					return err
				}
				roundTrips[i] = time.Since(sent)
				relativeErrors[i], err = problem.check(result)
				if err != nil {
					return err
				}
			}
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return stats.Print(time.Since(start), roundTrips, slices.Max(relativeErrors))
}
