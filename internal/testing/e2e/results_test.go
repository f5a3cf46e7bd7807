package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/schema"
)

type resultLine struct {
	Tag, ID, Status string
	Error           struct{ Code string }
	Output          struct {
		Shape []int
		Data  [][2]float64
	}
}

// results waits for so many lines, ends the command, and returns all that it printed, by tag.
func (p *process) results(count int) map[string]resultLine {
	p.t.Helper()
	p.await(p.stdout, fmt.Sprintf(`(.+\n){%d}`, count))
	byTag := map[string]resultLine{}
	for text := range strings.Lines(p.terminate().wait(0).stdout.String()) {
		var line resultLine
		must(p.t, json.Unmarshal([]byte(text), &line))
		byTag[line.Tag] = line
	}
	if strings.Count(p.stdout.String(), "\n") != count {
		p.t.Fatalf("want %d lines from %s", count, p)
	}
	return byTag
}

func connect(t *testing.T, url string, options ...nats.Option) *nats.Conn {
	conn, err := nats.Connect(url, options...)
	must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func TestResults(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	_, url := m.serve()
	m.worker()
	watcher := m.start("results", "--log-level", "info").says("watching")
	js, err := jetstream.New(connect(t, url))
	must(t, err)
	job := schema.AppendJob(nil, &schema.Job{ID: "ramp", Input: schema.Array{DType: schema.Int8, Shape: []int{1, 4}, Data: []byte{1, 2, 3, 4}}})
	for tag, message := range map[string][]byte{"lab.good": job, "lab.bad": []byte("hello")} {
		_, err := js.Publish(t.Context(), "fft.jobs.default."+tag, message)
		must(t, err)
	}

	seen := watcher.results(2)
	if good := seen["lab.good"]; good.ID != "ramp" || good.Status != "ok" || fmt.Sprint(good.Output) != "{[1 4] []}" {
		t.Errorf("got %+v, want a good result without its samples", good)
	}
	if bad := seen["lab.bad"]; bad.Status != "failed" || bad.Error.Code != "bad_job" {
		t.Errorf("got %+v, want bad_job", bad)
	}

	taken := m.start("results", "--take", "lab.good", "--data").results(1)["lab.good"].Output.Data
	if !slices.Equal(taken, [][2]float64{{10, 0}, {-2, 2}, {-2, 0}, {-2, -2}}) {
		t.Errorf("got the samples %v", taken)
	}
	stream, err := js.Stream(t.Context(), "FFT_RESULTS_default")
	must(t, err)
	info, err := stream.Info(t.Context(), jetstream.WithSubjectFilter(">"))
	must(t, err)
	if left := fmt.Sprint(info.State.Subjects); left != "map[fft.results.default.lab.bad:1]" {
		t.Errorf("the stream holds %s, want only the result that was not taken", left)
	}
}

func TestResultsDropsOnlyRepeats(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	_, url := m.serve()
	watcher, conn := m.start("results", "--log-level", "info").says("watching"), connect(t, url)
	for i, key := range []string{"k", "k", "", ""} {
		result := &schema.Result{Key: key, Status: schema.Failed, Error: &schema.Error{Code: schema.BadJob}}
		must(t, conn.Publish(fmt.Sprint("fft.results.default.", i), schema.AppendResult(nil, result)))
	}
	if repeat, ok := watcher.results(3)["1"]; ok {
		t.Errorf("got the repeat %+v", repeat)
	}
}
