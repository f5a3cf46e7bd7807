package e2e

import (
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"
)

func TestSubmitWaitsForAWorker(t *testing.T) {
	t.Parallel()
	m, in := newMachine(t), noise("<f4", 6, 50)
	server, _ := m.serve()
	m.write("in.npy", in.npy())
	submit := m.start("submit", "in.npy", "-o", "out.npy", "--queue", "lab").says("waiting for a worker")
	worker := m.worker("--queue", "lab")
	submit.wait(0)
	m.checkOutput("out.npy", "<c8", oracle(in, "fft", "", 50))
	worker.terminate().wait(0)
	server.terminate().wait(0)
}

func TestInterruptedSubmitLeavesNoFile(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	m.write("in.npy", noise("<f4", 6, 50).npy())
	for _, sig := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if signal.Ignored(sig) {
			continue // the command would inherit that
		}
		m.start("submit", "in.npy", "-o", "out.npy", "--metrics", "m.csv").says("waiting for a worker").signal(sig).wait(1)
		if files := m.files(); files != "in.npy" {
			t.Errorf("%v left the files %q", sig, files)
		}
	}
}

func TestWorkersShareABatch(t *testing.T) {
	t.Parallel()
	m, in := newMachine(t), noise("<c16", 5*63, 1024) // five jobs, and a held worker takes two
	m.serve()
	m.fakeGPUs("good")
	release := m.holdLaunches()
	m.write("in.npy", in.npy())
	first, second := m.worker(), m.worker()
	submit := m.start("submit", "in.npy", "-o", "out.npy", "--json", "--transport=stored")
	first.says(held)
	second.says(held)
	m.worker().says(held) // joins midway
	release()

	workers, arrays := submit.wait(0).summary().Workers, 0
	for _, w := range workers {
		arrays += w.Arrays
	}
	if len(workers) != 3 || arrays != in.shape[0] {
		t.Errorf("got the shares %+v, want three that add up to %d", workers, in.shape[0])
	}
	m.checkOutput("out.npy", "<c16", oracle(in, "fft", "", 1024))
}

// httpStatus returns a function that asks a worker which was given --http.
func httpStatus(p *process) func(path string) int {
	address := p.await(p.stderr, `serving HTTP.*"address": "(.*?)"`)[1]
	return func(path string) int {
		response, err := http.Get("http://" + address + path)
		must(p.t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
}

func TestWorkerWithoutAServerIsAliveButNotReady(t *testing.T) {
	t.Parallel()
	worker := newMachine(t).start("worker", "--http", "127.0.0.1:0").says("waiting for a server")
	get := httpStatus(worker)
	if health, ready := get("/healthz"), get("/readyz"); health != 200 || ready != 503 {
		t.Errorf("got /healthz %d and /readyz %d, want 200 and 503", health, ready)
	}
	worker.terminate().wait(0)
}

func TestSignalledWorkerFinishesItsJob(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	m.fakeGPUs("good")
	release := m.holdLaunches()
	m.write("in.npy", noise("<c16", 2, 128).npy())
	worker, submit := m.worker("--http", "127.0.0.1:0"), m.start("submit", "in.npy")
	get := httpStatus(worker.says(held))
	// The child's news and its log come through different pipes, and a signal has no reply, so only asking tells.
	awaitReadiness := func(status int) {
		for deadline := time.Now().Add(patience); get("/readyz") != status; {
			if time.Now().After(deadline) {
				t.Fatalf("/readyz never gave %d: %s", status, worker)
			}
		}
	}
	awaitReadiness(200)
	worker.terminate()
	awaitReadiness(503)
	release()
	worker.wait(0)
	submit.wait(0)
}
