package producer_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

func TestRepeatedAndReorderedResultsAreDeliveredOnce(t *testing.T) {
	t.Parallel()
	const n = 4
	s := newFixture(t, producer.Options{})
	w := s.manualWorker()
	job := batchOfJobs(n)
	ctx := natstest.Context(t)
	var firsts []int
	output := make([]byte, len(job.Input.Data))
	done := make(chan error, 1)
	go func() {
		done <- s.Producer.Stream(ctx, job, bytes.NewReader(job.Input.Data), func(p producer.Part) error {
			firsts = append(firsts, p.First)
			copy(output[p.First*len(output)/n:], p.Output.Data)
			return nil
		})
	}()

	var tag string
	results := make([]*schema.Result, n)
	for i := range results {
		tag, results[i] = w.take()
	}
	slices.SortFunc(results, func(a, b *schema.Result) int { return bytes.Compare(a.Meta, b.Meta) })
	for _, i := range []int{3, 3, 1, 3, 2, 1, 0} {
		w.answer(tag, results[i])
	}
	natstest.Must(t, natstest.Receive(t, done))
	slices.Sort(firsts)
	if !slices.Equal(firsts, []int{0, 1, 2, 3}) || !bytes.Equal(output, job.Input.Data) {
		t.Errorf("parts %v were delivered; in their places: %v", firsts, bytes.Equal(output, job.Input.Data))
	}
}

func TestBadResultFailsTheBatch(t *testing.T) {
	t.Parallel()
	s := newFixture(t, producer.Options{})
	w := s.manualWorker()
	for _, c := range []struct {
		cause string
		spoil func(*schema.Result)
	}{
		{"device_error: on fire", func(r *schema.Result) {
			r.Status = schema.Failed
			r.Error = &schema.Error{Code: schema.DeviceError, Message: "on fire"}
		}},
		{"sent [2 256]", func(r *schema.Result) { r.Output.Shape = []int{2, 256} }},
		{"with 0 statuses", func(r *schema.Result) { r.Metrics.Status = nil }},
		{`status "splendid"`, func(r *schema.Result) { r.Status = "splendid" }},
		{`status "ok"`, func(r *schema.Result) { r.Metrics.Status[0] = 99 }},
		{"cannot be read", func(r *schema.Result) { r.Output.Data = r.Output.Data[1:] }},
		{"without the job's meta", func(r *schema.Result) { r.Meta = []byte{0x80} }},
	} {
		wait := s.start(natstest.Context(t), batchOfJobs(2))
		tag, r := w.take()
		w.take()
		c.spoil(r)
		w.answer(tag, r)
		_, err := wait()
		_, refusal := errors.AsType[*schema.Error](err)
		if err == nil || !strings.Contains(err.Error(), c.cause) || refusal != (r.Status == schema.Failed) {
			t.Errorf("got %T %q, want an error naming %s", err, err, c.cause)
		}
		if left := s.State(natstest.Jobs).Msgs; left != 0 {
			t.Errorf("%s: %d jobs are left", c.cause, left)
		}
	}
}
