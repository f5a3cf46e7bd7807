package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/fftq/fftq/internal/node/monitor"
	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/internal/transport/queue"
)

type statusCommand struct {
	JSON   bool        `help:"Print JSON."`
	Queue  []string    `group:"Queue" placeholder:"NAME" help:"The queues to show (default: all, or for a user who may not list them, the one of its name)."`
	Server serverFlags `embed:"" group:"Queue"`
}

func (c *statusCommand) Run(p *program) error {
	conn, err := c.Server.dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	status, err := monitor.GatherStatus(p.ctx, conn, c.Queue)
	if err != nil {
		return err
	}
	if c.JSON {
		return json.NewEncoder(p.stdout).Encode(status)
	}
	return printStatus(p.stdout, status)
}

func printStatus(w io.Writer, status *monitor.Status) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	printQueues(table, status.Queues)
	printRow(table)
	switch {
	case status.WorkersError != "":
		printRow(table, "The workers cannot be shown: "+status.WorkersError)
	case len(status.Workers) == 0:
		printRow(table, "No worker answered. `fftq worker` starts one.")
	default:
		printWorkers(table, status.Workers)
		printRow(table)
		printLimits(table, status.Workers)
	}
	return table.Flush()
}

func printQueues(table io.Writer, queues []*queue.Survey) {
	if len(queues) == 0 {
		printRow(table, "The server has no queue yet.")
		return
	}
	printRow(table, "QUEUE", "BACKLOG", "JOBS", "RESULTS", "INPUT BLOBS", "OUTPUT BLOBS")
	for _, q := range queues {
		cells := []any{q.Name, q.Backlog}
		for _, kind := range []string{"jobs", "results", "inputs", "outputs"} {
			cells = append(cells, monitor.FormatFullness(q.Streams[kind]))
		}
		printRow(table, cells...)
	}
	for _, q := range queues {
		if q.Problem != "" {
			printRow(table, "Queue "+q.Name+" is stalled: "+q.Problem)
		}
	}
}

func printWorkers(table io.Writer, workers []monitor.Worker) {
	printRow(table, "WORKER", "VERSION", "QUEUES", "DEVICE", "WATCHDOG", "BUDGET", "SPEED", "JOBS", "RESTARTS", "STATE")
	for _, w := range workers {
		queues := strings.Join(w.Queues, ",")
		device := strings.TrimPrefix(w.Label+" "+w.Device, "cpu ") // only a GPU needs its label
		speed := humanize.Bytes(uint64(w.BytesPerSecond)) + "/s"
		printRow(table, nameOf(&w), w.Version, queues, device, formatLimit(w.WatchdogMS), formatLimit(w.LaunchBudgetMS), speed, w.Jobs, w.Restarts, stateOf(&w))
	}
}

// nameOf returns the name that errors and summaries give a worker: its host and its process. One that has never started has only the host.
func nameOf(w *monitor.Worker) string { return cmp.Or(w.Name, w.Host) }

func stateOf(w *monitor.Worker) string {
	switch {
	case w.Draining:
		return "draining"
	case w.Ready && w.InOrder:
		return "ready, but gives no turns"
	case w.Ready:
		return "ready"
	}
	return cmp.Or(w.Problem, "not ready")
}

// printLimits has a table of its own, since one with all the columns would not fit a terminal.
func printLimits(table io.Writer, workers []monitor.Worker) {
	printRow(table, "WORKER", "DEVICE", "BUSY", "DUTY", "THREADS", "MEMORY", "GPU MEMORY", "MAX JOB", "SHARES")
	for _, w := range workers {
		limits := w.Limits
		if limits == nil {
			printRow(table, nameOf(&w), w.Label, "?", "?", "?", "?", "?", "?", "?")
			continue
		}
		busy, duty := formatPercent(w.BusyShare), formatPercent(limits.Duty)
		memory, maxJob := formatSize(limits.MemoryBytes), formatSize(int64(limits.MaxJobBytes))
		printRow(table, nameOf(&w), w.Label, busy, duty, limits.Threads, memory, formatSize(limits.GPUMemoryBytes), maxJob, formatShares(&w))
	}
}

func formatPercent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// formatSize formats a limit in bytes, where 0 means no limit.
func formatSize(bytes int64) string {
	if bytes <= 0 {
		return "-"
	}
	return humanize.IBytes(uint64(bytes))
}

func formatShares(w *monitor.Worker) string {
	names := slices.Clone(w.Shares)
	for i, name := range names {
		if slices.Contains(w.WritableShares, name) {
			names[i] += " (writable)"
		}
	}
	return cmp.Or(strings.Join(names, ", "), "-")
}

// formatLimit formats a time limit in milliseconds, where 0 means no limit.
func formatLimit(ms float64) string {
	if ms == 0 {
		return "none"
	}
	return time.Duration(ms * float64(time.Millisecond)).String()
}

func printRow(table io.Writer, cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = report.Printable(fmt.Sprint(cell))
	}
	fmt.Fprintln(table, strings.Join(texts, "\t"))
}
