package monitor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/transport/queue"
)

// Verdict says how serious a finding is. Its text is what `fftq doctor` prints.
type Verdict string

// The verdicts.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning" // it works, but not as well as it could
	Problem Verdict = "PROBLEM"
)

// Finding is the outcome of one check.
type Finding struct {
	Verdict Verdict
	Topic   string // what was checked, such as "server" or "GPU 0"
	Text    string // what was found, and what to do about it; it may quote the server
}

func findingf(verdict Verdict, topic, format string, args ...any) Finding {
	return Finding{Verdict: verdict, Topic: topic, Text: fmt.Sprintf(format, args...)}
}

// CheckServer checks a NATS server and, if that is usable, the named queues on it.
// It does not wait for a server that is down, and it leaves nothing on the server.
func CheckServer(ctx context.Context, server queue.Server, queueNames []string) []Finding {
	conn, err := queue.Dial(server, zap.NewNop()) // denials become findings, so they are not logged
	if errors.Is(err, queue.ErrDown) {
		return []Finding{findingf(Problem, "server", "%v; start `fftq server`, or give --server (`fftq run` needs none)", err)}
	}
	if err != nil {
		return []Finding{findingf(Problem, "server", "%v", err)}
	}
	defer conn.Close()

	if err := queue.CheckServer(conn); err != nil {
		return []Finding{findingf(Problem, "server", "%v; upgrade it, or use `fftq server`", err)}
	}
	maxPayload := humanize.IBytes(uint64(conn.MaxPayload()))
	findings := []Finding{
		findingf(OK, "server", "NATS %s at %s, messages of up to %s", conn.ConnectedServerVersion(), conn.ConnectedAddr(), maxPayload),
	}
	hasJetStream, _ := conn.ConnectedServerJetStream()
	if advice := queue.VersionAdvice(conn.ConnectedServerVersion(), conn.ConnectedClusterName() != "" && hasJetStream); advice != "" {
		findings = append(findings, findingf(Warning, "server", "%s", advice))
	}
	for _, name := range queueNames {
		findings = append(findings, checkQueue(ctx, conn, name)...)
	}
	return findings
}

// checkQueue checks a queue's streams, the user's permissions on it, that it has a worker, and how jobs can reach one.
func checkQueue(ctx context.Context, conn *nats.Conn, name string) []Finding {
	q, err := queue.New(conn, queue.Config{Name: name})
	if err != nil {
		return []Finding{findingf(Problem, "streams", "%v", err)}
	}
	survey, err := q.Survey(ctx)
	switch {
	case errors.Is(err, queue.ErrDenied):
		return []Finding{findingf(Problem, "permissions", "%v", err)}
	case errors.Is(err, queue.ErrNoJetStream):
		return []Finding{findingf(Problem, "server", "%v", err)}
	case err != nil:
		return []Finding{findingf(Problem, "streams", "%v", err)}
	case survey.Streams["jobs"] == nil || survey.Streams["results"] == nil:
		return []Finding{judgeMissingStreams(ctx, conn, q)}
	}

	var findings []Finding
	// Through a leaf node, the streams are on another server than the one that CheckServer has seen.
	hasJetStream, _ := conn.ConnectedServerJetStream()
	if version := survey.ServerVersion(); version != conn.ConnectedServerVersion() || !hasJetStream {
		if advice := queue.VersionAdvice(version, isClustered(survey.Streams["jobs"])); advice != "" {
			findings = append(findings, findingf(Warning, "streams", "on the server of queue %s: %s", name, advice))
		}
	}
	if err := q.CheckPayload(survey.Streams["jobs"].Info); err != nil {
		findings = append(findings, findingf(Warning, "server", "%v", err))
	}
	if err := q.CheckStore(ctx); errors.Is(err, queue.ErrCannotWrite) { // judgeStream reports a lack of leaders
		findings = append(findings, findingf(Problem, "disk", "%v", err))
	}
	for _, kind := range slices.Sorted(maps.Keys(survey.Streams)) {
		stream := survey.Streams[kind]
		verdict, text := judgeStream(kind, stream)
		findings = append(findings, findingf(verdict, "streams", "%s %s", stream.Info.Config.Name, text))
	}
	jobsErr, resultsErr := q.Probe(ctx)
	findings = append(findings, judgePermissions(q, jobsErr, resultsErr))
	workers, missing := checkSharing(ctx, conn, q)
	if isWorkersUser := jobsErr != nil && resultsErr == nil; !isWorkersUser { // it needs none of a client's permissions
		findings = append(findings, missing...)
	}
	if workers == queue.NoWorker {
		return append(findings, findingf(Warning, "workers",
			"none is taking jobs from queue %s, which holds %d; `fftq worker --queue %s` starts one", name, survey.Backlog, name))
	}
	// In a stream that drops old messages, a trial job could push out a real one.
	hasProblem := slices.ContainsFunc(findings, func(f Finding) bool { return f.Verdict == Problem })
	if jobsErr != nil || hasProblem {
		return findings
	}
	return append(findings, checkWays(ctx, conn, q, survey)...)
}

// judgeMissingStreams tells a queue that is new from one whose workers cannot create it.
func judgeMissingStreams(ctx context.Context, conn *nats.Conn, q *queue.Queue) Finding {
	roster := roster{conn: conn}
	if ready, _ := roster.readyWorkers(ctx, q); len(ready) > 0 {
		return findingf(Problem, "streams", "queue %s has none, though worker %s is to serve it; if they do not fit the server's store, its log gives the sizes", q.Name, ready[0].Name)
	}
	return findingf(Warning, "streams", "queue %s has none yet; `fftq worker --queue %[1]s` creates them", q.Name)
}

// checkSharing finds out whether a queue has workers, and warns of what keeps batches from taking turns, or from being listed and cancelled.
func checkSharing(ctx context.Context, conn *nats.Conn, q *queue.Queue) (queue.Attendance, []Finding) {
	roster := roster{conn: conn}
	workers, missing := roster.attend(ctx, q, q.CheckRecords(ctx))
	var findings []Finding
	for _, sentence := range missing {
		findings = append(findings, findingf(Warning, "sharing", "%s", sentence))
	}
	return workers, findings
}

// judgePermissions says what kind of user this is, from the errors of publishing a job and a result.
func judgePermissions(q *queue.Queue, jobsErr, resultsErr error) Finding {
	const topic = "permissions"
	switch {
	case jobsErr != nil && resultsErr != nil:
		return findingf(Warning, topic, "this user can only look, and publish neither jobs nor results: %v", jobsErr)
	case jobsErr != nil:
		return findingf(OK, topic, "this user may publish results to queue %s, as a worker does, and no jobs", q.Name)
	case resultsErr != nil:
		return findingf(OK, topic, "this user may publish jobs to queue %s, as a producer does, and no results", q.Name)
	}
	return findingf(OK, topic, "this user may publish jobs and results to queue %s", q.Name)
}

// judgeStream returns the most serious thing to say of a stream. The text follows the stream's name.
func judgeStream(kind string, stream *queue.StreamSurvey) (Verdict, string) {
	const howToFix = "; change that, or delete the stream when it is empty and let a worker create it"
	config := stream.Info.Config
	clustered := isClustered(stream)
	dropsWhenFull := kind != "results" && stream.MaxBytes > 0 && config.Discard != jetstream.DiscardNew
	expiresJobs := kind == "jobs" && config.MaxAge != 0
	switch {
	case dropsWhenFull || expiresJobs:
		return Problem, "drops old messages, so jobs can be lost" + howToFix
	case kind == "jobs" && config.Retention != jetstream.WorkQueuePolicy:
		return Problem, "is no work queue, so jobs that are done stay in it" + howToFix
	case clustered && isDegraded(stream.Info.Cluster):
		return Problem, "has no leader, or a replica that is down; start its servers, and see whether their disks are full"
	case stream.Fullness > 0.9:
		return Warning, "is at " + FormatFullness(stream) + "; add workers, collect or purge old batches, or give a larger --stream-bytes"
	case kind != "jobs" && !config.AllowMsgTTL:
		return Warning, "does not allow message lifetimes, so what dead producers leave stays for good" + howToFix
	case config.Storage == jetstream.MemoryStorage:
		return Warning, "is in memory, so it ends with the server" + howToFix
	case clustered && stream.Replicas == 1:
		return Warning, "has one replica in a cluster; create the queue with --replicas 3"
	}
	return OK, "is at " + FormatFullness(stream)
}

func isClustered(stream *queue.StreamSurvey) bool {
	return stream.Info.Cluster != nil && stream.Info.Cluster.Name != ""
}

// isDegraded reports whether a replicated stream has no leader, or a replica that is down.
func isDegraded(cluster *jetstream.ClusterInfo) bool {
	if cluster == nil {
		return false
	}
	// A server whose disk is full stays online, but falls silent. A replica is normally heard from every second.
	const longSilence = 5 * time.Second
	replicaDown := slices.ContainsFunc(cluster.Replicas, func(peer *jetstream.PeerInfo) bool {
		return peer.Offline || !peer.Current && (peer.Active == 0 || peer.Active > longSilence) && peer.Lag > 0
	})
	return cluster.Leader == "" || replicaDown
}
