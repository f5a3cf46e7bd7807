// Package monitor lets operators see how fftq is doing. A machine's workers
// report on themselves through NATS and over HTTP. GatherStatus collects what
// `fftq status` shows, and CheckGPUs and CheckServer what `fftq doctor` shows.
package monitor

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/fftq/fftq/internal/node/child"
	"github.com/fftq/fftq/internal/node/fleet"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/internal/version"
	"github.com/fftq/fftq/schema"
)

const (
	serviceName = "fftq"
	// serviceVersion is the version of the workers' report, and not of fftq.
	serviceVersion = "1.0.0"

	// How long findWorkers waits for the first answer, and then for each further one.
	firstAnswerWait = 2 * time.Second
	nextAnswerWait  = 300 * time.Millisecond
)

// Worker is one device of one machine. Its JSON is what `fftq status` prints.
type Worker struct {
	Name           string   `json:"name"`
	Host           string   `json:"host"`
	Version        string   `json:"version"`
	Queues         []string `json:"queues"`
	Label          string   `json:"label"`
	Engine         string   `json:"engine"`
	Device         string   `json:"device"`
	Ready          bool     `json:"ready"`
	Problem        string   `json:"problem,omitzero"`
	WatchdogMS     float64  `json:"watchdog_ms"` // 0 if there is none
	LaunchBudgetMS float64  `json:"launch_budget_ms"`
	BytesPerSecond float64  `json:"bytes_per_second"`
	Jobs           int      `json:"jobs"`
	FailedJobs     int      `json:"failed_jobs"`
	FlaggedArrays  int      `json:"flagged_arrays"`
	Restarts       int      `json:"restarts"`

	// A worker that is too old to report what follows leaves it empty.
	InOrder         bool    `json:"in_order"` // it lacks the permission to give batches turns
	Draining        bool    `json:"draining"`
	Busy            bool    `json:"busy"`              // in the last second
	BusyShare       float64 `json:"busy_share"`        // of the last 10 s
	LongestLaunchMS float64 `json:"longest_launch_ms"` // in the last 10 s

	Shares         []string `json:"shares,omitzero"` // the names of those that it may read
	WritableShares []string `json:"writable_shares,omitzero"`
	Limits         *Limits  `json:"limits,omitzero"`

	RecentFailures []child.Incident `json:"recent_failures,omitzero"` // oldest first
	RecentFlagged  []child.Incident `json:"recent_flagged,omitzero"`

	// findWorkers fills these in, from what the NATS service says of itself.
	Process      string `json:"-"` // names the `fftq worker` that runs the device
	SaysFarewell bool   `json:"-"` // that process tells a Watcher when it ends
}

// Limits are what one worker may use.
type Limits struct {
	Duty           float64 `json:"duty"`
	Threads        int     `json:"threads"`
	MemoryBytes    int64   `json:"memory_bytes"`
	GPUMemoryBytes int64   `json:"gpu_memory_bytes"` // 0 if there is no limit, or no GPU
	MaxJobBytes    int     `json:"max_job_bytes"`
}

// limitsOf returns nil for a device that has never been ready.
func limitsOf(f *fleet.Fleet, device *fleet.DeviceStatus) *Limits {
	info := device.Worker
	if info.Name == "" {
		return nil
	}
	limits := &Limits{Duty: info.Duty, Threads: info.Threads, MemoryBytes: info.MemoryBytes, MaxJobBytes: info.MaxJobBytes}
	if device.Label != fleet.CPU {
		limits.GPUMemoryBytes = f.Config.Limits.GPUMemoryBytes
	}
	return limits
}

func workersOf(f *fleet.Fleet) []Worker {
	host, _ := os.Hostname() // the report is useful without it
	writable := slices.Sorted(maps.Keys(f.Config.Shares.Writable))
	readable := slices.AppendSeq(slices.Clone(writable), maps.Keys(f.Config.Shares.Readable))
	slices.Sort(readable)
	readable = slices.Compact(readable)

	var workers []Worker
	for _, device := range f.Statuses() {
		jobs := device.Counters.Jobs
		workers = append(workers, Worker{
			Name:           device.Worker.Name,
			Host:           host,
			Version:        version.String(),
			Queues:         f.Config.Queues,
			Label:          device.Label,
			Engine:         device.Worker.Engine,
			Device:         device.Worker.Device,
			Ready:          device.Ready,
			Problem:        device.Problem,
			WatchdogMS:     device.Worker.Watchdog.Seconds() * 1e3,
			LaunchBudgetMS: device.Worker.LaunchBudget.Seconds() * 1e3,
			BytesPerSecond: device.BytesPerSecond,
			Jobs:           jobs[schema.OK] + jobs[schema.Flagged] + jobs[schema.Failed],
			FailedJobs:     jobs[schema.Failed],
			FlaggedArrays:  device.Counters.Flagged,
			Restarts:       device.Restarts,

			InOrder:         device.Worker.InOrder,
			Draining:        device.Draining,
			Busy:            device.Busy,
			BusyShare:       device.BusyShare,
			LongestLaunchMS: device.LongestLaunch.Seconds() * 1e3,
			Shares:          readable,
			WritableShares:  writable,
			Limits:          limitsOf(f, &device),
			RecentFailures:  device.Counters.Failures,
			RecentFlagged:   device.Counters.FlaggedJobs,
		})
	}
	return workers
}

// announce registers the fleet as a NATS service, so that findWorkers sees it while conn is open.
func announce(conn *nats.Conn, f *fleet.Fleet, farewell *farewell) error {
	// A NATS service reports statistics only for its endpoints, so it needs one. The
	// subject is under the prefix for services, so it needs no further permission.
	endpoint := &micro.EndpointConfig{
		Subject: micro.APIPrefix + ".WORKERS." + serviceName,
		Handler: micro.HandlerFunc(func(r micro.Request) {
			_ = r.RespondJSON(workersOf(f)) // a client that gets no answer can ask again
		}),
	}
	service, err := micro.AddService(conn, micro.Config{
		Name:         serviceName,
		Version:      serviceVersion,
		Description:  "fftq workers",
		Metadata:     map[string]string{farewellKey: "true"},
		Endpoint:     endpoint,
		StatsHandler: func(*micro.Endpoint) any { return workersOf(f) },
	})
	if err != nil {
		return err
	}
	if err := farewell.listen(conn, service.Info().ID); err != nil {
		return err
	}
	_ = conn.Flush() // the round trip only gives a denial time to arrive
	return queue.DenialSince(conn, nil)
}

// findWorkers returns the workers that answer, also when it returns an error.
// Their number is not known, so it waits until no more answers come. It waits longer for the processes of the expected workers.
func findWorkers(ctx context.Context, conn *nats.Conn, expected ...Worker) ([]Worker, error) {
	workers := []Worker{} // not nil, so that its JSON is a list
	earlierErr := conn.LastError()
	subject, err := micro.ControlSubject(micro.StatsVerb, serviceName, "")
	if err != nil {
		return workers, err
	}
	answers, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return workers, err
	}
	defer answers.Unsubscribe() //nolint:errcheck // it fails only on a closed connection
	if err := conn.PublishRequest(subject, answers.Subject, nil); err != nil {
		return workers, err
	}
	awaited := map[string]bool{}
	for _, w := range expected {
		awaited[w.Process] = true
	}
	wait := firstAnswerWait
	for ctx.Err() == nil {
		answer, err := answers.NextMsg(wait)
		if err != nil { // every worker has answered, unless the request was denied
			return workers, queue.DenialSince(conn, earlierErr)
		}
		var stats struct {
			ID        string
			Metadata  map[string]string
			Endpoints []struct{ Data []Worker }
		}
		err = json.Unmarshal(answer.Data, &stats)
		if err == nil && len(stats.Endpoints) > 0 {
			for _, w := range stats.Endpoints[0].Data {
				w.Process = stats.ID
				w.SaysFarewell = stats.Metadata[farewellKey] == "true"
				workers = append(workers, w)
			}
		}
		delete(awaited, stats.ID)
		if len(awaited) == 0 {
			wait = nextAnswerWait
		}
	}
	return workers, context.Cause(ctx)
}
