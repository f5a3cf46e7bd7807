package producer_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"log"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

// Two real signals of four points go through a queue, and their spectra come back.
func Example() {
	url, stopServer := natstest.ForExample() // use your server's URL instead
	defer stopServer()
	conn, err := nats.Connect(url, nats.MaxReconnects(-1))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()

	// Workers usually run elsewhere, as `fftq worker`.
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	workers.Go(func() {
		if err := worker.Run(ctx, conn, worker.Options{}); err != nil {
			log.Fatal(err)
		}
	})

	p, err := producer.New(ctx, conn, producer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close()
	samples, _ := binary.Append(nil, binary.LittleEndian, [2][4]float32{{1, 2, 3, 4}, {4, 3, 2, 1}})
	result, err := p.Do(ctx, &schema.Job{
		Op:    schema.RFFT,
		Input: schema.Array{DType: schema.Float32, Shape: []int{2, 4}, Data: samples},
	})
	if err != nil {
		log.Fatal(err)
	}

	var spectra [2][3]complex64
	if _, err := binary.Decode(result.Output.Data, binary.LittleEndian, &spectra); err != nil {
		log.Fatal(err)
	}
	for i, spectrum := range spectra {
		fmt.Printf("%v: sum %.0f, first bin %.0f\n", result.Metrics.Status[i], real(spectrum[0]), spectrum[1])
	}
	// Output:
	// ok: sum 10, first bin (-2+2i)
	// ok: sum 10, first bin (2-2i)
}
