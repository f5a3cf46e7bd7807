//go:build linux

package e2e

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

// worthDirect is the shape of a batch of 1 MiB. One of up to 256 KiB is stored without trying.
var worthDirect = []int{64, 1024}

// wantStored checks that the summary counts stored samples, and gives a reason that matches.
func (p *process) wantStored(why string) {
	p.t.Helper()
	summary := p.summary()
	if summary.Ways["stored"] == 0 || !regexp.MustCompile(why).MatchString(summary.WhyStored) {
		p.t.Errorf("want stored samples, for a reason like %q, from %s", why, p)
	}
}

func TestSummarySaysWhichWayAndWhy(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	m.worker()
	m.write("large.npy", noise("<c16", worthDirect...).npy())
	m.write("small.npy", noise("<c16", 4, 64).npy())
	for _, c := range []struct{ args, way, line, why string }{
		{"large.npy -o out.npy", "direct", "sent directly", ""},
		{"large.npy", "stored", "stored on the server: ", "with no -o or --plot, others may be reading the results"},
		{"large.npy -o out.npy --transport stored", "stored", "stored on the server: ", "the transport is set to stored"},
		{"small.npy -o out.npy", "stored", "stored on the server: ", "the batch is small"},
	} {
		text := m.run(0, strings.Fields("submit "+c.args)...)
		text.await(text.stdout, "(?m)^samples +"+c.line+c.why+"$")

		printed := m.run(0, strings.Fields("submit --json "+c.args)...)
		printed.wantAllBy(c.way)
		printed.await(printed.stdout, `"ways"`)
		if c.why != "" {
			printed.await(printed.stdout, `"why_stored": ?"`+c.why+`"`)
		}
	}
}

func TestWorkerKilledInATransferCostsARepeat(t *testing.T) {
	t.Parallel()
	s := newSite(newMachine(t), 1).up()
	s.fakeGPUs("good")
	s.holdLaunches()
	doomed := s.worker("--ack-wait=1s")
	submit, check := s.submitNoise("in", worthDirect, "--json")
	doomed.says(held) // it has the input, and the producer is waiting for the output
	doomed.signal(syscall.SIGKILL).wait(-1)
	s.worker("--engine=cpu")
	check()
	submit.wantStored("broke|gone away|delivered before")
	s.awaitStream("jobs", holdsNothing)
}

func TestKilledProducersDoNotBlockAThird(t *testing.T) {
	t.Parallel()
	const points = 1 << 16 // the stream of outputs grows to hold two such arrays, and no more
	for transport, way := range map[string]string{"stored": "stored", "auto": "direct"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			s := newSmallSite(t, 1).up()
			in := noise("<c16", 1, 512)
			s.write("in.npy", in.npy())
			submit := func(output string) *process {
				return s.start("submit", "in.npy", "-o", output, "--n", fmt.Sprint(points), "--keep=1h", "--transport", transport, "--json")
			}
			doomed := []*process{submit("first.npy"), submit("second.npy")}
			s.awaitStream("jobs", func(state jetstream.StreamState) bool { return state.Msgs == 2 })
			for _, p := range doomed {
				p.signal(syscall.SIGKILL).wait(-1)
			}
			worker := s.worker()
			s.awaitStream("jobs", holdsNothing)

			submit("third.npy").wait(0).wantAllBy(way)
			s.checkOutput("third.npy", "<c16", oracle(in, "fft", "", points))
			if way == "stored" {
				worker.says("removing the jobs and results of a producer that is gone")
			}
		})
	}
}

// refusingAddress returns a loopback port that is bound, so that no other test gets it, but that nothing listens on.
func refusingAddress(t *testing.T) string {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	must(t, err)
	t.Cleanup(func() { syscall.Close(socket) })
	must(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(socket)
	must(t, err)
	return fmt.Sprint("127.0.0.1:", bound.(*syscall.SockaddrInet4).Port)
}

// silentAddress returns a loopback port that takes bytes, and never answers.
func silentAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}

func TestBatchIsStoredIfTheWorkerCannotBeReached(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ flags, why string }{
		"off":     {"--direct off", "--direct off"},
		"refused": {"--direct 127.0.0.1:0 --direct-advertise " + refusingAddress(t), "cannot be reached"},
		"silent":  {"--direct 127.0.0.1:0 --direct-advertise " + silentAddress(t), "cannot be reached"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(newMachine(t), 1).up()
			s.worker(strings.Fields(c.flags)...)
			submit, check := s.submitNoise("in", []int{512, 1024}, "--json")
			check()
			submit.wantAllBy("stored")
			submit.wantStored(c.why)

			doctor := s.run(0, "doctor")
			doctor.await(doctor.stdout, "ok +calls")
			doctor.await(doctor.stdout, "warning +direct .*"+c.why)
		})
	}
}

func TestDoctorTriesBothWaysAndLeavesNothing(t *testing.T) {
	t.Parallel()
	s := newSmallSite(t, 1).up()
	s.worker()
	streams := func() (count int) {
		for range s.js.StreamNames(t.Context()).Name() {
			count++
		}
		return count
	}
	awaitBatchStream(t, s.js, "default")
	before := streams()
	doctor := s.run(0, "doctor")
	doctor.await(doctor.stdout, "ok +calls +worker .* answered")
	doctor.await(doctor.stdout, "ok +direct .*went directly")
	s.awaitStream("jobs", holdsNothing)
	if state := s.awaitStream("results", nil).State; state.Msgs != 0 || state.Consumers != 0 {
		t.Errorf("the stream of results holds %+v", state)
	}
	if after := streams(); after != before {
		t.Errorf("there were %d streams, and now there are %d", before, after)
	}
}

func TestDeployedUsersHaveBothWaysWithTLS(t *testing.T) {
	t.Parallel()
	d := deploy(t, 1)
	worker := d.startWorker()
	alice := d.as("alice", "alice")
	in := noise("<c16", worthDirect...)
	alice.write("in.npy", in.npy())
	alice.run(0, "submit", "in.npy", "-o", "out.npy", "--json").unhindered().wantAllBy("direct")
	alice.checkOutput("out.npy", "<c16", oracle(in, "fft", "", worthDirect[1]))
	doctor := alice.run(0, "doctor")
	doctor.await(doctor.stdout, "ok +calls")
	doctor.await(doctor.stdout, "ok +direct")
	worker.terminate().wait(0).unhindered()

	// This worker sends producers to the test, which reads how they begin.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	first := make(chan byte, 1)
	go func() {
		defer close(first)
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		var start [1]byte
		_, _ = conn.Read(start[:]) // after an error, the byte is wrong
		first <- start[0]
	}()
	d.startWorker("--direct", "127.0.0.1:0", "--direct-advertise", listener.Addr().String())
	alice.run(0, "submit", "in.npy", "-o", "out.npy")
	listener.Close()
	const tlsHandshake = 22
	if got := <-first; got != tlsHandshake {
		t.Errorf("a direct connection began with the byte %d, and not with a TLS handshake", got)
	}
}

func TestGPUsTakeConsecutivePorts(t *testing.T) {
	t.Parallel()
	s := newSite(newMachine(t), 1).up()
	var first, second netip.AddrPort
	s.until(func(context.Context) error {
		first = netip.MustParseAddrPort(lastingAddresses(t, 1)[0])
		second = netip.AddrPortFrom(first.Addr(), first.Port()+1)
		listener, err := net.Listen("tcp", second.String())
		if err != nil {
			return err
		}
		return listener.Close()
	})
	s.fakeGPUs("good", "good")
	worker := s.worker("--direct", first.String())
	worker.says(fmt.Sprintf(`"gpu": 0.*"direct": "%s"`, first), fmt.Sprintf(`"gpu": 1.*"direct": "%s"`, second))
	submit, check := s.submitNoise("in", []int{512, 1024}, "--json")
	check()
	submit.wantAllBy("direct")
}

func TestWorkerRefusesADirectPortInUse(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	m.run(1, "worker", "--direct", silentAddress(t)).says("--direct: .*address already in use")
	m.fakeGPUs("good")
	m.run(1, "worker", "--direct", silentAddress(t)).says("--direct: .*address already in use")
}

func TestServerWarnsWhenItDropsAClient(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write("nats.conf", []byte("max_payload: 1MB\nmax_pending: 1MB\n"))
	m.setenv("FFTQ_CONFIG=nats.conf")
	server, url := m.serve()
	stalled, err := net.Dial("tcp", strings.TrimPrefix(url, "nats://"))
	must(t, err)
	defer stalled.Close()
	_, err = fmt.Fprint(stalled, "CONNECT {}\r\nSUB flood 1\r\n")
	must(t, err)

	publisher := connect(t, url)
	message := make([]byte, 512<<10)
	warning := regexp.MustCompile(`WARN dropped a slow client`)
	(&site{machine: m}).until(func(context.Context) error {
		must(t, publisher.Publish("flood", message))
		if !warning.MatchString(server.stderr.String()) {
			return fmt.Errorf("no warning from %s", server)
		}
		return nil
	})
}
