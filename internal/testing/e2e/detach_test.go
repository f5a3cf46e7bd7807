package e2e

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/internal/testing/natstest"
)

// messagesOn returns a function that counts the messages in a server's streams, but for those of batches' records.
func messagesOn(t *testing.T, url string) func() (count uint64) {
	js, err := jetstream.New(connect(t, url))
	must(t, err)
	return func() (count uint64) {
		streams := js.ListStreams(t.Context())
		for stream := range streams.Info() {
			if !strings.HasPrefix(stream.Config.Name, "FFT_BATCHES_") {
				count += stream.State.Msgs
			}
		}
		must(t, streams.Err())
		return count
	}
}

func (m *machine) detach(args ...string) (id string) {
	p := m.run(0, append([]string{"submit", "--detach"}, args...)...)
	return p.await(p.stdout, `^(\w+)\n$`)[1]
}

func TestCollectSurvivesBeingKilled(t *testing.T) {
	t.Parallel()
	sender, m, in := newMachine(t), newMachine(t), noise("<f8", 2, 100, 1000)
	_, url := sender.serve()
	sender.write("in.npy", in.npy())
	id := sender.detach("in.npy", "--op", "rfft")

	m.setenv("NATS_URL=" + url)
	m.write("out.npy", []byte("older"))
	collect := []string{"collect", id, "-o", "out.npy", "--metrics", "m.csv"}
	m.run(1, append(collect, "--timeout", "300ms")...).says("timed out after 300ms")
	m.start(collect...).says("waiting for a worker").signal(os.Interrupt).wait(1)
	m.start(collect...).says("waiting for a worker").signal(os.Kill).wait(-1)
	if string(m.read("out.npy")) != "older" {
		t.Error("an unfinished collect changed the older output")
	}

	sender.worker()
	m.run(0, collect...)
	m.checkOutput("out.npy", "<c16", oracle(in, "rfft", "", 1000))
	m.metrics("m.csv", 200)
	m.run(1, collect...).says("holds no batch")
	if files := m.files(); files != "m.csv out.npy" {
		t.Errorf("got the files %q", files)
	}
	count := messagesOn(t, url)
	natstest.Await(t, "the streams to empty", func() bool { return count() == 0 })
}

func TestTimeoutSaysWhatIsMissingAndWithdraws(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write("in.npy", noise("<f4", 6, 50).npy())
	m.run(1, "submit", "in.npy", "--timeout", "200ms").says("no server answered.*timed out after 200ms")
	_, url := m.serve()
	m.run(1, "submit", "in.npy", "-o", "out.npy", "--timeout", "3s").says("timed out after 3s: 6 of 6 arrays are missing")
	if left := messagesOn(t, url)(); left != 0 || m.files() != "in.npy" {
		t.Errorf("%d messages are left, and the files %q", left, m.files())
	}
}

func TestFullDiskLeavesTheOlderOutputAndTheBatch(t *testing.T) {
	t.Parallel()
	m, in := newMachine(t), noise("<c8", 300, 1000)
	m.serve()
	m.worker()
	m.write("in.npy", in.npy())
	m.write("out.npy", []byte("older"))
	must(t, os.Symlink(self(t), m.bin+"/fftq"))
	id := m.detach("in.npy")
	for _, command := range []string{"submit in.npy", "collect " + id} {
		// A limit on a file's size fails a write as a full disk does, and needs no privilege.
		m.launch(exec.Command("/bin/sh", "-c", "ulimit -f 100; exec fftq "+command+" -o out.npy")).wait(1).says("cannot write out.npy")
		if m.files() != "in.npy out.npy" || string(m.read("out.npy")) != "older" {
			t.Errorf("%s left the files %q", command, m.files())
		}
	}
	m.run(0, "collect", id, "-o", "out.npy")
	m.checkOutput("out.npy", "<c8", oracle(in, "fft", "", 1000))
}

func TestArrayLargerThanTheStreams(t *testing.T) {
	t.Parallel()
	m, in := newMachine(t), noise("<c16", 128, 256)
	m.write("in.npy", in.npy())
	m.serve()
	m.worker("--stream-bytes", "64KiB")
	m.run(0, strings.Fields("submit in.npy -o out.npy --rank 2 --stream-bytes 64KiB")...)
	m.checkOutput("out.npy", "<c16", oracle(in, "fft", "", 128, 256))
}

func TestTakenResultBringsAndRemovesItsBlob(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	_, url := m.serve()
	m.worker("--stream-bytes", "64KiB")
	m.write("in.npy", array{"<f4", []int{1}, []complex128{3}}.npy())
	tag := "detached." + m.detach("in.npy", "--n", "10000")
	if data := m.start("results", "--take", tag, "--data").results(1)[tag].Output.Data; len(data) != 10000 || data[9999] != [2]float64{3, 0} {
		t.Errorf("got %d samples", len(data))
	}
	count := messagesOn(t, url)
	natstest.Await(t, "the streams to empty", func() bool { return count() == 0 })
}

func TestPurgeAsksFirst(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	_, url := m.serve()
	m.write("in.npy", noise("<f4", 6, 50).npy())
	id := m.detach("in.npy")
	count := messagesOn(t, url)
	m.run(1, "purge", id).says("nothing was removed")
	if count() != 1 {
		t.Fatal("the batch was removed with no answer")
	}
	cmd := m.command("purge", id)
	cmd.Stdin = strings.NewReader("y\n")
	m.launch(cmd).wait(0)
	if count() != 0 {
		t.Error("the batch is still there")
	}
}

func TestSilentServerHoldsUpNoExit(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	server, _ := m.serve()
	m.write("in.npy", noise("<f4", 6, 50).npy())
	worker, submit := m.worker("--drain-timeout", "1s", "--queue", "other"), m.start("submit", "in.npy").says("waiting for a worker")
	server.signal(syscall.SIGSTOP)
	worker.terminate().says("the server does not answer").wait(0)
	submit.terminate().says("could not withdraw").wait(1)
}
