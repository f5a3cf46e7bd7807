package queue_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/internal/transport/queue"
)

func TestGroupOf(t *testing.T) {
	goName, pythonName := strings.Repeat("A2", 13), strings.Repeat("0f", 16)
	for tag, want := range map[string]string{
		"attached." + goName + ".7": "attached." + goName,
		"detached.id":               "detached.id",
		"detached.id.3.4":           "detached.id",
		goName + ".12":              goName,
		pythonName + ".0":           pythonName,
		"lab.7":                     "lab.7",
		"attached":                  "attached",
	} {
		if got := queue.GroupOf(tag); got != want {
			t.Errorf("the group of %q is %q, want %q", tag, got, want)
		}
	}
}

func TestBacklogOfManyTagsListsOnlyTheBatches(t *testing.T) {
	t.Parallel()
	s, ctx := natstest.Start(t, 0), natstest.Context(t)
	q, err := queue.Open(ctx, s.Connect(), queue.Config{})
	natstest.Must(t, err)
	lookTwice := func() *queue.Backlog {
		_, err := q.Backlog(ctx)
		natstest.Must(t, err)
		b, err := q.Backlog(ctx)
		natstest.Must(t, err)
		return b
	}
	for i := range queue.ManyTags {
		_, err := s.JS.PublishAsync(fmt.Sprint("fft.jobs.default.plain", i), nil)
		natstest.Must(t, err)
	}
	<-s.JS.PublishAsyncComplete()
	natstest.Must(t, q.PublishJob(ctx, "detached.batch", "id", nil))

	b := lookTwice()
	if len(b.Tags) != 1 || len(b.Groups) != 2 || b.LacksTag("plain7") || b.LacksTag("detached.batch") || !b.LacksTag("detached.gone") {
		t.Errorf("the backlog has %d tags in %d groups", len(b.Tags), len(b.Groups))
	}
	natstest.Must(t, s.Stream(natstest.Jobs).Purge(ctx))
	if b := lookTwice(); !b.LacksTag("plain7") {
		t.Error("plain tags are still not listed, once they are few")
	}
}

func TestManyWorkersAnnounceWithOneMark(t *testing.T) {
	t.Parallel()
	s, ctx := natstest.Start(t, 0), natstest.Context(t)
	q, err := queue.Open(ctx, s.Connect(), queue.Config{})
	natstest.Must(t, err)
	jobs, err := q.Jobs(ctx, 0)
	natstest.Must(t, err)
	defer jobs.Close()
	b, err := q.Backlog(ctx)
	natstest.Must(t, err)
	for range 200 {
		jobs.Picker().Announce("first", b.Marks)
	}
	jobs.Picker().Announce("last", b.Marks)
	natstest.Await(t, "the last announcement", func() bool {
		b, err = q.Backlog(ctx)
		natstest.Must(t, err)
		return b.Marks.MayBeClaimed("last")
	})
	if stored := s.State("FFT_MARKS_default").LastSeq; stored != 2 {
		t.Errorf("two groups took %d marks", stored)
	}
}
