package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

func TestSeveralQueuesEachCarryAShare(t *testing.T) {
	t.Parallel()
	for way, c := range map[string]struct {
		transport string
		arrays    int // enough for many jobs, which are larger on the direct way
	}{"stored": {"stored", 300}, "direct": {"auto", 6000}} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			m, in := newMachine(t), noise("<c16", c.arrays, 128)
			_, url := m.serve()
			queues := strings.Fields("--queue a --queue b --queue c --stream-bytes 256KiB")
			m.worker(queues...)
			m.write("in.npy", in.npy())
			m.run(0, append(strings.Fields("submit in.npy -o out.npy --json --transport "+c.transport), queues...)...).wantAllBy(way)
			m.checkOutput("out.npy", "<c16", oracle(in, "fft", "", 128))
			js, err := jetstream.New(connect(t, url))
			must(t, err)
			for _, name := range []string{"a", "b", "c"} {
				stream, err := js.Stream(t.Context(), "FFT_RESULTS_"+name)
				must(t, err)
				if state := stream.CachedInfo().State; state.LastSeq == 0 || state.Msgs+uint64(state.Consumers) != 0 {
					t.Errorf("queue %s is at %+v", name, state)
				}
			}
		})
	}
}

func TestOnlyNamesCrossNATSForAFileInAShare(t *testing.T) {
	t.Parallel()
	m, in := newMachine(t), noise("<c16", 100, 128)
	_, url := m.serve()
	conn := connect(t, url)
	traffic, err := conn.SubscribeSync("fft.>")
	must(t, err)
	must(t, conn.Flush())
	must(t, os.Mkdir(m.path("shared"), 0o700))
	m.worker("--share-writable", "lab="+m.path("shared"))
	size := len(in.npy())
	for _, c := range []struct {
		in, out string
		crosses int // times the samples' size
	}{{"shared/in.npy", "shared/out.npy", 0}, {"shared/in.npy", "out.npy", 1}, {"in.npy", "shared/out.npy", 1}, {"in.npy", "out.npy", 2}} {
		m.write(c.in, in.npy())
		_, before, _ := traffic.Pending()
		m.run(0, "submit", c.in, "-o", c.out, "--share-writable", "lab=shared")
		m.checkOutput(c.out, "<c16", oracle(in, "fft", "", 128))
		must(t, conn.Flush())
		if _, after, _ := traffic.Pending(); (after-before+size/2)/size != c.crosses {
			t.Errorf("from %s to %s, %d bytes crossed for a file of %d", c.in, c.out, after-before, size)
		}
	}
}

func TestPathsThroughLinksNameTheRightFile(t *testing.T) {
	t.Parallel()
	m, right := newMachine(t), noise("<c16", 2, 8)
	must(t, os.MkdirAll(m.path("real/below"), 0o700))
	must(t, os.Symlink("real/below", m.path("link")))
	m.write("real/in.npy", right.npy())
	m.write("in.npy", array{"<c16", right.shape, make([]complex128, 16)}.npy())
	m.run(0, "run", "link/../in.npy", "-o", "out.npy", "--share", "here=.")
	m.checkOutput("out.npy", "<c16", oracle(right, "fft", "", 8))

	deep := strings.Repeat(strings.Repeat("d", 200)+"/", 6)
	must(t, os.MkdirAll(m.path(deep), 0o700))
	m.write(deep+"in.npy", right.npy())
	m.run(0, "run", deep+"in.npy", "-o", deep+"out.npy", "--share-writable", "here=.")
	m.checkOutput(deep+"out.npy", "<c16", oracle(right, "fft", "", 8))
}

func TestRunReadsARecordingThatGrows(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write("in.cu8", tone(1000, 0.1))
	file, err := os.OpenFile(m.path("in.cu8"), os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer file.Close()
	p := m.start("run", "in.cu8", "--op", "psd", "-o", "out.npy")
	for poll := time.Tick(100 * time.Microsecond); ; {
		select {
		case <-poll:
			_, err := file.Write([]byte{1, 2})
			must(t, err)
		case <-p.ended:
			p.wait(0)
			return
		}
	}
}
