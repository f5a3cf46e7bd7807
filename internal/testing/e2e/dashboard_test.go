package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/node/dashboard"
	"github.com/fftq/fftq/internal/node/monitor"
)

// viewer reads a running `fftq dashboard`.
type viewer struct {
	*process
	url string
}

func (m *machine) dashboard(args ...string) *viewer {
	m.t.Helper()
	p := m.start(append([]string{"dashboard", "--http", "127.0.0.1:0"}, args...)...)
	return &viewer{process: p, url: p.await(p.stdout, `^(http://\S+/)\n$`)[1]}
}

// sees waits for a status that fits. It returns its JSON too.
func (v *viewer) sees(what string, fits func(*dashboard.Status) bool) (*dashboard.Status, string) {
	v.t.Helper()
	deadline := time.Now().Add(patience)
	for poll := time.Tick(100 * time.Millisecond); ; <-poll {
		response, err := http.Get(v.url + "api/status")
		must(v.t, err)
		body, err := io.ReadAll(response.Body)
		must(v.t, err)
		must(v.t, response.Body.Close())
		status := &dashboard.Status{}
		must(v.t, json.Unmarshal(body, status))
		if fits(status) {
			return status, string(body)
		}
		if time.Now().After(deadline) {
			v.t.Fatalf("it never showed %s; at last it had %s", what, body)
		}
	}
}

func isWell(s *dashboard.Status) bool { return s.Health.Level == dashboard.Well }

func TestDashboardShowsEachUserWhatItMaySee(t *testing.T) {
	t.Parallel()
	d := deploy(t, 1)
	worker := d.startWorker()
	ids := map[string]string{}
	for _, user := range []string{"alice", "bob"} {
		m := d.as(user, user)
		m.write(user+".npy", noise("<c16", 4, 64).npy())
		ids[user] = m.detach(user + ".npy")
	}
	areDone := func(count int) func(*dashboard.Status) bool {
		return func(s *dashboard.Status) bool {
			return len(s.Batches) == count && !slices.ContainsFunc(s.Batches, func(b dashboard.Batch) bool { return b.State != monitor.Done })
		}
	}
	operator := d.as("operator", "")
	ofOperator, ofAlice, ofBobsQueue := operator.dashboard(), d.as("alice", "").dashboard(), d.as("alice", "bob").dashboard()

	status, body := ofAlice.sees("alice's batch", areDone(1))
	if status.Batches[0].ID != ids["alice"] || len(status.Queues) != 1 || len(status.Workers) > 0 || status.WorkersError == "" || status.Health.Level != dashboard.Unknown {
		t.Errorf("alice sees %s", body)
	}
	for _, hidden := range []string{`"bob`, ids["bob"], d.passwords["alice"]} {
		if strings.Contains(body, hidden) {
			t.Errorf("alice sees %s in %s", hidden, body)
		}
	}
	status, body = ofBobsQueue.sees("a status", func(s *dashboard.Status) bool { return s.Connected })
	if len(status.Batches)+len(status.Queues) > 0 || !slices.Contains(status.Notes, "this user may not see queue bob") {
		t.Errorf("of bob's queue, alice sees %s", body)
	}

	ofOperator.sees("a well fleet", isWell)
	status, body = ofOperator.sees("both batches", areDone(2))
	if len(status.Queues) != 2 || len(status.Notes) > 0 {
		t.Errorf("the operator sees %s", body)
	}
	for _, want := range operator.listBatches() {
		i := slices.IndexFunc(status.Batches, func(b dashboard.Batch) bool { return b.ID == want.ID })
		got := status.Batches[i].Batch
		got.Seconds = want.Seconds
		if !reflect.DeepEqual(got, want) {
			t.Errorf("it shows %+v, and `fftq batches` %+v", got, want)
		}
	}

	worker.terminate().wait(0).unhindered()
	ofOperator.sees("the stopped worker", func(s *dashboard.Status) bool { return s.Workers[0].State == dashboard.Stopped })
	ofOperator.terminate().wait(0).unhindered()

	stranger := d.as("alice", "")
	stranger.run(2, "dashboard", "--http", "127.0.0.1:0", "--http-password", d.passwords["alice"]).says("choose another")
	stranger.setenv("FFTQ_PASSWORD=wrong")
	stranger.run(1, "dashboard", "--http", "127.0.0.1:0").says("refused the credentials")
}

func TestDashboardSaysWhyAGPUIsBrokenOrRestarted(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	m.fakeGPUs("flaky", "dead")
	m.worker("--engine", "cuda")
	v := m.dashboard()
	m.write("in.npy", noise("<c16", 23, 256).npy())
	m.run(0, "submit", "in.npy", "--transport", "stored")

	status, body := v.sees("one broken GPU, and one that works again", func(s *dashboard.Status) bool {
		return len(s.Workers) == 2 && s.Workers[0].State == dashboard.Broken && s.Workers[1].Ready && s.Workers[1].Restarts == 1
	})
	broken, restarted := status.Workers[0], status.Workers[1]
	if status.Health.Level != dashboard.Trouble || !strings.Contains(broken.Why, "fell off the bus") ||
		restarted.Level != dashboard.Warning || !strings.Contains(restarted.Why, "an illegal address") {
		t.Errorf("got %s", body)
	}
}

func TestDashboardNoticesAServerThatHangs(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	server, _ := m.serve()
	m.worker("--engine", "cpu")
	v := m.dashboard()
	v.sees("a well fleet", isWell)

	server.signal(syscall.SIGSTOP)
	lost, body := v.sees("the lost server", func(s *dashboard.Status) bool { return !s.Connected })
	if lost.Health.Level != dashboard.Trouble || len(lost.Workers) != 1 {
		t.Errorf("got %s", body)
	}

	server.signal(syscall.SIGCONT)
	back, body := v.sees("a well fleet again", isWell)
	if !back.Connected || !back.Gathered.After(lost.Gathered) || len(back.Incidents) > 0 {
		t.Errorf("got %s", body)
	}
}
