package e2e

import (
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/internal/testing/smalldisk"
)

// prints waits for each pattern on standard output.
func (p *process) prints(patterns ...string) *process {
	p.t.Helper()
	for _, pattern := range patterns {
		p.await(p.stdout, pattern)
	}
	return p
}

func (m *machine) serveFrom(disk *smalldisk.Disk) (server *process, url string) {
	m.t.Helper()
	server = m.start("server", "--listen", lastingAddresses(m.t, 1)[0], "--store", filepath.Join(disk.Dir, "store"))
	url = server.await(server.stderr, `"url": "(.*?)"`)[1]
	m.setenv("NATS_URL="+url, "FFTQ_STREAM_BYTES=32MiB", "FFTQ_ENGINE=cpu")
	return server, url
}

func TestFullDiskIsNamedAndOutlasted(t *testing.T) {
	t.Parallel()
	const causeAndRemedy = "cannot write to its disk .*no space left on device.*free some space"
	disk, m := smalldisk.New(t, 128<<20), newMachine(t)
	server, _ := m.serveFrom(disk)
	in := noise("<c16", 1024, 64)
	m.write("in.npy", in.npy())
	m.worker().terminate().wait(0) // so that the next worker can start without a write
	acknowledged := m.detach("in.npy")

	disk.Fill(256 << 10) // enough for a consumer, and not for the jobs or the results
	waiting := m.start("submit", "in.npy", "-o", "out.npy", "--transport=stored")
	server.says("cannot write to the store; free some space")
	worker := m.worker("--http", "127.0.0.1:0")
	waiting.says(causeAndRemedy)
	worker.says(causeAndRemedy)
	m.run(1, "doctor").prints("PROBLEM +disk .*" + causeAndRemedy)
	m.run(0, "status").prints(causeAndRemedy)
	get := httpStatus(worker)
	if health, ready := get("/healthz"), get("/readyz"); health != 200 || ready != 503 {
		t.Errorf("got /healthz %d and /readyz %d, want 200 and 503", health, ready)
	}

	disk.Free()
	server.says("recovered")
	want := oracle(in, "fft", "", 64)
	waiting.wait(0)
	m.checkOutput("out.npy", "<c16", want)
	m.run(0, "collect", acknowledged, "-o", "earlier.npy")
	m.checkOutput("earlier.npy", "<c16", want)
	natstest.Await(t, "the worker to be ready", func() bool { return get("/readyz") == 200 })
	m.run(0, "doctor")
	server.terminate().wait(0)
}

// With no space at all, a producer cannot even create its consumer. So it publishes nothing, and no stream fails.
func TestFullDiskIsNamedBeforeAStreamFails(t *testing.T) {
	t.Parallel()
	const causeAndRemedy = "cannot write to its disk .*free some space"
	disk, m := smalldisk.New(t, 128<<20), newMachine(t)
	m.serveFrom(disk)
	m.write("in.npy", noise("<c16", 4, 64).npy())
	get := httpStatus(m.worker("--http", "127.0.0.1:0"))

	disk.Fill(0)
	waiting := m.start("submit", "in.npy").says(causeAndRemedy)
	m.run(1, "doctor").prints("PROBLEM +disk .*" + causeAndRemedy)
	if ready := get("/readyz"); ready != 503 {
		t.Errorf("got /readyz %d, want 503", ready)
	}
	disk.Free()
	waiting.wait(0)
}

// NATS takes its limit from the free space at its start. Here that is far less than the store holds.
func TestServerStartedOnAFullDiskRecovers(t *testing.T) {
	t.Parallel()
	disk, m := smalldisk.New(t, 128<<20), newMachine(t)
	server, _ := m.serveFrom(disk)
	m.write("in.npy", noise("<c16", 4096, 64).npy())
	m.detach("in.npy")
	server.terminate().wait(0)

	disk.Fill(256 << 10)
	server, url := m.serveFrom(disk)
	waiting := m.start("submit", "--detach", "in.npy").says("cannot write to its disk .*free some space")
	disk.Free()
	server.says("recovered")
	waiting.wait(0)

	js, err := jetstream.New(connect(t, url))
	must(t, err)
	jobs, err := js.Stream(t.Context(), natstest.Jobs)
	must(t, err)
	if stored := jobs.CachedInfo().State.Bytes; stored < 8<<20 {
		t.Errorf("the server holds %d bytes of two batches of 4 MiB", stored)
	}
}

// A cluster whose disks are full looks to a client like one whose servers are down.
func TestClusterWithoutALeaderIsNotReady(t *testing.T) {
	t.Parallel()
	s := newSite(newMachine(t), 3).up()
	s.setenv("NATS_URL=nats://"+s.nodes[0].address, "FFTQ_STREAM_BYTES=1MiB")
	get := httpStatus(s.worker("--engine", "cpu", "--http", "127.0.0.1:0"))
	natstest.Await(t, "the worker to be ready", func() bool { return get("/readyz") == 200 })

	s.crash(s.nodes[1:]...)
	natstest.Await(t, "the worker not to be ready", func() bool { return get("/readyz") == 503 })
	s.run(1, "doctor").prints("PROBLEM +streams .*disks are full")
}
