package producer_test

import (
	"encoding/binary"
	"errors"
	"math"
	"math/cmplx"
	"runtime"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// wantDFT compares each output array that is not flagged with the definition,
// applied to x's packed arrays of the given length.
func wantDFT(t *testing.T, r *schema.Result, x []complex128, length int) {
	t.Helper()
	n := r.Output.Shape[len(r.Output.Shape)-1]
	arrays := len(x) / length
	got := make([]complex128, arrays*n)
	_, err := binary.Decode(r.Output.Data, binary.LittleEndian, got)
	natstest.Must(t, err)
	for b := range arrays {
		for k := range n {
			var want complex128
			for j, v := range x[b*length:][:length] {
				want += v * cmplx.Rect(1, -2*math.Pi*float64(j*k%n)/float64(n))
			}
			if r.Metrics.Status[b] == schema.ArrayOK && !(cmplx.Abs(got[b*n+k]-want) < 1e-10) {
				t.Fatalf("bin %d of array %d is %v, want %v", k, b, got[b*n+k], want)
			}
		}
	}
}

func TestDoMatchesTheDFT(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	s.startWorker()
	for _, c := range []struct {
		name        string
		in, n, want []int
	}{
		{"several batch axes", []int{3, 7, 19, 12}, nil, []int{3, 7, 19, 12}},
		{"padding makes results larger than jobs", []int{50, 2}, []int{128}, []int{50, 128}},
		{"metrics make results larger than jobs", []int{2000, 1}, nil, []int{2000, 1}},
	} {
		job, x := noise(c.in...)
		job.ID = "mine"
		job.Meta = []byte{0x80}
		job.N = c.n
		before := s.State(natstest.Jobs).LastSeq
		r, err := s.Do(natstest.Context(t), job)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		if r.Status != schema.OK || r.ID != job.ID || !slices.Equal(r.Meta, job.Meta) || !slices.Equal(r.Output.Shape, c.want) {
			t.Fatalf("%s: got %s with id %q, meta %x and shape %v", c.name, r.Status, r.ID, r.Meta, r.Output.Shape)
		}
		if jobs := int(s.State(natstest.Jobs).LastSeq - before); jobs < 5 || jobs > 20 {
			t.Errorf("%s: the batch went as %d jobs", c.name, jobs)
		}
		wantDFT(t, r, x, c.in[len(c.in)-1])
	}
}

func TestDoReadsLayouts(t *testing.T) {
	t.Parallel()
	const arrays, length = 300, 10
	s := newFixture(t, producer.Options{})
	s.startWorker()
	for _, l := range []schema.Layout{{Stride: arrays, Dist: 1}, {Stride: 2, Dist: 25}, {Stride: 1, Dist: 3}, {Stride: 1, Dist: 0}} {
		job, data := noise((arrays-1)*l.Dist + (length-1)*l.Stride + 1)
		job.Input.Shape = []int{arrays, length}
		job.Layout = &l
		x := make([]complex128, arrays*length)
		for i := range x {
			x[i] = data[i/length*l.Dist+i%length*l.Stride]
		}
		r, err := s.Do(natstest.Context(t), job)
		if err != nil || r.Status != schema.OK {
			t.Fatalf("layout %+v: the batch is not OK (%v)", l, err)
		}
		wantDFT(t, r, x, length)
	}
}

func TestFlaggedArraysKeepTheirIndex(t *testing.T) {
	t.Parallel()
	const arrays, length = 400, 8
	s := newFixture(t, producer.Options{})
	s.startWorker()
	job, x := noise(4, arrays/4, length)
	want := make([]schema.ArrayStatus, arrays)
	for _, b := range []int{1, 217, arrays - 1} {
		x[b*length+3], want[b] = cmplx.NaN(), schema.NotFinite
	}
	job.Input.Data = toBytes(x)
	r, err := s.Do(natstest.Context(t), job)
	natstest.Must(t, err)
	if r.Status != schema.Flagged || !slices.Equal(r.Metrics.Status, want) {
		t.Fatalf("got %s with statuses %d", r.Status, r.Metrics.Status)
	}
	wantDFT(t, r, x, length)
	for b, status := range want {
		if e := r.Metrics.RoundtripL2[b]; status == schema.ArrayOK && !(e > 0 && e < 1e-14) {
			t.Errorf("array %d has a round-trip error of %v", b, e)
		}
	}
}

func TestEmptyBatchNeedsNoWorker(t *testing.T) {
	t.Parallel()
	job, _ := noise(2, 0, 8)
	r, err := newFixture(t, producer.Options{}).Do(natstest.Context(t), job)
	if err != nil || r.Status != schema.OK || !slices.Equal(r.Output.Shape, []int{2, 0, 8}) {
		t.Errorf("got %+v, %v", r, err)
	}
}

// The test is not parallel, because it counts the whole process's allocations.
func TestArrayOverTheLimitIsRefusedUnallocated(t *testing.T) {
	s := newFixture(t, producer.Options{})
	job, _ := noise(8)
	job.N = []int{1 << 27}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := s.Do(natstest.Context(t), job)
	runtime.ReadMemStats(&after)
	if refusal, ok := errors.AsType[*schema.Error](err); !ok || refusal.Code != schema.TooLarge || after.TotalAlloc-before.TotalAlloc > 64<<20 {
		t.Errorf("got %v after allocating %d bytes", err, after.TotalAlloc-before.TotalAlloc)
	}
}

func TestConcurrentBatchesLargerThanTheStreamsFinish(t *testing.T) {
	t.Parallel()
	const length = 8
	s := newFixture(t, producer.Options{})
	s.startWorker()
	var checks []func()
	for _, size := range []int{5 * streamBytes, 2 * streamBytes, streamBytes} {
		job, x := noise(size/16/length, length)
		wait := s.start(natstest.Context(t), job)
		checks = append(checks, func() {
			r, err := wait()
			if err != nil || r.Status != schema.OK {
				t.Fatalf("the batch of %d bytes is not OK (%v)", size, err)
			}
			wantDFT(t, r, x, length)
		})
	}
	for _, check := range checks {
		check()
	}
}
