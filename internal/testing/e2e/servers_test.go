package e2e

import (
	"context"
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/internal/transport/queue"
)

// With streams of 256 KiB, these are batches of many windows: in messages, and in blobs.
var (
	inMessages = []int{64, 512}
	inBlobs    = []int{4, 20000}
)

// newSmallSite has small streams, and its commands store their samples in them unless given --transport.
func newSmallSite(t *testing.T, servers int) *site {
	s := newSite(newMachine(t), servers)
	s.setenv("FFTQ_STREAM_BYTES=256KiB", "FFTQ_ACK_WAIT=1s", "FFTQ_TRANSPORT=stored")
	return s
}

// submitNoise returns the process, and a function that waits for it and checks its output.
func (s *site) submitNoise(name string, shape []int, args ...string) (p *process, check func()) {
	in := noise("<c16", shape...)
	s.write(name+".npy", in.npy())
	p = s.start(append([]string{"submit", name + ".npy", "-o", name + "-out.npy"}, args...)...)
	return p, func() {
		s.t.Helper()
		p.wait(0)
		s.checkOutput(name+"-out.npy", "<c16", oracle(in, "fft", "", shape[1]))
	}
}

func (s *site) restart() {
	s.crash(s.nodes...)
	s.boot(s.nodes...)
}

func (s *site) restartEmpty() {
	s.crash(s.nodes...)
	must(s.t, os.RemoveAll(s.nodes[0].store))
	s.boot(s.nodes...)
}

func deleting(kind string) func(*site) {
	return func(s *site) {
		s.awaitStream(kind, nil)
		must(s.t, s.js.DeleteStream(s.t.Context(), streamOf(kind)))
	}
}

func TestBatchOutlastsItsServer(t *testing.T) {
	t.Parallel()
	const queued, answered = false, true
	for name, c := range map[string]struct {
		shape    []int
		answered bool // the fault comes when results are stored and unread, and else when a job is being computed
		fault    func(*site)
	}{
		"restart with jobs":        {inMessages, queued, (*site).restart},
		"restart with results":     {inBlobs, answered, (*site).restart},
		"empty store with jobs":    {inBlobs, queued, (*site).restartEmpty},
		"empty store with results": {inMessages, answered, (*site).restartEmpty},
		"jobs deleted":             {inMessages, queued, deleting("jobs")},
		"results deleted":          {inMessages, answered, deleting("results")},
		"inputs deleted":           {inBlobs, queued, deleting("inputs")},
		"outputs deleted":          {inBlobs, answered, deleting("outputs")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSmallSite(t, 1).up()
			s.fakeGPUs("good")
			release := s.holdLaunches()
			worker := s.worker()
			submit, check := s.submitNoise("in", c.shape)
			worker.says(held)
			if c.answered {
				submit.signal(syscall.SIGSTOP)
				release()
				s.awaitStream("results", holdsSomething)
			}
			c.fault(s)
			release()
			submit.signal(syscall.SIGCONT)
			check()
			s.awaitStream("jobs", holdsNothing)
			worker.terminate().wait(0)
		})
	}
}

func TestDirectBatchOutlastsItsServer(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*site){"restart": (*site).restart, "empty store": (*site).restartEmpty} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSmallSite(t, 1).up()
			s.fakeGPUs("good")
			release := s.holdLaunches()
			worker := s.worker()
			_, check := s.submitNoise("in", inBlobs, "--transport=auto")
			worker.says(held)
			fault(s)
			release()
			check()
			s.awaitStream("jobs", holdsNothing)
			worker.terminate().wait(0)
		})
	}
}

// Only a job that comes again is marked, hence the dead worker.
func TestBatchOutlastsItsMarks(t *testing.T) {
	t.Parallel()
	s := newSmallSite(t, 1).up()
	s.fakeGPUs("good")
	s.holdLaunches()
	first := s.worker()
	_, check := s.submitNoise("in", inMessages)
	first.says(held)
	second := s.worker("--engine", "cpu")
	deleting("marks")(s)
	first.signal(syscall.SIGKILL)
	check()
	s.awaitStream("marks", func(state jetstream.StreamState) bool { return state.LastSeq > 0 && state.Msgs == 0 })
	second.terminate().wait(0)
}

func TestClientsWaitForTheirServers(t *testing.T) {
	t.Parallel()
	for _, servers := range []int{1, 3} {
		t.Run(fmt.Sprint(servers), func(t *testing.T) {
			t.Parallel()
			s := newSmallSite(t, servers)
			worker := s.start("worker").says("waiting for a server")
			submit, check := s.submitNoise("in", inBlobs)
			submit.says("waiting for a server")
			s.up()
			check()
			worker.terminate().wait(0)
			for _, kind := range []string{"jobs", "results", "inputs", "outputs", "marks"} {
				if got := s.awaitStream(kind, nil).Config.Replicas; got != servers {
					t.Errorf("the stream of %s has %d replicas, want %d", kind, got, servers)
				}
			}
		})
	}
}

func TestSmallStreams(t *testing.T) {
	t.Parallel()
	for _, servers := range []int{1, 3} {
		t.Run(fmt.Sprint(servers), func(t *testing.T) {
			t.Parallel()
			s := newSmallSite(t, servers).up()
			s.checkRefusedJobIsStoredLater()
			s.checkBatchesFarLargerThanTheStreams()
			s.checkWhatADeadProducerLeavesExpires()
		})
	}
}

// A server that remembered the id of a job that it refused would drop the next try as a repeat.
func (s *site) checkRefusedJobIsStoredLater() {
	_, err := queue.Open(s.t.Context(), s.dial(), queue.Config{StreamBytes: 256 << 10, Replicas: len(s.nodes)})
	must(s.t, err)
	publish := func(ctx context.Context, id int) error {
		_, err := s.js.Publish(ctx, "fft.jobs.default.filler", make([]byte, 100<<10), jetstream.WithMsgID(fmt.Sprint(id)))
		return err
	}
	s.until(func(ctx context.Context) error { return publish(ctx, 0) })
	s.until(func(ctx context.Context) error { return publish(ctx, 1) })
	s.until(func(ctx context.Context) error {
		if err := publish(ctx, 2); !isFull(err) {
			return fmt.Errorf("a full stream answered: %w", err)
		}
		return nil
	})
	purge := func(ctx context.Context) error {
		stream, err := s.js.Stream(ctx, streamOf("jobs"))
		if err != nil {
			return err
		}
		return stream.Purge(ctx)
	}
	s.until(purge)
	s.until(func(ctx context.Context) error { return publish(ctx, 2) })
	s.awaitStream("jobs", holdsSomething)
	s.until(purge)
}

// Each producer keeps a quarter of a stream outstanding, so six of them fill it.
func (s *site) checkBatchesFarLargerThanTheStreams() {
	twentyStreams := []int{20 * 32, 512}
	var checks []func()
	for i := range 6 {
		_, check := s.submitNoise(fmt.Sprint("in", i), twentyStreams)
		checks = append(checks, check)
	}
	s.awaitStream("jobs", func(state jetstream.StreamState) bool { return state.Bytes > 240<<10 })
	worker := s.worker()
	for _, check := range checks {
		check()
	}
	worker.terminate().wait(0)
}

func (s *site) checkWhatADeadProducerLeavesExpires() {
	s.fakeGPUs("good")
	release := s.holdLaunches()
	worker := s.worker()
	submit, _ := s.submitNoise("dead", inBlobs, "--keep", "3s")
	worker.says(held)
	submit.signal(syscall.SIGKILL).wait(-1)
	release()
	s.awaitStream("outputs", func(state jetstream.StreamState) bool { return state.LastSeq > 0 })
	_, check := s.submitNoise("later", inBlobs)
	check()
	for _, kind := range []string{"jobs", "results", "inputs", "outputs"} {
		s.awaitStream(kind, holdsNothing)
	}
	worker.terminate().wait(0)
}
