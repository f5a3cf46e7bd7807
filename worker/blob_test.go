package worker_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

const inputs, outputs = "FFT_INPUTS_default", "FFT_OUTPUTS_default"

// storeChunks stores a blob's chunks as the protocol page says, less those that are nil.
func (s *fixture) storeChunks(id string, chunks ...[]byte) {
	s.t.Helper()
	_, err := s.JS.CreateStream(s.t.Context(), jetstream.StreamConfig{
		Name: inputs, Subjects: []string{"fft.inputs.default.>"}, MaxBytes: 1 << 20, Discard: jetstream.DiscardNew, AllowMsgTTL: true,
	})
	natstest.Must(s.t, err)
	for i, chunk := range chunks {
		if chunk != nil {
			_, err := s.JS.Publish(s.t.Context(), fmt.Sprintf("fft.inputs.default.tag.%s.%d", id, i), chunk)
			natstest.Must(s.t, err)
		}
	}
}

func blobJob(id string) *schema.Job {
	return &schema.Job{ID: id, Input: schema.Array{DType: schema.Int8, Shape: []int{5}, Blob: &schema.Blob{ID: id, Bytes: 5, Chunk: 2}}}
}

func TestInputBlobGivesTheSameOutputAndIsRemoved(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	s.startWorker(worker.Options{})
	plain := zeros(5)
	plain.Input.Data = []byte{1, 2, 3, 4, 5}
	s.storeChunks("whole", []byte{1, 2}, []byte{3, 4}, []byte{5})
	if got, want := s.resultOf(blobJob("whole")), s.resultOf(plain); got.Status != schema.OK || !bytes.Equal(got.Output.Data, want.Output.Data) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	s.AwaitEmpty(inputs)
}

func TestDamagedBlobNeverGivesAnOutput(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	s.startWorker(worker.Options{})
	for _, c := range []struct {
		id     string
		chunks [][]byte
		want   string
	}{
		{"no-stream", nil, "not_found: chunk 0"},
		{"gap", [][]byte{{1, 2}, nil, {5}}, "not_found: chunk 1"},
		{"cut", [][]byte{{1, 2}, {3, 4}}, "not_found: chunk 2"},
		{"short", [][]byte{{1, 2}, {3}, {5}}, "bad_job: chunk 1 of blob short has 1 bytes"},
		{"long", [][]byte{{1, 2}, {3, 4}, {5, 6}}, "bad_job: chunk 2 of blob long has 2 bytes"},
	} {
		if c.chunks != nil {
			s.storeChunks(c.id, c.chunks...)
		}
		if r := s.resultOf(blobJob(c.id)); r.Status != schema.Failed || !strings.HasPrefix(r.Error.Error(), c.want) {
			t.Errorf("%s: got %s and %v, want %s", c.id, r.Status, r.Error, c.want)
		}
	}
	s.AwaitEmpty(inputs)
}

func TestLargeResultIsABlobOnlyIfAllowed(t *testing.T) {
	t.Parallel()
	const points = 10_000
	s := newFixture(t, 16<<10)
	s.startWorker(worker.Options{})
	job := zeros(1)
	job.Input.Data[0] = 1 // an impulse, whose spectrum is all ones
	job.N = []int{points}
	if r := s.resultOf(job); r.Error == nil || r.Error.Code != schema.TooLarge || !strings.Contains(r.Error.Message, "allow_blob") {
		t.Fatalf("got %v, want too_large naming allow_blob", r.Error)
	}

	job.AllowBlob = true
	blob := s.resultOf(job).Output.Blob
	var got []byte
	for i := range blob.Chunks() {
		m, err := s.Stream(outputs).GetLastMsgForSubject(t.Context(), fmt.Sprintf("fft.outputs.default.tag.%s.%d", blob.ID, i))
		natstest.Must(t, err)
		got = append(got, m.Data...)
	}
	if want := bytes.Repeat([]byte{0, 0, 0x80, 0x3f, 0, 0, 0, 0}, points); !bytes.Equal(got, want) || blob.Bytes != len(want) {
		t.Errorf("the %d bytes of %+v are not all ones", len(got), blob)
	}

	job = zeros(2000, 1)
	job.AllowBlob = true
	if r := s.resultOf(job); r.Error == nil || !strings.Contains(r.Error.Error(), "too_large: the metrics") {
		t.Errorf("got %v, want too_large for the metrics", r.Error)
	}
}

func TestWithdrawnJobLeavesNoBlob(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 16<<10)
	g, stop := s.startGatedWorker(worker.Options{})
	job := zeros(testLength)
	job.N = []int{10_000}
	job.AllowBlob = true
	s.send("tag", encode(job))
	natstest.Receive(t, g.entered)
	natstest.Must(t, s.Stream(natstest.Jobs).Purge(t.Context()))
	g.open()
	stop()
	if chunks, results := s.State(outputs).Msgs, s.State(natstest.Results).Msgs; chunks+results != 0 {
		t.Errorf("%d chunks and %d results are left", chunks, results)
	}
}
