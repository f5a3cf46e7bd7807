package e2e

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"math/cmplx"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/fftq/fftq/internal/node/monitor"
	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// tree returns the content of each file under a folder, by its path there.
func (m *machine) tree(folder string) map[string]string {
	m.t.Helper()
	files := map[string]string{}
	must(m.t, fs.WalkDir(os.DirFS(m.path(folder)), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = string(m.read(filepath.Join(folder, path)))
		}
		return err
	}))
	return files
}

func TestDetachedFolderComesBackAsTheAttachedOne(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	_, url := m.serve()
	m.worker("--engine", "cpu")
	must(t, os.MkdirAll(m.path("in/sub"), 0o700))
	for i, name := range []string{"a", "b", "sub/a"} {
		m.write("in/"+name+".npy", noise("<f4", 2, 512+i).npy())
	}
	m.write("in/cut.npy", noise("<f4", 2, 512).npy()[:200])

	for name, c := range map[string]struct {
		flags string
		files int
	}{
		"arrays": {"--op rfft --output-format csv", 6},
		"peaks":  {"--op psd --fs 1k --peaks 2", 4},
	} {
		submit := strings.Fields("submit in --recursive " + c.flags)
		m.run(1, append(submit, "-o", name+"-attached", "--metrics", "m.csv")...).says("3 files done.*1 failed")
		detach := m.run(1, append(submit, "--detach")...).says("1 of 4 files could not be read")
		id := strings.TrimSpace(detach.stdout.String())
		if listed := m.listBatches(); len(listed) != 1 || listed[0].ID != id {
			t.Errorf("got %+v", listed)
		}
		m.run(1, "collect", id, "-o", name+"-detached", "--metrics", "m.csv").says("in/cut.npy", "3 files done.*1 failed")

		got, want := m.tree(name+"-detached"), m.tree(name+"-attached")
		if len(got) != c.files || len(want) != c.files {
			t.Errorf("%s: got %d files, and %d when attached; want %d", name, len(got), len(want), c.files)
		}
		for path := range want {
			if got[path] != want[path] {
				t.Errorf("%s: %s differs:\n%.300s\nwant:\n%.300s", name, path, got[path], want[path])
			}
		}
	}
	js := streamsOn(t, url)
	natstest.Await(t, "the streams to empty", func() bool { return len(subjectsOn(t, js)) == 0 })
}

func TestStoredNamesStayInTheOutputFolder(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	_, url := m.serve()
	m.worker("--engine", "cpu")
	client, err := producer.New(t.Context(), connect(t, url), producer.Options{})
	must(t, err)
	defer client.Close()
	stems := []string{"good", "../up", m.path("absolute"), "a/../../up", "GOOD/../good"}
	id, err := client.DetachAll(context.Background(), schema.FFT, len(stems), func(i int) (*schema.Job, io.Reader, error) {
		meta, err := msgpack.Marshal(map[string]string{"stem": stems[i]})
		return &schema.Job{Input: schema.Array{DType: schema.Float32, Shape: []int{1, 4}}, Meta: meta}, bytes.NewReader(make([]byte, 16)), err
	})
	must(t, err)
	m.run(1, "collect", id, "-o", "out").says("would lead outside out", "would replace those of", "1 file done.*4 failed")
	if files := m.tree("."); len(files) != 1 || files["out/good.npy"] == "" {
		t.Errorf("got %d files, in %q", len(files), m.files())
	}
}

// loseFirstResult waits for a detached batch, and removes the oldest result of the default queue.
func (m *machine) loseFirstResult(url, id string) {
	m.awaitState(id, monitor.Done)
	stream, err := streamsOn(m.t, url).Stream(m.t.Context(), natstest.Results)
	must(m.t, err)
	must(m.t, stream.DeleteMsg(m.t.Context(), stream.CachedInfo().State.FirstSeq))
	m.awaitState(id, monitor.Incomplete)
}

func TestPartialCollectHasNaNForWhatIsMissing(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]string{
		"arrays":  "--op fft --length 1024",
		"frames":  "--op spectrogram",
		"average": "--op psd",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			_, url := m.serve()
			m.setenv("FFTQ_STREAM_BYTES=32MiB")
			m.worker("--engine", "cpu")
			m.write("in.npy", noise("<f4", 2, 400<<10).npy())
			submit := strings.Fields("in.npy " + flags)
			m.run(0, append([]string{"submit", "-o", "whole.npy"}, submit...)...)
			id := m.detach(submit...)
			m.loseFirstResult(url, id)

			m.run(1, "collect", id, "-o", "out.npy").says("missing")
			summary := m.run(3, "collect", id, "-o", "out.npy", "--partial", "--json").says("the batch stays").summary()
			got, whole := parseNPY(t, m.read("out.npy")), parseNPY(t, m.read("whole.npy"))
			perArray := len(whole.values) / summary.Arrays
			nans, arraysWithNaN := 0, map[int]bool{}
			for i, want := range whole.values {
				if cmplx.IsNaN(got.values[i]) {
					nans++
					arraysWithNaN[i/perArray] = true
				} else if cmplx.Abs(got.values[i]-want) > 1e-4*cmplx.Abs(want) {
					t.Fatalf("value %d is %v, want %v", i, got.values[i], want)
				}
			}
			isWholeArrays := nans == len(arraysWithNaN)*perArray
			if nans == 0 || nans > len(whole.values)/2 || isWholeArrays == (name == "frames") {
				t.Errorf("%d of %d values are NaN, in %d arrays", nans, len(whole.values), len(arraysWithNaN))
			}
			if first := summary.FirstFlagged[0]; summary.Flagged != len(arraysWithNaN) || !arraysWithNaN[first.Array] || first.Status != schema.Missing {
				t.Errorf("%d arrays have NaN, and the summary is %+v", len(arraysWithNaN), summary)
			}
			m.awaitState(id, monitor.Incomplete)
		})
	}
}

func TestPartialCollectGoesPastFailedJobs(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	// The batch's first job is over this worker's limit, and its short last one is not.
	m.worker("--engine", "cpu", "--max-job-bytes", "256KiB", "--ack-wait", "1s")
	in := noise("<c16", 70, 1024)
	m.write("in.npy", in.npy())
	id := m.detach("in.npy")
	m.run(1, "collect", id, "-o", "out.npy").says("too_large.*--partial")
	m.awaitBatch("a failed part", func(b monitor.Batch) bool { return b.Failed == 1 && strings.Contains(b.Cause, "too_large") })
	m.run(3, "collect", id, "-o", "out.npy", "--partial").says("too_large")
	got, want := parseNPY(t, m.read("out.npy")), oracle(in, "fft", "", 1024)
	if last := len(want.values) - 1; !cmplx.IsNaN(got.values[0]) || !(cmplx.Abs(got.values[last]-want.values[last]) < 1e-9) {
		t.Errorf("the output runs from %v to %v, want NaN to %v", got.values[0], got.values[last], want.values[last])
	}
}
