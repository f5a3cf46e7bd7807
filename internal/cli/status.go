package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/node/monitor"
	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/internal/transport/queue"
)

type statusCommand struct {
	JSON   bool        `help:"Print JSON."`
	Queue  []string    `group:"Queue" placeholder:"NAME" help:"The queues to show (default: all)."`
	Server serverFlags `embed:"" group:"Queue"`
}

// look connects without waiting for a server, and creates nothing. Its callers name denials themselves.
func look(f *serverFlags, name string) (*nats.Conn, *queue.Queue, error) {
	conn, err := queue.Dial(f.server(), zap.NewNop())
	if err != nil {
		return nil, nil, err
	}
	q, err := queue.New(conn, queue.Config{Name: name})
	if err != nil {
		conn.Close()
	}
	return conn, q, err
}

type status struct {
	Queues  []*queue.Survey  `json:"queues"`
	Workers []monitor.Worker `json:"workers"`

	WorkersError string `json:"workers_error,omitempty"` // why they could not be asked
}

func (c *statusCommand) Run(p *program) error {
	conn, q, err := look(&c.Server, queue.DefaultName)
	if err != nil {
		return err
	}
	defer conn.Close()
	names, s := c.Queue, status{Queues: []*queue.Survey{}}
	if len(names) == 0 {
		if names, err = q.Names(p.ctx); errors.Is(err, queue.ErrDenied) {
			return fmt.Errorf("listing the queues was %w; name yours with --queue", err)
		} else if err != nil {
			return err
		}
	}
	for _, name := range names {
		var survey *queue.Survey
		if q, err = queue.New(conn, queue.Config{Name: name}); err == nil {
			survey, err = q.Survey(p.ctx)
		}
		if err != nil {
			return err
		} else if len(survey.Streams) == 0 {
			return fmt.Errorf("the server has no queue %s", name)
		}
		s.Queues = append(s.Queues, survey)
	}
	if s.Workers, err = monitor.Find(p.ctx, conn); err != nil {
		s.WorkersError = err.Error()
	}
	s.Workers = slices.DeleteFunc(s.Workers, func(w monitor.Worker) bool {
		return len(c.Queue) > 0 && !slices.ContainsFunc(w.Queues, func(name string) bool { return slices.Contains(c.Queue, name) })
	})
	slices.SortFunc(s.Workers, func(a, b monitor.Worker) int { return cmp.Compare(a.Host+a.Label+a.Name, b.Host+b.Label+b.Name) })
	if c.JSON {
		return json.NewEncoder(p.stdout).Encode(s)
	}
	return s.print(p.stdout)
}

func (s status) print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(cells ...any) {
		texts := make([]string, len(cells))
		for i, cell := range cells {
			texts[i] = report.Plain(fmt.Sprint(cell))
		}
		fmt.Fprintln(table, strings.Join(texts, "\t"))
	}
	row("QUEUE", "BACKLOG", "JOBS", "RESULTS", "INPUT BLOBS", "OUTPUT BLOBS")
	for _, q := range s.Queues {
		row(q.Name, q.Backlog, fullness(q.Streams["jobs"]), fullness(q.Streams["results"]), fullness(q.Streams["inputs"]), fullness(q.Streams["outputs"]))
	}
	if row(); s.WorkersError != "" {
		row("The workers cannot be shown: " + s.WorkersError)
		return table.Flush()
	} else if len(s.Workers) == 0 {
		row("No worker answered.")
		return table.Flush()
	}
	row("HOST", "VERSION", "QUEUES", "DEVICE", "WATCHDOG", "BUDGET", "SPEED", "JOBS", "RESTARTS", "STATE")
	duration := func(ms float64) any {
		if ms == 0 {
			return "none"
		}
		return time.Duration(ms * float64(time.Millisecond))
	}
	for _, k := range s.Workers {
		state := "ready"
		if !k.Ready {
			state = cmp.Or(k.Problem, "not ready")
		}
		row(k.Host, k.Version, strings.Join(k.Queues, ","), strings.TrimPrefix(k.Label+" "+k.Device, "cpu "), duration(k.WatchdogMS), duration(k.LaunchBudgetMS),
			humanize.Bytes(uint64(k.BytesPerSecond))+"/s", k.Jobs, k.Restarts, state)
	}
	return table.Flush()
}

func fullness(s *queue.StreamSurvey) string {
	switch {
	case s == nil:
		return "-"
	case s.MaxBytes <= 0:
		return humanize.IBytes(uint64(s.Bytes))
	}
	return fmt.Sprintf("%.0f%% of %s", 100*s.Fullness, humanize.IBytes(uint64(s.MaxBytes)))
}
