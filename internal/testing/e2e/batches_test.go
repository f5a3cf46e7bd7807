package e2e

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/internal/node/monitor"
	"github.com/fftq/fftq/internal/testing/natstest"
)

// listBatches returns what `fftq batches --json` prints.
func (m *machine) listBatches(args ...string) (batches []monitor.Batch) {
	m.t.Helper()
	p := m.run(0, append([]string{"batches", "--json"}, args...)...)
	for line := range strings.Lines(p.stdout.String()) {
		var b monitor.Batch
		must(m.t, json.Unmarshal([]byte(line), &b))
		batches = append(batches, b)
	}
	return batches
}

// awaitBatch returns the first batch to be listed that fits.
func (m *machine) awaitBatch(what string, fits func(monitor.Batch) bool) (found monitor.Batch) {
	m.t.Helper()
	natstest.Await(m.t, what, func() bool {
		batches := m.listBatches()
		i := slices.IndexFunc(batches, fits)
		if i >= 0 {
			found = batches[i]
		}
		return i >= 0
	})
	return found
}

func (m *machine) awaitBatchOf(owner string) monitor.Batch {
	m.t.Helper()
	return m.awaitBatch("a batch of "+owner, func(b monitor.Batch) bool { return b.Owner == owner })
}

func (m *machine) awaitState(id, state string) monitor.Batch {
	m.t.Helper()
	return m.awaitBatch("a batch that is "+state, func(b monitor.Batch) bool { return b.ID == id && b.State == state })
}

func streamsOn(t *testing.T, url string) jetstream.JetStream {
	js, err := jetstream.New(connect(t, url))
	must(t, err)
	return js
}

// awaitBatchStream is for a worker that has just started. It creates that stream while it already takes jobs.
func awaitBatchStream(t *testing.T, js jetstream.JetStream, queue string) {
	natstest.Await(t, "the stream of batches", func() bool {
		_, err := js.Stream(t.Context(), "FFT_BATCHES_"+queue)
		return err == nil
	})
}

// subjectsOn returns the subjects of all the messages on a server, but for cancellations.
func subjectsOn(t *testing.T, js jetstream.JetStream) (subjects []string) {
	names := js.StreamNames(t.Context())
	for name := range names.Name() {
		stream, err := js.Stream(t.Context(), name)
		must(t, err)
		info, err := stream.Info(t.Context(), jetstream.WithSubjectFilter(">"))
		must(t, err)
		for subject := range info.State.Subjects {
			if !strings.Contains(subject, ".cancel.") {
				subjects = append(subjects, subject)
			}
		}
	}
	must(t, names.Err())
	return subjects
}

func TestCancelEndsEveryKindOfProducer(t *testing.T) {
	t.Parallel()
	for name, args := range map[string]string{
		"file":      "in/a.npy -o out.npy",
		"folder":    "in -o out",
		"spread":    "in -o out --queue default,second",
		"pipe":      "- --format cu8 --fs 1000 --op psd --every 1s",
		"suspended": "in/a.npy -o out.npy",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			_, url := m.serve()
			must(t, os.Mkdir(m.path("in"), 0o700))
			m.write("in/a.npy", noise("<f4", 4, 64).npy())
			m.write("in/b.npy", noise("<f4", 4, 64).npy())
			silentPipe, radio, err := os.Pipe()
			must(t, err)
			defer radio.Close()
			defer silentPipe.Close()
			cmd := m.command(strings.Fields("submit --owner ann --priority high " + args)...)
			cmd.Stdin = silentPipe
			submit := m.launch(cmd)
			batch := m.awaitBatchOf("ann")
			if listed := m.listBatches(); len(listed) != 1 || batch.State != monitor.Waiting || batch.Priority != "high" {
				t.Errorf("got %+v", listed)
			}

			if name == "suspended" {
				submit.signal(syscall.SIGSTOP)
			}
			m.run(0, "cancel", batch.ID, "--queue", "default")
			if name == "suspended" {
				submit.signal(syscall.SIGCONT)
			}
			submit.wait(1).says("batch " + batch.ID + " was cancelled")
			if left := subjectsOn(t, streamsOn(t, url)); len(left) > 0 || len(m.listBatches()) > 0 {
				t.Errorf("%q are left", left)
			}
		})
	}
}

func TestCancelEndsCollectAndLeavesOtherBatches(t *testing.T) {
	t.Parallel()
	m, in := newMachine(t), noise("<f8", 3, 50)
	m.serve()
	m.write("in.npy", in.npy())
	cancelled, kept := m.detach("in.npy"), m.detach("in.npy")
	collect := m.start("collect", cancelled, "-o", "out.npy").says("waiting for a worker")
	m.run(0, "cancel", cancelled).prints("in queue default, and removed 1 job.\n")
	collect.wait(1).says("was cancelled")
	m.run(0, "cancel", cancelled).prints("in queue default.\n")
	m.run(1, "collect", cancelled, "-o", "out.npy").says("was cancelled")
	if listed := m.listBatches(); len(listed) != 1 || listed[0].ID != kept || listed[0].Input != "in.npy" {
		t.Errorf("the other batch should have kept its record; got %+v", listed)
	}
	m.run(1, "cancel", strings.Repeat("a", 26)).says("there is no batch")
	m.run(1, "cancel", "x.>").says("not a batch's id")

	m.worker("--engine", "cpu")
	m.run(0, "collect", kept, "-o", "out.npy")
	m.checkOutput("out.npy", "<c16", oracle(in, "fft", "", 50))
	done := m.awaitState(m.detach("in.npy"), monitor.Done)
	m.run(0, "cancel", done.ID).prints("and removed 1 result.\n")
}

func TestKilledProducerIsNotListedAsRunning(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	m.write("in.npy", noise("<f4", 4, 64).npy())
	submit := m.start("submit", "in.npy", "--owner", "ann")
	id := m.awaitBatchOf("ann").ID
	submit.signal(os.Kill).wait(-1)
	m.awaitState(id, monitor.Abandoned)
	m.run(0, "cancel", id)
	if listed := m.listBatches(); len(listed) > 0 {
		t.Errorf("got %+v", listed)
	}
}

func TestKilledWorkerIsNotTakenForAnOldOne(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	m.write("in.npy", noise("<f4", 4, 256).npy())
	m.fakeGPUs("good")
	m.holdLaunches()
	worker := m.worker("--engine", "cuda")
	id := m.detach("in.npy")
	worker.says(held).signal(os.Kill).wait(-1)
	m.awaitState(id, monitor.Waiting)
	m.run(0, "doctor").prints("none is taking jobs")
	if notes := m.run(0, "cancel", id).stderr.String(); notes != "" {
		t.Errorf("got %s", notes)
	}
}

func TestWorkersThatGiveNoTurnsAreNamed(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	_, url := m.stockServer("", `
		jetstream { store_dir: STORE }
		authorization { users: [{ user: u, password: p, permissions: { publish: { deny: "$JS.API.STREAM.MSG.DELETE.>" } } }] }`)
	m.setenv("NATS_URL="+url, "FFTQ_USER=u", "FFTQ_PASSWORD=p")
	m.worker("--engine", "cpu")
	const note = "queue default: the workers on .* take jobs in order of arrival"
	natstest.Await(t, "the worker's report", func() bool { return strings.Contains(m.run(0, "status").stdout.String(), "gives no turns") })
	m.run(0, "batches").says(note)
	m.run(0, "doctor").prints("warning +sharing +" + note)
}

func TestWaitingClientTellsBusyWorkersFromNone(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	m.write("in.npy", noise("<f4", 4, 256).npy())
	m.fakeGPUs("good")
	release := m.holdLaunches()
	worker := m.worker("--engine", "cuda")
	m.detach("in.npy")
	worker.says(held)
	submit := m.start("submit", "in.npy").says("waiting for busy workers.* 1 other batch")
	release()
	if strings.Contains(submit.wait(0).stderr.String(), "waiting for a worker") {
		t.Errorf("got %s", submit)
	}
}

func TestWaitingClientSaysWhatTheWorkersLack(t *testing.T) {
	t.Parallel()
	m, in := newMachine(t), noise("<f8", 1, 4096)
	m.serve()
	m.write("in.npy", in.npy())
	m.worker("--engine", "cpu", "--max-job-bytes", "16KiB", "--ack-wait", "5m")
	const line = "waiting for a worker that can do the job.*16"
	submit := m.start("submit", "in.npy", "-o", "sent.npy")
	collect := m.start("collect", m.detach("in.npy"), "-o", "collected.npy")
	submit.says(line)
	collect.says(line)

	m.worker("--engine", "cpu")
	submit.wait(0)
	collect.wait(0)
	m.checkOutput("sent.npy", "<c16", oracle(in, "fft", "", 4096))
}

func TestReadingCommandsCreateNoQueue(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	_, url := m.serve()
	id := strings.Repeat("a", 26)
	for _, command := range []string{"collect " + id + " -o out.npy", "batches", "cancel " + id, "purge -y " + id, "results --take tag"} {
		m.run(1, strings.Fields(command+" --queue typo")...).says("the server has no queue typo")
	}
	m.run(1, "cancel", id).says("there is no batch .* the server has no queue")
	m.run(0, "status").prints("no queue yet", "`fftq worker` starts one")
	for name := range streamsOn(t, url).StreamNames(t.Context()).Name() {
		t.Errorf("the stream %s was created", name)
	}
}

func TestUsersSeeAndCancelOnlyTheirOwnBatches(t *testing.T) {
	t.Parallel()
	d := deploy(t, 1)
	worker := d.startWorker()
	js, err := jetstream.New(d.dial("operator"))
	must(t, err)
	awaitBatchStream(t, js, "alice")
	awaitBatchStream(t, js, "bob")
	alice, bob, operator := d.as("alice", "alice"), d.as("bob", "bob"), d.as("operator", "")
	withNaN := noise("<f4", 4, 64)
	withNaN.values[0] = complex(math.NaN(), 0)
	alice.write("in.npy", withNaN.npy())
	bob.write("in.npy", withNaN.npy())

	// The operator may read no result, and still sees that one is flagged.
	finished := alice.detach("in.npy", "--op", "rfft")
	seen := operator.awaitBatch("a flagged part", func(b monitor.Batch) bool { return b.Flagged == 1 && b.State == monitor.Done })
	if seen.ID != finished || seen.Owner != "alice" || seen.Op != "rfft" || !strings.Contains(seen.Cause, "NaN") {
		t.Errorf("got %+v", seen)
	}
	if _, err := d.dial("operator").Request("$JS.API.DIRECT.GET.FFT_RESULTS_alice.fft.results.alice.>", nil, patience/100); err == nil {
		t.Error("the operator has read a result")
	}
	worker.terminate().wait(0)

	ofAlice, ofBob := alice.start("submit", "in.npy"), bob.start("submit", "in.npy")
	alicesID := operator.awaitBatch("alice's batch", func(b monitor.Batch) bool { return b.Owner == "alice" && !b.Detached }).ID
	bobsID := operator.awaitBatchOf("bob").ID
	bobWithNoQueue := d.as("bob", "")
	if listed := bobWithNoQueue.listBatches(); len(listed) != 1 || listed[0].ID != bobsID {
		t.Errorf("bob sees %+v", listed)
	}
	if queues := bobWithNoQueue.status().Queues; len(queues) != 1 || queues[0].Name != "bob" {
		t.Errorf("bob's status has the queues %+v", queues)
	}
	listing, cancelling := bob.start("batches", "--queue", "alice"), bob.start("cancel", alicesID, "--queue", "alice")
	bobWithNoQueue.run(1, "cancel", alicesID).says("there is no batch")
	listing.wait(1).says("denied")
	cancelling.wait(1).says("denied")
	if listed := alice.listBatches(); len(listed) != 2 {
		t.Errorf("alice sees %+v", listed)
	}

	alice.run(0, "cancel", alicesID)
	ofAlice.wait(1).says("cancelled by alice")
	operator.run(0, "cancel", bobsID)
	ofBob.wait(1).says("cancelled by operator")
	operator.run(0, "cancel", finished)
	if listed := operator.listBatches(); len(listed) > 0 {
		t.Errorf("the operator sees %+v", listed)
	}
}
