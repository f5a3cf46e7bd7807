package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/internal/node/fleet"
	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/internal/version"
)

type doctorCommand struct {
	Queue  []string    `group:"Queue" default:"default" placeholder:"NAME" help:"The queues to check (default: ${default})."`
	Server serverFlags `embed:"" group:"Queue"`
}

// checkup prints findings. A warning is about something that works, but not as well as it could.
type checkup struct {
	*program
	problems int
}

const fine, warning, problem = "ok", "warning", "PROBLEM"

func (c *checkup) say(verdict, topic, format string, args ...any) {
	if verdict == problem {
		c.problems++
	}
	fmt.Fprintf(c.stdout, "%-8s %-12s %s\n", verdict, topic, report.Plain(fmt.Sprintf(format, args...)))
}

func (d *doctorCommand) Run(p *program) error {
	c := &checkup{program: p}
	c.say(fine, "fftq", "version %s", version.String())
	c.gpus()
	switch conn, _, err := look(&d.Server, queue.DefaultName); {
	case errors.Is(err, queue.ErrDown):
		c.say(problem, "server", "%v; start `fftq server`, or give --server (`fftq run` needs none)", err)
	case err != nil:
		c.say(problem, "server", "%v", err)
	default:
		defer conn.Close()
		if c.server(conn) {
			for _, name := range d.Queue {
				c.queue(conn, name)
			}
		}
	}
	if c.problems > 0 {
		return fmt.Errorf("problems found: %d", c.problems)
	}
	return nil
}

func (c *checkup) gpus() {
	trials, err := fleet.TryGPUs(c.ctx)
	if err != nil {
		c.say(warning, "GPUs", "workers here will use the CPU: %v", err)
		return
	}
	c.say(fine, "CUDA", "fftq-cuda, the driver and cuFFT all load")
	for gpu, t := range trials {
		switch topic := fmt.Sprint("GPU ", gpu); {
		case t.Err != nil:
			c.say(problem, topic, "%v; look at nvidia-smi, or leave it out with --device", t.Err)
		case t.Watchdog != 0:
			c.say(fine, topic, "%s passes its self-test; it has a watchdog, so launches aim at %v", t.Device, t.LaunchBudget)
		default:
			c.say(fine, topic, "%s passes its self-test, and has no watchdog", t.Device)
		}
	}
}

func (c *checkup) server(conn *nats.Conn) (usable bool) {
	on, _ := conn.ConnectedServerJetStream()
	if err := queue.CheckServer(conn); err != nil {
		c.say(problem, "server", "%v; upgrade it, or use `fftq server`", err)
		return false
	} else if !on {
		c.say(problem, "server", "it runs without JetStream; start it with -js, or use `fftq server`")
		return false
	}
	c.say(fine, "server", "NATS %s at %s, messages of up to %s", conn.ConnectedServerVersion(), conn.ConnectedAddr(), humanize.IBytes(uint64(conn.MaxPayload())))
	return true
}

func (c *checkup) queue(conn *nats.Conn, name string) {
	q, err := queue.New(conn, queue.Config{Name: name})
	var s *queue.Survey
	if err == nil {
		s, err = q.Survey(c.ctx)
	}
	switch {
	case errors.Is(err, queue.ErrDenied):
		c.say(problem, "permissions", "%v", err)
		return
	case err != nil:
		c.say(problem, "streams", "%v", err)
		return
	case s.Streams["jobs"] == nil || s.Streams["results"] == nil:
		c.say(warning, "streams", "queue %s has none yet; `fftq worker --queue %s` creates them", name, name)
		return
	}
	for _, kind := range slices.Sorted(maps.Keys(s.Streams)) {
		c.stream(kind, s.Streams[kind], conn.ConnectedClusterName() != "")
	}
	switch jobs, results := q.Probe(c.ctx); {
	case jobs != nil && results != nil:
		c.say(warning, "permissions", "this user can only look, and publish neither jobs nor results: %v", jobs)
	case jobs != nil:
		c.say(fine, "permissions", "this user may publish results to queue %s, as a worker does, and no jobs", name)
	case results != nil:
		c.say(fine, "permissions", "this user may publish jobs to queue %s, as a producer does, and no results", name)
	default:
		c.say(fine, "permissions", "this user may publish jobs and results to queue %s", name)
	}
	if q.Unattended(c.ctx, 0) {
		c.say(warning, "workers", "none is taking jobs from queue %s, which holds %d; `fftq worker --queue %s` starts one", name, s.Backlog, name)
	}
}

func (c *checkup) stream(kind string, s *queue.StreamSurvey, clustered bool) {
	config := s.Info.Config
	say := func(verdict, format string, args ...any) {
		c.say(verdict, "streams", "%s %s", config.Name, fmt.Sprintf(format, args...))
	}
	const remake = "; change that, or delete the stream when it is empty and let a worker create it"
	switch cluster := s.Info.Cluster; {
	case kind != "results" && s.MaxBytes > 0 && config.Discard != jetstream.DiscardNew || kind == "jobs" && config.MaxAge != 0:
		say(problem, "drops old messages, so jobs can be lost"+remake)
	case kind == "jobs" && config.Retention != jetstream.WorkQueuePolicy:
		say(problem, "is no work queue, so jobs that are done stay in it"+remake)
	case clustered && cluster != nil && (cluster.Leader == "" || slices.ContainsFunc(cluster.Replicas, func(p *jetstream.PeerInfo) bool { return p.Offline })):
		say(problem, "has no leader, or a replica that is down; start its servers")
	case s.Fullness > 0.9:
		say(warning, "is at %s; add workers, collect or purge old batches, or give a larger --stream-bytes", fullness(s))
	case kind != "jobs" && !config.AllowMsgTTL:
		say(warning, "does not allow message lifetimes, so what dead producers leave stays for good"+remake)
	case config.Storage == jetstream.MemoryStorage:
		say(warning, "is in memory, so it ends with the server"+remake)
	case clustered && s.Replicas == 1:
		say(warning, "has one replica in a cluster; create the queue with --replicas 3")
	default:
		say(fine, "is at %s", fullness(s))
	}
}
