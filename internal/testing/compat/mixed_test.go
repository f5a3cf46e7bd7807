package compat

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The queues are named after the two producers of deploy/nats.
const (
	smallQueue = "alice" // its streams are so small that modest arrays need pieces and blobs
	largeQueue = "bob"
)

// TestMixedVersions runs one version's clients against the other's server and workers.
func TestMixedVersions(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today version) {
		for _, pair := range []struct{ clients, workers version }{{released, today}, {today, released}} {
			for _, access := range []string{"open", "permissions"} {
				t.Run(fmt.Sprintf("clients=%s,workers=%s,%s", pair.clients.name, pair.workers.name, access), func(t *testing.T) {
					t.Parallel()
					site := &site{clients: pair.clients, workers: pair.workers, restricted: access == "permissions"}
					site.start(t, released)
					batches := makeBatches(site.shell, "live")
					outputs := slices.Concat(site.submitAll(batches), site.detachAll(batches), site.useShare(batches))
					checkOutputs(site.shell, "live", outputs)
					site.usePython()
					site.operate()
					site.stop()
				})
			}
		}
	})
}

// site is a server and its workers, of one version, and the clients of another.
type site struct {
	clients, workers version
	restricted       bool // the server has the users and permissions of the released deploy/nats

	shell   shell
	server  *service
	running []*service // the workers
}

func password(user string) string { return "secret" + user }

func (s *site) start(t *testing.T, released version) {
	s.shell = newShell(t, s.workers)
	if s.restricted {
		s.serveWithPermissions(released)
	} else {
		s.shell, s.server = s.shell.serve()
	}
	// A job whose share the workers lack fails only after the ack wait.
	worker := s.as("worker").using(s.workers).with("FFTQ_ACK_WAIT=5s", "FFTQ_BLOB_BYTES=16MiB", "FFTQ_SHARE_WRITABLE=lab="+s.shell.dir)
	s.running = []*service{
		worker.startWorker("--queue", smallQueue, "--stream-bytes", "1MiB"),
		worker.startWorker("--queue", largeQueue, "--stream-bytes", "64MiB"),
	}
}

// serveWithPermissions starts a server with the users of a version's deploy/nats.
func (s *site) serveWithPermissions(v version) {
	t := s.shell.t
	must(t, os.CopyFS(s.shell.path("nats"), os.DirFS(v.path("deploy/nats"))))
	writeFile(t, s.shell.path("nats/test.conf"), "include storage.conf\ninclude users.conf\n")
	for _, user := range []string{smallQueue, largeQueue, "worker", "operator"} {
		s.shell = s.shell.with("NATS_" + strings.ToUpper(user) + "_PASSWORD=" + password(user))
	}
	s.shell, s.server = s.shell.serve("--config", "nats/test.conf")
}

// as returns a shell with the clients' version and a user's credentials.
func (s *site) as(user string) shell {
	client := s.shell.using(s.clients)
	if !s.restricted {
		return client
	}
	return client.with("FFTQ_USER="+user, "FFTQ_PASSWORD="+password(user), "FFTQ_INBOX_PREFIX=_INBOX_"+user)
}

func (s *site) producer(queue string) shell { return s.as(queue).with("FFTQ_QUEUE=" + queue) }

// submitAll sends every batch through both queues, and returns the outputs' names.
func (s *site) submitAll(batches []batch) (outputs []string) {
	t := s.shell.t
	for _, b := range batches {
		for _, queue := range []string{smallQueue, largeQueue} {
			output := queue + "." + b.Name + ".npz"
			printed := s.producer(queue).fftq(slices.Concat([]string{"submit", "-o", output, "--json"}, b.Args)...)
			got := decodeJSON[summary](t, printed)
			wasCut := got.jobs() > got.Arrays
			if wantCut := b.Cut && queue == smallQueue; wasCut != wantCut {
				t.Errorf("%s: %d arrays took %d jobs; want them cut into pieces: %v", output, got.Arrays, got.jobs(), wantCut)
			}
			outputs = append(outputs, output)
		}
	}
	return outputs
}

// detachAll has each version collect what the other has detached, and returns the outputs' names.
func (s *site) detachAll(batches []batch) (outputs []string) {
	producer := s.producer(smallQueue)
	for _, b := range batches {
		if !b.Detach {
			continue
		}
		for _, pair := range []struct{ detacher, collector version }{{s.clients, s.workers}, {s.workers, s.clients}} {
			id := producer.using(pair.detacher).detach(b.Args...)
			output := "collected-by-" + pair.collector.name + "." + b.Name + ".npz"
			producer.using(pair.collector).fftq("collect", id, "-o", output)
			outputs = append(outputs, output)
		}
	}
	return outputs
}

// useShare has the workers read the inputs and write the outputs in a share, and returns the outputs' names.
func (s *site) useShare(batches []batch) (outputs []string) {
	producer := s.producer(smallQueue)
	for _, b := range batches {
		if b.Detach {
			output := "share." + b.Name + ".npy"
			producer.fftq(slices.Concat([]string{"submit", "-o", output, "--share-writable", "lab=" + producer.dir}, b.Args)...)
			outputs = append(outputs, output)
		}
	}
	// This fails only if the job names its file and the client understands a failed result.
	refusal := producer.expect(1, producer.program(), "submit", "short.npy", "--share", "unknown="+producer.dir)
	if !strings.Contains(refusal.stderr, "unknown") {
		producer.t.Errorf("the refusal does not name the share that the workers lack: %s", refusal.stderr)
	}
	return outputs
}

func (s *site) usePython() {
	for _, queue := range []string{smallQueue, largeQueue} {
		s.producer(queue).python("client.py", s.clients.root)
	}
}

// operate runs status, doctor and purge. It stops the workers, so that there are jobs to purge.
func (s *site) operate() {
	t := s.shell.t
	operator := s.as("operator")
	producer := s.producer(smallQueue)
	awaitWorkers(operator, len(s.running))
	for _, w := range operator.status().Workers {
		if w.Jobs == 0 {
			t.Errorf("`fftq status` shows a worker that has done no job: %+v", w)
		}
	}
	if findings := producer.fftq("doctor"); !strings.Contains(findings, "FFT_JOBS_"+smallQueue) {
		t.Errorf("`fftq doctor` did not check the queue's streams:\n%s", findings)
	}

	for _, worker := range s.running {
		worker.stop()
	}
	otherProducer := producer.using(s.workers)
	for _, remover := range []shell{producer, operator} {
		id := otherProducer.detach("large.npy")
		remover.fftq("purge", id, "--queue", smallQueue, "--yes")
		otherProducer.expect(1, otherProducer.program(), "collect", id, "-o", "purged.npy")
	}
	otherProducer.detach("large.npy")
	for _, queue := range []string{smallQueue, largeQueue} {
		operator.fftq("purge", "--all", "--queue", queue, "--yes")
	}
	awaitEmpty(operator)
}

// mayBeDenied matches the subjects that a program tries, and does without if the released permissions deny them.
var mayBeDenied = regexp.MustCompile(strings.Join([]string{
	`fft\.results\.\w+\.probe`, // `fftq doctor` learns whether its user may publish results
	`fft\.call\.`,
	`fft\.offers\.`,
	`CONSUMER\.INFO\.FFT_RESULTS_\w+\.results_`, // a worker looks for killed producers
	`STREAM\.MSG\.DELETE\.FFT_JOBS_`,            // a worker learns whether it may take jobs out of order
	`CONSUMER\.CREATE\.FFT_MARKS_`,              // the check of the disk has the server write a file
	`\$SRV\.STATS\.fftq`,                        // `fftq doctor` learns whether its user may ask the workers for their reports
	`FFT_BATCHES_|fft\.batches\.|fft\.workers\.`,
}, "|"))

// stop also fails on a denial that a client or a worker has survived, as of an acknowledgement.
func (s *site) stop() {
	s.server.stop()
	for _, line := range regexp.MustCompile(`(?m)^.*Violation.*$`).FindAllString(s.server.output(), -1) {
		if !mayBeDenied.MatchString(line) {
			s.shell.t.Errorf("the released permissions denied something: %s", line)
		}
	}
}
