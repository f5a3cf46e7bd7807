package producer_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

var auto = producer.Options{Transport: producer.Auto}

// journey is a batch's output, and how it travelled.
type journey struct {
	output    []byte
	statuses  []schema.ArrayStatus
	checksums []float64
	ways      map[string]int // parts
	whyStored string
}

// travel streams a batch from a reader that cannot seek.
func (s *fixture) travel(job *schema.Job) journey {
	s.t.Helper()
	sizes, err := job.Sizes()
	natstest.Must(s.t, err)
	j := journey{
		output:    make([]byte, sizes.Arrays*sizes.OutBytes),
		statuses:  make([]schema.ArrayStatus, sizes.Arrays),
		checksums: make([]float64, sizes.Arrays),
		ways:      map[string]int{},
	}
	natstest.Must(s.t, s.Producer.Stream(natstest.Context(s.t), job, bytes.NewReader(job.Input.Data), func(p producer.Part) error {
		copy(j.output[p.First*sizes.OutBytes+p.Offset:], p.Output.Data)
		copy(j.statuses[p.First:], p.Metrics.Status)
		copy(j.checksums[p.First:], p.Metrics.Checksum)
		j.ways[p.Way]++
		if p.WhyStored != "" {
			j.whyStored = p.WhyStored
		}
		return nil
	}))
	return j
}

func largeJob(r *rand.Rand, kind int) *schema.Job {
	switch kind % 4 {
	case 0:
		return &schema.Job{Op: schema.RFFT, Input: *reals(r, 500+r.IntN(100), 100)}
	case 1:
		job := crossJob(r)
		perChannel, length := job.Input.Shape[1], job.Input.Shape[2]
		channels := max(3, 50_000/perChannel/length)
		job.Input = *reals(r, channels*perChannel, length)
		job.Input.Shape = []int{channels, perChannel, length}
		return job
	}
	job := longJob(r)
	job.Input = *reals(r, 2, 30_000)
	return job
}

func TestDirectAndStoredGiveTheSameBytes(t *testing.T) {
	t.Parallel()
	stored := newFixture(t, producer.Options{})
	direct := addProducer(t, stored.Server, auto)
	stored.startWorker()
	stored.startWorker()
	r := rand.New(rand.NewPCG(10, 10))
	var storedJobs, directJobs uint64
	for kind := range 20 {
		job := largeJob(r, kind)
		name := fmt.Sprintf("%s of %v with %+v", job.Op, job.Input.Shape, job.Params)
		before := stored.State(natstest.Jobs).LastSeq
		want := stored.travel(job)
		between := stored.State(natstest.Jobs).LastSeq
		got := direct.travel(job)
		storedJobs += between - before
		directJobs += stored.State(natstest.Jobs).LastSeq - between

		if len(got.ways) != 1 || got.ways["direct"] == 0 || want.ways["direct"] != 0 {
			t.Fatalf("%s went %v (%s), and when stored %v", name, got.ways, got.whyStored, want.ways)
		}
		if !bytes.Equal(got.output, want.output) || !slices.Equal(got.checksums, want.checksums) {
			t.Fatalf("%s differs between the ways", name)
		}
		inMemory, err := direct.Do(natstest.Context(t), job)
		natstest.Must(t, err)
		if !bytes.Equal(inMemory.Output.Data, want.output) {
			t.Fatalf("%s differs through Do", name)
		}
	}
	if directJobs >= storedJobs { // how large bundles get depends on the machine's speed
		t.Errorf("%d stored jobs made %d direct ones, so no bundle was tested", storedJobs, directJobs)
	}
}

func TestNaNInABundleFlagsItsArrayOnly(t *testing.T) {
	t.Parallel()
	s := newFixture(t, auto)
	s.startWorker()
	job := &schema.Job{Op: schema.PSD, Input: *reals(rand.New(rand.NewPCG(1, 1)), 3, 200_000)}
	device.View[float64](job.Input.Data)[300_000] = math.NaN()
	if got := s.travel(job); !slices.Equal(got.statuses, []schema.ArrayStatus{schema.ArrayOK, schema.NotFinite, schema.ArrayOK}) {
		t.Errorf("got the statuses %v, by the ways %v", got.statuses, got.ways)
	}
}

func TestSamplesStayOffTheServer(t *testing.T) {
	t.Parallel()
	s := newFixture(t, auto)
	var carried atomic.Int64
	_, err := s.JS.Conn().Subscribe("fft.>", func(m *nats.Msg) { carried.Add(int64(len(m.Data))) })
	natstest.Must(t, errors.Join(err, s.JS.Conn().Flush()))
	s.startWorker()
	job, _ := noise(4, 100_000) // stored, each array would be a blob
	got, err := s.Do(natstest.Context(t), job)
	natstest.Must(t, errors.Join(err, s.JS.Conn().Flush()))
	wantUncut(t, job, got)
	if bytes := carried.Load(); bytes == 0 || bytes > 10_000 {
		t.Errorf("the server carried %d bytes of a batch of %d", bytes, len(job.Input.Data))
	}
}

// freeAddress returns a loopback address on which nothing listens.
func freeAddress(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	natstest.Must(t, err)
	defer l.Close()
	return l.Addr().String()
}

func TestBatchIsStoredWhenTheWorkerCannotBeReached(t *testing.T) {
	t.Parallel()
	for why, o := range map[string]worker.Options{
		"--direct off":      {Direct: "off"},
		"cannot be reached": {Direct: "127.0.0.1:0", DirectAdvertise: freeAddress(t)},
	} {
		s := newFixture(t, auto)
		s.startWorkerWith(o)
		job := batchOfJobs(200)
		got := s.travel(job)
		if want := addProducer(t, s.Server, producer.Options{}).travel(job); !bytes.Equal(got.output, want.output) {
			t.Errorf("%s: the output is wrong", why)
		}
		if got.ways["stored"] != 200 || !strings.Contains(got.whyStored, why) {
			t.Errorf("got %v because %q, want all stored because of %q", got.ways, got.whyStored, why)
		}
		// Only the first jobs may have tried the direct way.
		if state := s.State(natstest.Jobs); state.LastSeq > 2*200+40 {
			t.Errorf("%s: two batches of 200 took %d jobs", why, state.LastSeq)
		}
		s.AwaitEmpty(natstest.Jobs)
	}
}

// cuttingProxy passes connections on to a worker, and cuts one of them once so many bytes have gone one way in all.
func cuttingProxy(t *testing.T, to string, upwards bool, bytes int64) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	natstest.Must(t, err)
	var running sync.WaitGroup
	var passed atomic.Int64
	pass := func(dst, src net.Conn, counted bool) {
		defer dst.Close()
		defer src.Close()
		buffer := make([]byte, 1000)
		for {
			n, err := src.Read(buffer)
			if counted {
				if total := passed.Add(int64(n)); total > bytes && total-int64(n) <= bytes {
					return
				}
			}
			if _, writeErr := dst.Write(buffer[:n]); err != nil || writeErr != nil {
				return
			}
		}
	}
	running.Go(func() {
		for {
			near, err := l.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", to)
			if err != nil {
				_ = near.Close()
				continue
			}
			running.Go(func() { pass(far, near, upwards) })
			running.Go(func() { pass(near, far, !upwards) })
		}
	})
	t.Cleanup(func() {
		_ = l.Close()
		running.Wait()
	})
	return l.Addr().String()
}

func TestBrokenTransferCostsOnlyItsRepeat(t *testing.T) {
	t.Parallel()
	for _, upwards := range []bool{true, false} {
		address := freeAddress(t)
		proxy := cuttingProxy(t, address, upwards, 1_000_000)
		s := newFixture(t, auto)
		s.startWorkerWith(worker.Options{Direct: address, DirectAdvertise: proxy})
		job := batchOfJobs(1000)
		got := s.travel(job)
		if want := addProducer(t, s.Server, producer.Options{}).travel(job); !bytes.Equal(got.output, want.output) {
			t.Errorf("upwards %t: the output is wrong", upwards)
		}
		if stored := got.ways["stored"]; stored == 0 || stored > 250 || !strings.Contains(got.whyStored, "worker at") {
			t.Errorf("upwards %t: got %v because %q, want one bundle stored", upwards, got.ways, got.whyStored)
		}
	}
}

func TestInputThatEndsEarlyFailsADirectBatch(t *testing.T) {
	t.Parallel()
	s := newFixture(t, auto)
	s.startWorker()
	job := batchOfJobs(200)
	short := io.NewSectionReader(bytes.NewReader(job.Input.Data[:150*8192+1]), 0, int64(len(job.Input.Data)))
	err := s.Producer.Stream(natstest.Context(t), job, short, func(producer.Part) error { return nil })
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
	s.AwaitEmpty(natstest.Jobs)
}

func TestSmallJobIsACallAndStoresNothing(t *testing.T) {
	t.Parallel()
	s := newFixture(t, auto)
	ready := make(chan struct{})
	s.startWorkerWith(worker.Options{Ready: func(worker.Info) { close(ready) }})
	natstest.Receive(t, ready)
	r := rand.New(rand.NewPCG(3, 3))
	reference := map[string]*schema.Array{"reference": reals(r, 1, 100)}
	for _, job := range []*schema.Job{
		{ID: "mine", Meta: []byte{0x80}, Input: *reals(r, 3, 100)},
		{Op: schema.CSD, Input: *reals(r, 3, 100), Params: schema.Params{Reference: 2}},
		{Op: schema.CSD, Input: *reals(r, 3, 100), Inputs: reference},
		{Op: schema.Convolve, Input: *reals(r, 2, 100), Params: schema.Params{Kernel: reals(r, 1, 9)}},
	} {
		got, err := s.Do(natstest.Context(t), job)
		natstest.Must(t, err)
		wantUncut(t, job, got)
		if got.ID != job.ID || !bytes.Equal(got.Meta, job.Meta) || got.Run.Worker == "" {
			t.Errorf("got the id %q, the meta %x and the run %+v", got.ID, got.Meta, got.Run)
		}
	}
	if jobs := s.State(natstest.Jobs).LastSeq; jobs != 0 {
		t.Errorf("%d jobs were stored", jobs)
	}
}

func TestCallThatGetsNoAnswerIsStored(t *testing.T) {
	t.Parallel()
	busy := schema.AppendResult(nil, &schema.Result{Status: schema.Failed, Error: &schema.Error{Code: schema.Busy}})
	for name, handle := range map[string]nats.MsgHandler{
		"no responders": nil,
		"busy":          func(m *nats.Msg) { _ = m.Respond(busy) },
		"silence":       func(*nats.Msg) {},
		"nonsense":      func(m *nats.Msg) { _ = m.Respond([]byte("hello")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newFixture(t, auto)
			if handle != nil {
				_, err := s.JS.Conn().Subscribe("fft.call.default", handle)
				natstest.Must(t, errors.Join(err, s.JS.Conn().Flush()))
			}
			job := batchOfJobs(1)
			wait := s.start(natstest.Context(t), job)
			s.awaitJobs(1)
			s.startWorker()
			got, err := wait()
			natstest.Must(t, err)
			wantUncut(t, job, got)
		})
	}
}

func TestUnknownTransportIsRefused(t *testing.T) {
	t.Parallel()
	_, err := producer.New(t.Context(), natstest.Start(t, 0).Connect(), producer.Options{Transport: "direct"})
	if err == nil || !strings.Contains(err.Error(), "use auto or stored") {
		t.Errorf("got %v", err)
	}
}

func TestBatchesFromOneSectionReaderFollowEachOther(t *testing.T) {
	t.Parallel()
	s := newFixture(t, auto)
	s.startWorker()
	r := rand.New(rand.NewPCG(11, 11))
	jobs := []*schema.Job{largeJob(r, 0), largeJob(r, 1), largeJob(r, 0)}
	samples := slices.Concat(jobs[0].Input.Data, jobs[1].Input.Data, jobs[2].Input.Data)
	input := io.NewSectionReader(bytes.NewReader(samples), 0, int64(len(samples)))
	for i, job := range jobs {
		sizes, err := job.Sizes()
		natstest.Must(t, err)
		got := make([]byte, sizes.Arrays*sizes.OutBytes)
		natstest.Must(t, s.Producer.Stream(natstest.Context(t), job, input, func(p producer.Part) error {
			copy(got[p.First*sizes.OutBytes+p.Offset:], p.Output.Data)
			return nil
		}))
		if !bytes.Equal(got, s.travel(job).output) {
			t.Errorf("batch %d has the output of other samples", i)
		}
	}
}
