package worker_test

import (
	"bytes"
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

// noDeleting is a server on which nobody may delete a job, as under the permissions of 0.1.0.
const noDeleting = `
no_auth_user: anyone
authorization { users: [{ user: anyone, password: none, permissions: { publish: { deny: "$JS.API.STREAM.MSG.DELETE.>" } } }] }
`

// endlessJob has two million frames. On a slow device it outlasts any test.
func endlessJob() *schema.Job {
	job := zeros(2 << 20)
	job.ID = "endless"
	job.Op = schema.PSD
	job.Params = schema.Params{NPerSeg: 1024, NOverlap: new(1023)}
	return job
}

// slowOptions make a worker on which an endless job does not end, and which does not wait for one when it stops.
func slowOptions(o worker.Options) worker.Options {
	o.Duty = 0.3
	o.Threads = 1
	o.DrainTimeout = time.Millisecond
	return o
}

func (s *fixture) consumer(stream string) *jetstream.ConsumerInfo {
	s.t.Helper()
	consumer, err := s.JS.Consumer(s.t.Context(), stream, "workers")
	natstest.Must(s.t, err)
	return consumer.CachedInfo()
}

// fillWorkers sends more endless jobs than the workers hold, and waits until they hold so many.
func (s *fixture) fillWorkers(tag string, held int) {
	s.t.Helper()
	for range held + 2 {
		s.send(tag, encode(endlessJob()))
	}
	natstest.Await(s.t, "the workers to be full", func() bool { return s.consumer(natstest.Jobs).NumAckPending >= held })
}

func (s *fixture) wantNextResult(id string) *schema.Result {
	s.t.Helper()
	r, _ := s.nextResult()
	if r.ID != id || r.Status != schema.OK {
		s.t.Fatalf("got the result of %q, which is %s (%v); want a good one of %q", r.ID, r.Status, r.Error, id)
	}
	return r
}

// awaitNoMarksOfJobs waits until the only marks are those that expire within seconds.
func (s *fixture) awaitNoMarksOfJobs() {
	s.t.Helper()
	natstest.Await(s.t, "the jobs' marks to be removed", func() bool {
		info, err := s.Stream(crashRecords).Info(s.t.Context(), jetstream.WithSubjectFilter("fft.marks.default.wanted.*"))
		natstest.Must(s.t, err)
		var wanted uint64
		for _, count := range info.State.Subjects {
			wanted += count
		}
		return info.State.Msgs == wanted
	})
}

func named(id string, job *schema.Job) []byte {
	job.ID = id
	return encode(job)
}

func TestSmallWorkPassesLongJobs(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	s.startWorker(slowOptions(worker.Options{Routes: []worker.Route{{Queue: "other", Conn: s.Connect()}}}))
	s.fillWorkers("detached.heavy", 2)

	natstest.Must(t, s.JS.DeleteStream(t.Context(), crashRecords)) // the worker must bring it back
	s.send("small", named("stored", zeros(2, 8)))
	if r := s.wantNextResult("stored"); r.Run.Attempt != 1 {
		t.Errorf("the job was done at attempt %d", r.Run.Attempt)
	}
	_, err := s.JS.Publish(t.Context(), "fft.jobs.other.small", named("on another queue", zeros(2, 8)))
	natstest.Must(t, err)
	s.wantNextResult("on another queue")
	if r := s.call(encode(zeros(2, 8))); r.Status != schema.OK {
		t.Errorf("a call is %s: %v", r.Status, r.Error)
	}

	ctx := natstest.Context(t)
	p, err := producer.New(ctx, s.Connect(), producer.Options{})
	natstest.Must(t, err)
	defer p.Close()
	batch := zeros(96, 4096) // large enough to go directly
	batch.Input.DType = schema.Complex64
	batch.Input.Data = nil
	err = p.Stream(ctx, batch, bytes.NewReader(make([]byte, 96*4096*8)), func(part producer.Part) error {
		if part.Way != "direct" {
			return fmt.Errorf("a part went as %q", part.Way)
		}
		return nil
	})
	natstest.Must(t, err)

	natstest.Await(t, "only the long jobs to be left", func() bool { return s.State(natstest.Jobs).Msgs == 4 })
	s.awaitNoMarksOfJobs()
}

func TestWorkersDoWholeBatchesOutOfOrder(t *testing.T) {
	t.Parallel()
	const batches, jobs = 3, 200
	s := newFixture(t, 0)
	s.startWorker(worker.Options{})()
	for batch := range batches {
		for job := range jobs {
			s.send(fmt.Sprint("detached.", batch), named(fmt.Sprint(batch, ".", job), zeros(4, 1024)))
		}
	}
	s.holdConsumerUp()
	var stops []func()
	for range 2 {
		stops = append(stops, s.startWorker(worker.Options{Answered: func(job *schema.Job, r *schema.Result) {
			if r.Status != schema.OK {
				t.Errorf("job %s is %s: %v", job.ID, r.Status, r.Error)
			}
		}}))
	}
	natstest.Await(t, "the batches to be done", func() bool { return s.State(natstest.Jobs).Msgs == 2 })
	s.awaitNoMarksOfJobs()
	for _, stop := range stops {
		stop()
	}
	if stored := s.State(natstest.Results).Msgs; stored != batches*jobs {
		t.Errorf("%d results are stored", stored)
	}
}

func TestWithoutPermissionJobsAreTakenInOrder(t *testing.T) {
	t.Parallel()
	s := fixtureOf(t, natstest.StartWithConfig(t, noDeleting))
	core, logs := observer.New(zap.InfoLevel)
	s.startWorker(slowOptions(worker.Options{Logger: zap.New(core)}))
	if !s.lastInfo.InOrder {
		t.Error("the worker does not say that it takes jobs in order")
	}
	s.fillWorkers("attached.heavy.0", 2)
	s.send("small", named("small", zeros(2, 8)))

	// The small job can run only once the worker has dropped the jobs that it holds.
	natstest.Must(t, s.Stream(natstest.Jobs).Purge(t.Context(), jetstream.WithPurgeSubject("fft.jobs.default.attached.heavy.*")))
	s.wantNextResult("small")
	s.AwaitEmpty(natstest.Jobs)
	s.awaitNoMarksOfJobs()
	if results := s.State(natstest.Results).Msgs; results != 1 {
		t.Errorf("%d results are stored", results)
	}
	if said := logs.FilterMessageSnippet("no turns").Len(); said != 1 {
		t.Errorf("the log says %d times that batches take no turns", said)
	}
}

func TestJobThatEndsAfterItsBatchWasRemovedLeavesNoResult(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	acks := make(chan *nats.Msg, 256)
	_, err := s.JS.Conn().ChanSubscribe("$JS.ACK.>", acks)
	natstest.Must(t, err)
	g, stop := s.startGatedWorker(worker.Options{AckWait: 2 * time.Second})
	s.send("tag", encode(zeros(testLength)))
	for range 2 { // reports of progress, so the job has become a slow one
		natstest.Receive(t, acks)
	}
	natstest.Must(t, s.Stream(natstest.Jobs).Purge(t.Context()))
	g.open()
	stop()
	if results := s.State(natstest.Results).Msgs; results != 0 {
		t.Errorf("%d results are stored", results)
	}
}

func TestJobThatIsTakenOutOfOrderIsPoisonedToo(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	s.startWorker(worker.Options{AckWait: time.Hour})()
	s.holdConsumerUp()
	s.send("deadly", named("deadly", zeros(testLength)))

	s.crashWorkers(5, worker.Options{})
	s.startWorker(worker.Options{Device: faultyDevice()})
	r, _ := s.nextResult()
	wantError(t, r, schema.Poisoned, "4 workers died")
	natstest.Await(t, "the job to be removed", func() bool { return s.State(natstest.Jobs).Msgs == 2 })
	s.awaitNoMarksOfJobs()
}

func TestJobsOfACancelledBatchAreRemovedOrRefused(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	s.startWorker(slowOptions(worker.Options{}))
	ctx := natstest.Context(t)
	q, err := queue.Open(ctx, s.Connect(), queue.Config{})
	natstest.Must(t, err)
	for _, refuse := range []bool{false, true} {
		batch := queue.BatchKey{Group: queue.NewAttachedName()}
		s.fillWorkers(batch.Group+".0", 2)
		natstest.Must(t, q.WriteCancellation(ctx, batch, queue.Cancellation{By: "ada", Refuse: refuse}))
		s.AwaitEmpty(natstest.Jobs)
		if results := s.State(natstest.Results).Msgs; refuse != (results > 0) {
			t.Fatalf("with Refuse %v, %d results are stored", refuse, results)
		}
	}
	r, _ := s.nextResult()
	wantError(t, r, schema.Cancelled, "ada")
}

// holdConsumerUp stores two jobs, and pauses the consumer. Whatever is done after that was taken out of order.
func (s *fixture) holdConsumerUp() {
	s.t.Helper()
	_, err := s.JS.PauseConsumer(s.t.Context(), natstest.Jobs, "workers", time.Now().Add(time.Hour))
	natstest.Must(s.t, err)
	for range 2 {
		s.send("not.*.valid", nil) // such a tag is left to the consumer
	}
}

// claimAndDie claims a tag's first job as a worker would, and then does nothing.
func (s *fixture) claimAndDie(ctx context.Context, tag string) {
	s.t.Helper()
	q, err := queue.Open(ctx, s.Connect(), queue.Config{})
	natstest.Must(s.t, err)
	jobs, err := q.Jobs(ctx, 0)
	natstest.Must(s.t, err)
	defer jobs.Close()
	backlog, err := q.Backlog(ctx)
	natstest.Must(s.t, err)
	picked, err := jobs.Picker().Pick(ctx, backlog.Groups[tag], 1, false)
	if err != nil || len(picked) != 1 {
		s.t.Fatalf("picked %d jobs: %v", len(picked), err)
	}
}

func TestClaimedJobWaitsUntilItsWorkerIsDead(t *testing.T) {
	t.Parallel()
	for name, isConsumerHeldUp := range map[string]bool{"from the consumer": false, "out of order": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const ackWait = time.Second
			s := newFixture(t, 0)
			s.startWorker(worker.Options{AckWait: ackWait})()
			if isConsumerHeldUp {
				s.holdConsumerUp()
			}
			s.send("tag", named("claimed", zeros(2, 8)))
			claimed := time.Now()
			s.claimAndDie(natstest.Context(t), "tag")

			s.startWorker(worker.Options{})
			r := s.wantNextResult("claimed")
			if waited := time.Since(claimed); waited < ackWait || r.Run.Attempt != 2 {
				t.Errorf("the job was done after %v, at attempt %d; want attempt 2, once the claim has expired", waited, r.Run.Attempt)
			}
			s.awaitNoMarksOfJobs()
		})
	}
}

func TestQueueThatDoesNotFitIsServedLater(t *testing.T) {
	t.Parallel()
	s := fixtureOf(t, natstest.StartWithConfig(t, "jetstream { max_file_store: 100MB }"))
	_, err := s.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "BALLAST", MaxBytes: 50 << 20})
	natstest.Must(t, err)
	core, logs := observer.New(zap.InfoLevel)
	stop := s.startWorker(worker.Options{StreamBytes: 16 << 20, Logger: zap.New(core), Routes: []worker.Route{{Queue: "late", Conn: s.Connect()}}})
	s.wantGoodJobDone()
	if said := logs.FilterMessageSnippet("until it fits").FilterField(zap.String("queue", "late")).Len(); said != 1 {
		t.Errorf("the log says %d times that the queue does not fit", said)
	}

	natstest.Must(t, s.JS.DeleteStream(t.Context(), "BALLAST"))
	natstest.Await(t, "the queue to be served", func() bool { return logs.FilterMessage("taking jobs").Len() == 2 })
	_, err = s.JS.Publish(t.Context(), "fft.jobs.late.tag", named("late", zeros(8)))
	natstest.Must(t, err)
	s.wantNextResult("late")
	stop()
	if logs.FilterMessageSnippet("draining").Len() != 1 {
		t.Error("the log does not say that the worker drains")
	}
}

// Each such job is a group. A slow worker that gave them all a turn would take the whole queue from faster ones.
func TestWorkerDoesNotHoardJobsThatEachHaveATag(t *testing.T) {
	t.Parallel()
	const mostOutOfOrder = 4
	s := newFixture(t, 0)
	s.startWorker(slowOptions(worker.Options{}))
	job := endlessJob()
	job.Input = zeros(256 << 10).Input
	for i := range 20 {
		s.send(fmt.Sprint("job", i), encode(job))
	}
	for range 2 { // the worker looks at the queue several times meanwhile
		s.send(queue.NewAttachedName()+".0", named("small", zeros(2, 8)))
		s.wantNextResult("small")
	}
	natstest.Await(t, "only the long jobs to be left", func() bool { return s.State(natstest.Jobs).Msgs == 20 })
	info, err := s.Stream(crashRecords).Info(t.Context(), jetstream.WithSubjectFilter("fft.marks.default.jobs.*.*.claim"))
	natstest.Must(t, err)
	if claims := len(info.State.Subjects); claims > mostOutOfOrder+1 { // the last small job's may still be there
		t.Errorf("the worker has taken %d jobs out of order", claims)
	}
}

func TestQueueWithManyTagsIsListedInPart(t *testing.T) {
	t.Parallel()
	s := newFixture(t, 0)
	s.startWorker(slowOptions(worker.Options{}))
	s.fillWorkers("long", 2)
	for i := range queue.ManyTags {
		_, err := s.JS.PublishAsync(fmt.Sprint("fft.jobs.default.job", i), encode(zeros(8)))
		natstest.Must(t, err)
	}
	<-s.JS.PublishAsyncComplete()
	for range 3 { // the worker looks at the queue several times meanwhile
		s.send(queue.NewAttachedName()+".0", named("small", zeros(2, 8)))
		natstest.Await(t, "the batch to pass the plain tags", func() bool {
			r, _ := s.nextResult()
			return r.ID == "small"
		})
	}
	if deliveries := s.consumer(natstest.Jobs).Delivered.Consumer; deliveries != 2 {
		t.Errorf("after %d deliveries, the worker must have dropped jobs whose tag it no longer saw", deliveries)
	}
}
