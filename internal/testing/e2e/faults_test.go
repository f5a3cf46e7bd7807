//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/signal"
	"path"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/schema"
)

// never is an ack wait that no test outlasts, so a job that comes again was handed back.
const never = "--ack-wait=1h"

// The fake GPU holds and fails only arrays longer than the self-test's.
const quickPoints, heldPoints = 8, 512

// rig is a machine with one fake GPU, and a client that sends it single jobs.
type rig struct {
	*machine
	server  *natstest.Server
	results chan *nats.Msg
}

func newRig(t *testing.T, gpu string) *rig {
	r := &rig{newMachine(t), natstest.Start(t, 0), make(chan *nats.Msg, 256)}
	r.setenv("NATS_URL=" + r.server.JS.Conn().ConnectedUrl())
	r.setenv("FFTQ_TRANSPORT=stored") // these tests follow jobs that come again, and a direct job is tried only once
	r.fakeGPUs(gpu)
	_, err := r.server.JS.Conn().ChanSubscribe("fft.results.default.rig", r.results)
	must(t, err)
	return r
}

// groupWorker returns a worker in a process group of its own, as a shell would start it.
func (r *rig) groupWorker(args ...string) *process {
	r.t.Helper()
	cmd := r.command(append([]string{"worker"}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return r.launch(cmd).says("taking jobs")
}

func signalGroup(p *process, sig syscall.Signal) {
	p.t.Helper()
	must(p.t, syscall.Kill(-p.cmd.Process.Pid, sig))
}

func (r *rig) send(id string, points int) { r.t.Helper(); r.sendArrays(id, 1, points) }

func (r *rig) sendArrays(id string, arrays, points int) {
	r.t.Helper()
	job := &schema.Job{ID: id, Input: schema.Array{DType: schema.Int8, Shape: []int{arrays, points}, Data: make([]byte, arrays*points)}}
	_, err := r.server.JS.Publish(r.t.Context(), "fft.jobs.default.rig", schema.AppendJob(nil, job))
	must(r.t, err)
}

func (r *rig) next() *schema.Result {
	r.t.Helper()
	result, err := schema.DecodeResult(natstest.Receive(r.t, r.results).Data)
	must(r.t, err)
	return result
}

// child returns the process that answers a quick job.
func (r *rig) child() *os.Process {
	r.t.Helper()
	r.send("quick", quickPoints)
	pid, err := strconv.Atoi(path.Base(r.next().Run.Worker))
	must(r.t, err)
	child, err := os.FindProcess(pid)
	must(r.t, err)
	return child
}

// awaitHolding waits until workers hold at least so many jobs.
func (r *rig) awaitHolding(jobs int) {
	r.t.Helper()
	natstest.Await(r.t, fmt.Sprint(jobs, " jobs to be held"), func() bool {
		holding := 0
		for consumer := range r.server.Stream(natstest.Jobs).ListConsumers(r.t.Context()).Info() {
			holding += consumer.NumAckPending
		}
		return holding >= jobs
	})
}

// submit starts a batch of three jobs. finish checks its output, and returns the engines that did it.
func (r *rig) submit() (finish func() string) {
	in := noise("<c16", 3*63, 1024)
	r.write("in.npy", in.npy())
	p := r.start("submit", "in.npy", "-o", "out.npy", "--json")
	return func() string {
		r.t.Helper()
		var engines []string
		for _, w := range p.wait(0).summary().Workers {
			engines = append(engines, w.Engine)
		}
		r.checkOutput("out.npy", "<c16", oracle(in, "fft", "", 1024))
		return strings.Join(engines, " ")
	}
}

func wantSaid(p *process, text string, times int) {
	p.t.Helper()
	if got := strings.Count(p.stderr.String(), text); got != times {
		p.t.Errorf("got %q %d times, want %d: %s", text, got, times, p)
	}
}

func TestAnotherWorkerDoesALostWorkersJobs(t *testing.T) {
	t.Parallel()
	for name, sig := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "frozen": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, "good")
			release := r.holdLaunches()
			lost, finish := r.groupWorker("--ack-wait=1s"), r.submit()
			signalGroup(lost.says(held), sig)
			r.worker("--engine=cpu")
			if engines := finish(); engines != "cpu" {
				t.Errorf("the batch was done on %q", engines)
			}
			if sig == syscall.SIGSTOP { // it wakes to jobs that are done already
				release()
				signalGroup(lost, syscall.SIGCONT)
				lost.terminate().wait(0)
			}
		})
	}
}

func TestSignalDrains(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		signal syscall.Signal
		group  bool

		arrays, started int // a device of one lane starts 2 jobs, or 16 small ones
	}{
		"SIGTERM":              {syscall.SIGTERM, false, 128, 2},
		"SIGTERM, small jobs":  {syscall.SIGTERM, false, 1, 16},
		"SIGTERM to the group": {syscall.SIGTERM, true, 128, 2},
		"Ctrl-C":               {syscall.SIGINT, true, 128, 2},
		"closed terminal":      {syscall.SIGHUP, true, 128, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.signal == syscall.SIGHUP && signal.Ignored(c.signal) {
				t.Skip("the worker would inherit that SIGHUP is ignored")
			}
			r := newRig(t, "good")
			release := r.holdLaunches()
			worker := r.groupWorker(never, "--drain-timeout=1h")
			var child *os.Process
			for range 30 { // quick jobs make it fetch more than it can start
				child = r.child()
			}
			r.server.AwaitEmpty(natstest.Jobs)
			jobs, started := c.started+4, c.started
			for i := range jobs {
				r.sendArrays(strconv.Itoa(i), c.arrays, heldPoints)
			}
			worker.says(held)
			r.awaitHolding(started + 1)
			if c.group {
				signalGroup(worker, c.signal)
			} else {
				worker.signal(c.signal)
			}

			other, engines := r.worker("--engine=cpu"), map[string]string{}
			defer func() { t.Logf("answered: %v\n%s\n%s", engines, worker, other) }()
			for i := range jobs {
				if i == jobs-started {
					must(t, child.Signal(c.signal)) // the group's signal may reach it this late
					release()
				}
				result := r.next()
				engines[result.ID] = result.Run.Engine
				if result.Status != schema.OK {
					t.Errorf("job %s is %s: %v", result.ID, result.Status, result.Error)
				}
			}
			worker.wait(0)
			if len(engines) != jobs || !strings.Contains(fmt.Sprint(engines), "cuda") {
				t.Errorf("got %v, want every job, and the started ones from the GPU: %s", engines, worker)
			}
			wantSaid(worker, "taking jobs", 1)
			r.server.AwaitEmpty(natstest.Jobs)
		})
	}
}

func TestDrainGivesUpOnALongLaunch(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, "good")
			r.holdLaunches()
			worker, finish := r.groupWorker(never, "--drain-timeout=200ms"), r.submit()
			signalGroup(worker.says(held), sig)
			worker.wait(0)
			r.worker("--engine=cpu")
			finish()
		})
	}
}

func TestFaultCostsOneChild(t *testing.T) {
	t.Parallel()
	r := newRig(t, "flaky")
	worker := r.worker(never)
	if engines := r.submit()(); engines != "cuda" {
		t.Errorf("the batch was done on %q", engines)
	}
	worker.terminate().wait(0).says("starting another.*an illegal address")
	wantSaid(worker, "taking jobs", 2)
}

func TestFaultLeavesTheOtherGPUAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, "flaky")
	r.setenv("FAKE_GPUS=flaky good")
	release := r.holdLaunches()
	worker, finish := r.worker(never), r.submit()
	worker.says("(?s)" + held + ".*" + held)
	release()
	finish()
	worker.says(`(?s)starting another.*taking jobs {"gpu": 0`).terminate().wait(0)
	wantSaid(worker, `taking jobs {"gpu": 1`, 1)
}

func TestWatchdogResetHandsJobsBackAndPauses(t *testing.T) {
	t.Parallel()
	r := newRig(t, "reset")
	worker, finish := r.worker(never), r.submit()
	worker.says(`starting another.*"after": "15s".*reset by the watchdog`)
	r.worker("--engine=cpu")
	finish()
	worker.terminate().wait(0)
}

func TestGPUThatKeepsFailingTakesNoJobs(t *testing.T) {
	t.Parallel()
	const cause = "GPU 0: it failed 6 times in a row.*fell off the bus"
	t.Run("auto", func(t *testing.T) {
		t.Parallel()
		r := newRig(t, "dying")
		worker := r.worker(never)
		if engines := r.submit()(); engines != "cpu" {
			t.Errorf("the batch was done on %q", engines)
		}
		worker.says("using the CPU.*" + cause).terminate().wait(0)
	})
	t.Run("cuda", func(t *testing.T) {
		t.Parallel()
		r := newRig(t, "dying")
		worker, finish := r.worker(never, "--engine=cuda"), r.submit()
		wantSaid(worker.wait(1).says(cause), "taking jobs", 1)
		r.worker("--engine=cpu")
		finish()
	})
}

// processState returns the letter that ps shows, which for a process that is gone is X.
func processState(pid int) byte {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if _, state, ok := strings.Cut(string(stat), ") "); err == nil && ok {
		return state[0]
	}
	return 'X'
}

func TestNoChildOutlivesItsParent(t *testing.T) {
	t.Parallel()
	for name, frozen := range map[string]bool{"running": false, "frozen": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, "good")
			parent := r.worker()
			child := r.child()
			pid := child.Pid
			t.Cleanup(func() { _ = child.Kill() }) // it should be gone
			if pid == parent.cmd.Process.Pid {
				t.Fatalf("the parent did the job: %s", parent)
			}
			if frozen {
				must(t, child.Signal(syscall.SIGSTOP))
				natstest.Await(t, "the child to stop", func() bool { return processState(pid) == 'T' })
			}
			parent.signal(syscall.SIGKILL)
			natstest.Await(t, "the child to end", func() bool { return strings.IndexByte("XZ", processState(pid)) >= 0 })
		})
	}
}

func TestJobThatCrashesChildrenIsPoisoned(t *testing.T) {
	t.Parallel()
	r := newRig(t, "good")
	release := r.holdLaunches()
	worker := r.worker("--ack-wait=1s")
	r.send("deadly", deadlyPoints)
	worker.says(held)
	const innocents = 7
	for i := range innocents {
		r.send(strconv.Itoa(i), heldPoints)
	}
	r.awaitHolding(2)
	release()

	results := map[string]*schema.Result{}
	for len(results) <= innocents {
		result := r.next()
		results[result.ID] = result
	}
	for id, result := range results {
		switch {
		case id != "deadly" && result.Status != schema.OK, id == "deadly" && (result.Error == nil || result.Error.Code != schema.Poisoned):
			t.Errorf("job %s is %s: %v", id, result.Status, result.Error)
		case id == "0" && result.Run.Attempt == 1:
			t.Error("job 0 was not held beside the deadly one")
		}
	}
	r.server.AwaitEmpty(natstest.Jobs)
	worker.terminate().wait(0)
	wantSaid(worker, crashing, 5)
	wantSaid(worker, "taking jobs", 6)
}
