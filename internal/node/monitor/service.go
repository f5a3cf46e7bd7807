// Package monitor lets operators see a machine's workers: through NATS, and over HTTP.
package monitor

import (
	"context"
	"encoding/json"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/fftq/fftq/internal/node/fleet"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/internal/version"
	"github.com/fftq/fftq/schema"
)

const serviceName = "fftq"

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
}

func workersOf(f *fleet.Fleet) (workers []Worker) {
	host, _ := os.Hostname() // a report without it will do
	for _, m := range f.Members() {
		jobs := m.Total.Jobs
		workers = append(workers, Worker{
			Name: m.Name, Host: host, Version: version.String(), Queues: f.Config.Queues,
			Label: m.Label, Engine: m.Engine, Device: m.Device, Ready: m.Ready, Problem: m.Problem,
			WatchdogMS: m.Watchdog.Seconds() * 1e3, LaunchBudgetMS: m.LaunchBudget.Seconds() * 1e3, BytesPerSecond: m.Speed,
			Jobs: jobs[schema.OK] + jobs[schema.Flagged] + jobs[schema.Failed], FailedJobs: jobs[schema.Failed],
			FlaggedArrays: m.Total.Flagged, Restarts: m.Restarts,
		})
	}
	return workers
}

// Announce makes the fleet a service that Find can see, for as long as conn lasts.
func Announce(conn *nats.Conn, f *fleet.Fleet) error {
	if _, err := micro.AddService(conn, micro.Config{
		Name: serviceName, Version: "1.0.0", Description: "fftq workers", // the version of this report
		StatsHandler: func(*micro.Endpoint) any { return workersOf(f) },
		// Statistics belong to an endpoint. Its subject is among the service's own, so it needs no more permissions.
		Endpoint: &micro.EndpointConfig{Subject: micro.APIPrefix + ".WORKERS." + serviceName, Handler: micro.HandlerFunc(func(r micro.Request) {
			_ = r.RespondJSON(workersOf(f)) // whoever asked will ask again
		})},
	}); err != nil {
		return err
	}
	_ = conn.Flush() // it only lets a denial arrive
	return queue.DenialSince(conn, nil)
}

// Find returns the workers that answer. Nobody knows how many there are, so it waits until they fall silent.
func Find(ctx context.Context, conn *nats.Conn) ([]Worker, error) {
	workers, before := []Worker{}, conn.LastError()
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
	for patience := 2 * time.Second; ctx.Err() == nil; patience = 300 * time.Millisecond {
		m, err := answers.NextMsg(patience)
		if err != nil {
			return workers, queue.DenialSince(conn, before)
		}
		var stats struct{ Endpoints []struct{ Data []Worker } }
		if json.Unmarshal(m.Data, &stats) == nil && len(stats.Endpoints) > 0 {
			workers = append(workers, stats.Endpoints[0].Data...)
		}
	}
	return workers, context.Cause(ctx)
}
