package compat

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

var writeStores = flag.Bool("write-stores", false, "have each release write its stored fixture, if that is missing")

// A fixture is a zip file of a server's store, and of these two files.
const (
	idsFile    = "ids.json" // the id of each detached batch, by its name
	configFile = "server.conf"
)

// The states of a stored batch.
const (
	answered       = "answered"
	partlyAnswered = "partly answered"
	queued         = "queued"
)

// fixtureKeep is the lifetime of a fixture's results and blobs: about 90 years.
const fixtureKeep = 800_000 * time.Hour

const jobsStream = "FFT_JOBS_default"

func TestReleasedStore(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today version) {
		fixture := "testdata/store-" + released.name + ".zip"
		if _, err := os.Stat(fixture); errors.Is(err, os.ErrNotExist) {
			if !*writeStores {
				t.Fatalf("%s is missing; write it with `make compat COMPAT=-write-stores`", fixture)
			}
			writeStore(t, released, fixture)
		}
		s := newShell(t, today)
		archive, err := zip.OpenReader(fixture)
		must(t, err)
		defer archive.Close()
		must(t, os.CopyFS(s.dir, archive))
		ids := decodeJSON[map[string]string](t, string(readFile(t, s.path(idsFile))))

		s, server := s.serve("--config", configFile)
		js := connect(t, server)
		for _, kind := range []string{"JOBS", "RESULTS", "INPUTS", "OUTPUTS"} {
			checkHoldsLastingMessages(t, js, "FFT_"+kind+"_default")
		}
		s.startWorker()
		var outputs []string
		for _, b := range makeBatches(s, "stored") {
			output := "collected." + b.Name + ".npz"
			got := decodeJSON[summary](t, s.fftq("collect", ids[b.Name], "-o", output, "--json"))
			if b.Cut && got.jobs() <= got.Arrays {
				t.Errorf("%s was not cut into pieces: %+v", b.Name, got)
			}
			if b.State == partlyAnswered && len(got.Workers) < 2 {
				t.Errorf("%s was not answered by both the released worker and today's: %+v", b.Name, got)
			}
			outputs = append(outputs, output)
		}
		checkOutputs(s, "stored", outputs)
		awaitEmpty(s)
	})
}

// checkHoldsLastingMessages fails if a stream is empty, or if the calendar could take something from it.
func checkHoldsLastingMessages(t *testing.T, js jetstream.JetStream, name string) {
	stream, err := js.Stream(t.Context(), name)
	must(t, err)
	info := stream.CachedInfo()
	if info.State.Msgs == 0 || info.Config.MaxAge != 0 {
		t.Fatalf("%s has %d messages and a maximum age of %v; want some, and none", name, info.State.Msgs, info.Config.MaxAge)
	}
	for sequence := info.State.FirstSeq; sequence <= info.State.LastSeq; sequence++ {
		message, err := stream.GetMsg(t.Context(), sequence)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			continue
		}
		must(t, err)
		if header := message.Header.Get(jetstream.MsgTTLHeader); header != "" {
			lifetime, err := time.ParseDuration(header)
			must(t, err)
			if lifetime < fixtureKeep {
				t.Errorf("%s expires after %v", message.Subject, lifetime)
			}
		}
	}
	consumers := stream.ListConsumers(t.Context())
	for consumer := range consumers.Info() {
		if consumer.Config.InactiveThreshold != 0 {
			t.Errorf("consumer %s of %s expires after %v", consumer.Name, name, consumer.Config.InactiveThreshold)
		}
	}
	must(t, consumers.Err())
}

// writeStore has a release's server, worker and submit write a fixture.
func writeStore(t *testing.T, released version, fixture string) {
	s := newShell(t, released)
	// With messages this small, a few kilobytes of samples need pieces and blobs.
	writeFile(t, s.path(configFile), "max_payload: 10KB\n")
	s, server := s.serve("--config", configFile)
	s.startWorker("--stream-bytes", "4MiB").stop() // it creates the streams and its consumer
	js := connect(t, server)
	jobs, err := js.Consumer(t.Context(), jobsStream, "workers")
	must(t, err)

	batches := makeBatches(s, "stored")
	ids := map[string]string{}
	var held []jetstream.Msg
	for _, state := range []string{answered, partlyAnswered, queued} {
		for _, b := range batches {
			if b.State != state {
				continue
			}
			ids[b.Name] = s.detach(slices.Concat(b.Args, []string{"--keep", fixtureKeep.String()})...)
			if state == partlyAnswered {
				// The first job is taken and never answered, as by a worker that dies.
				job, err := jobs.Next()
				must(t, err)
				held = append(held, job)
			}
			if state != queued {
				answerAllBut(s, js, held)
			}
		}
	}
	server.stop()

	contents := t.TempDir()
	for _, name := range []string{"store", configFile} {
		must(t, os.Rename(s.path(name), contents+"/"+name))
	}
	idsJSON, err := json.Marshal(ids)
	must(t, err)
	writeFile(t, contents+"/"+idsFile, string(idsJSON))
	file, err := os.Create(fixture)
	must(t, err)
	archive := zip.NewWriter(file)
	must(t, errors.Join(archive.AddFS(os.DirFS(contents)), archive.Close(), file.Close()))
}

// answerAllBut runs a worker until only the held jobs are left.
func answerAllBut(s shell, js jetstream.JetStream, held []jetstream.Msg) {
	t := s.t
	worker := s.startWorker()
	eventually(t, func() error {
		for _, job := range held {
			must(t, job.InProgress()) // or the server would give it to the worker in the end
		}
		stream, err := js.Stream(t.Context(), jobsStream)
		must(t, err)
		if left := int(stream.CachedInfo().State.Msgs); left != len(held) {
			return fmt.Errorf("%d jobs are left; want %d", left, len(held))
		}
		return nil
	})
	worker.stop()
}

func connect(t *testing.T, server *service) jetstream.JetStream {
	conn, err := nats.Connect(server.url(), nats.Timeout(hangTimeout), nats.NoReconnect())
	must(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(hangTimeout))
	must(t, err)
	return js
}
