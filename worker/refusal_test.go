package worker_test

import (
	"bytes"
	"cmp"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

// The test is not parallel, because it counts the whole process's allocations.
func TestBadJobGetsAFailedResult(t *testing.T) {
	good := encode(zeros(2, 8))
	with := func(change func(*schema.Job)) []byte {
		job := zeros(2, 8)
		change(job)
		return encode(job)
	}
	oneMoreKey := func(entry string) []byte { return slices.Concat([]byte{good[0] + 1}, good[1:], []byte(entry)) }

	s := newFixture(t, 1<<20)
	s.startWorker(worker.Options{MaxJobBytes: 512 << 20})
	for _, c := range []struct {
		name, tag string
		message   []byte
		code      schema.Code
		cause     string
	}{
		{"not msgpack", "", []byte(`{"id": "job"}`), schema.BadJob, "not a msgpack map"},
		{"empty", "", nil, schema.BadJob, "empty"},
		{"cut short", "", good[:len(good)-3], schema.BadJob, "cut short"},
		{"absurd bin", "", oneMoreKey("\xa1n\xc6\xff\xff\xff\xff"), schema.BadJob, "cut short"},
		{"absurd list", "", oneMoreKey("\xa1n\xdd\xff\xff\xff\xff"), schema.BadJob, "cut short"},
		{"absurd map", "", []byte("\xdf\xff\xff\xff\xff"), schema.BadJob, "cut short"},
		{"deep nesting", "", oneMoreKey("\xa4meta" + strings.Repeat("\x91", 200_000) + "\x01"), schema.BadJob, "deep"},
		{"unknown key", "", oneMoreKey("\xa4nrom\x01"), schema.Unsupported, `"nrom"`},
		{"sizes overflow", "", with(func(j *schema.Job) { j.Input.Shape = []int{1 << 40, 1 << 40} }), schema.TooLarge, "overflows"},
		{"sizes disagree", "", with(func(j *schema.Job) { j.Input.Shape = []int{1 << 20, 8} }), schema.BadJob, "input.data has 16 bytes"},
		{"over MaxJobBytes", "", with(func(j *schema.Job) { j.N = []int{48 << 20} }), schema.TooLarge, "--max-job-bytes"},
		{"result over a message", "", with(func(j *schema.Job) { j.N = []int{16 << 20} }), schema.TooLarge, "a message here has at most 1048576"},
		{"long tag", strings.Repeat("x.", 1900) + "x", good, schema.BadJob, "the tag has 3801 bytes"},
		{"star in the tag", "a.*.b", good, schema.BadJob, `"a.*.b"`},
		{"arrow ending the tag", "a.>", good, schema.BadJob, `"a.>"`},
		{"arrow inside the tag", "a.>.b", good, schema.BadJob, `"a.>.b"`},
	} {
		t.Log(c.name)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		tag := cmp.Or(c.tag, "tag")
		s.send(tag, c.message)
		r, m := s.nextResult()
		runtime.ReadMemStats(&after)

		if r.Status != schema.Failed || r.Error.Code != c.code || !strings.Contains(r.Error.Message, c.cause) {
			t.Errorf("%s: got %s (%v), want %s naming %s", c.name, r.Status, r.Error, c.code, c.cause)
		}
		if bytes.Contains(c.message, []byte("\xa2id\xa3job")) && r.ID != "job" {
			t.Errorf("%s: the id came back as %q", c.name, r.ID)
		}
		if !strings.HasPrefix(m.Subject, "fft.results.default."+tag[:min(len(tag), 1000)]) {
			t.Errorf("%s: the result went to %s", c.name, m.Subject)
		}
		if spent := after.TotalAlloc - before.TotalAlloc; spent > 64<<20 {
			t.Errorf("%s: %d bytes were allocated", c.name, spent)
		}
		s.AwaitEmpty(natstest.Jobs)
		s.wantGoodJobDone()
	}
}

func TestTooLargeNamesABatchThatFits(t *testing.T) {
	t.Parallel()
	const maxPayload = 64 << 10
	fullMeta, err := msgpack.Marshal(map[string]string{"m": strings.Repeat("x", 16<<10-6)})
	natstest.Must(t, err)
	s := newFixture(t, maxPayload)
	s.startWorker(worker.Options{Name: strings.Repeat("𝄞", 200)})

	for _, c := range []struct {
		meta []byte
		axes int
	}{{nil, 2}, {fullMeta, 64}} {
		batch := func(arrays int) *schema.Job {
			// Arrays of one point leave no slack when the count is rounded down.
			job := zeros(append([]int{arrays}, slices.Repeat([]int{1}, c.axes-1)...)...)
			job.ID = strings.Repeat("i", 128)
			job.Meta = c.meta
			return job
		}
		r := s.resultOf(batch(10_000))
		if r.Status != schema.Failed || r.Error.Code != schema.TooLarge || !bytes.Equal(r.Meta, c.meta) {
			t.Fatalf("%d axes: got %s (%v) with %d bytes of meta", c.axes, r.Status, r.Error, len(r.Meta))
		}
		named := regexp.MustCompile(`(\d+) such arrays fit`).FindStringSubmatch(r.Error.Message)
		if named == nil {
			t.Fatalf("no batch size in %q", r.Error.Message)
		}
		fits, err := strconv.Atoi(named[1])
		natstest.Must(t, err)
		s.send("tag", encode(batch(fits)))
		if r, m := s.nextResult(); r.Status != schema.OK || len(m.Data) < maxPayload*9/10 {
			t.Errorf("%d axes: %d arrays give %s (%v) in %d bytes, want a nearly full message", c.axes, fits, r.Status, r.Error, len(m.Data))
		}
	}
}
