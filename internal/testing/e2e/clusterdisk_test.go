package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/conf"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/internal/testing/smalldisk"
)

// By default a replica keeps messages in memory first, and forgets them if the write then fails. A consumer
// that is led from there passes over them, and they are lost. With `sync_interval: always` it does not.
func TestFullDiskOfOneReplicaLosesNoJob(t *testing.T) {
	t.Parallel()
	for name, isEmbedded := range map[string]bool{"stock server": false, "fftq server, which needs no setting": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(newMachine(t), 3)
			full := s.nodes[0]
			if isEmbedded {
				full.isEmbedded = true
				config, err := os.ReadFile(full.config)
				must(t, err)
				must(t, os.WriteFile(full.config, bytes.Replace(config, []byte("always"), []byte(`"5s"`), 1), 0o600))
			}
			// Only the streams are on the small disk. That stands for the moment at which Raft's logs can still be written.
			disk := smalldisk.New(t, 8<<20)
			must(t, os.Mkdir(filepath.Join(full.store, "jetstream"), 0o700))
			must(t, os.Symlink(disk.Dir, filepath.Join(full.store, "jetstream", "$G")))
			s.up()
			consumer := s.createJobsConsumer()
			s.moveLeader("jobs", "", s.nodes[1])
			s.moveLeader("jobs", "workers", full)

			// The loss needs several messages in one write.
			const burst = 6
			disk.Fill(0)
			for i := range burst {
				_, err := s.js.PublishAsync("jobs", nil, jetstream.WithMsgID(fmt.Sprint(i)))
				must(t, err)
			}
			<-s.js.PublishAsyncComplete()
			time.Sleep(100 * time.Millisecond) // nothing announces the write that fails
			received := map[string]bool{}
			fetch := func() {
				if m, err := consumer.Next(jetstream.FetchMaxWait(200 * time.Millisecond)); err == nil {
					received[m.Headers().Get(jetstream.MsgIDHeader)] = true
					must(t, m.Ack())
				}
			}
			fetch()
			s.crash(full)

			stored := s.awaitStream("jobs", nil).State.LastSeq
			if stored != burst {
				t.Fatalf("the stream has taken %d of %d jobs", stored, burst)
			}
			s.until(func(context.Context) error {
				fetch()
				if len(received) < burst {
					return fmt.Errorf("only the jobs %v have come", received)
				}
				return nil
			})
		})
	}
}

func TestDeployedClusterWritesEachMessageAtOnce(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(deployed(t, "nats"), "*.conf"))
	must(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		for _, variable := range regexp.MustCompile(`NATS_[A-Z_]+`).FindAll(text, -1) {
			t.Setenv(string(variable), "unused")
		}
	}
	config, err := conf.ParseFile(filepath.Join(deployed(t, "nats"), "cluster.conf"))
	must(t, err)
	settings, _ := config["jetstream"].(map[string]any)
	if settings["sync_interval"] != "always" || settings["store_dir"] != "/data" {
		t.Errorf("JetStream's settings are %v", settings)
	}
}

// createJobsConsumer creates a replicated stream of jobs on the subject "jobs", and its consumer.
func (s *site) createJobsConsumer() (consumer jetstream.Consumer) {
	s.t.Helper()
	s.until(func(ctx context.Context) error {
		stream, err := s.js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
			Name: streamOf("jobs"), Subjects: []string{"jobs"}, Retention: jetstream.WorkQueuePolicy, Replicas: 3,
		})
		if err != nil {
			return err
		}
		consumer, err = stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{Durable: "workers", FilterSubject: "jobs", AckWait: time.Second})
		return err
	})
	return consumer
}

// moveLeader makes a node the leader of a stream, or of one of its consumers.
func (s *site) moveLeader(kind, consumer string, to *node) {
	s.t.Helper()
	subject := "$JS.API.STREAM.LEADER.STEPDOWN." + streamOf(kind)
	if consumer != "" {
		subject = "$JS.API.CONSUMER.LEADER.STEPDOWN." + streamOf(kind) + "." + consumer
	}
	s.until(func(ctx context.Context) error {
		leader := s.leader(kind, consumer)
		if leader == to {
			return nil
		}
		// The next try shows whether this has worked.
		_, _ = s.js.Conn().RequestWithContext(ctx, subject, fmt.Appendf(nil, `{"placement": {"preferred": %q}}`, to.name))
		return fmt.Errorf("the leader is %s", leader.name)
	})
}
