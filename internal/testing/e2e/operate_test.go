package e2e

import (
	"encoding/json"
	"io"
	"math"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/internal/node/monitor"
	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/internal/transport/queue"
)

type statusReport struct {
	Queues  []queue.Survey
	Workers []monitor.Worker
}

func (m *machine) status(args ...string) (s statusReport) {
	m.t.Helper()
	must(m.t, json.Unmarshal([]byte(m.run(0, append([]string{"status", "--json"}, args...)...).stdout.String()), &s))
	return s
}

func TestStatusAndMetricsIncludeChildren(t *testing.T) {
	t.Parallel()
	m, in := newMachine(t), noise("<c8", 5, 128)
	_, url := m.serve()
	if s := m.status(); len(s.Queues)+len(s.Workers) != 0 {
		t.Fatalf("a new server has %+v", s)
	}
	m.fakeGPUs("good", "dead")
	worker := m.worker("--http", "127.0.0.1:0", "--launch-budget", "20ms")
	in.values[0] = complex(math.NaN(), 0)
	m.write("in.npy", in.npy())
	m.run(3, "submit", "in.npy")
	must(t, connect(t, url).Publish("fft.jobs.default.its-own-words", []byte("no job")))
	m.detach("in.npy", "--queue", "idle")

	var s statusReport
	natstest.Await(t, "both jobs to be counted", func() bool {
		s = m.status()
		return len(s.Workers) == 2 && s.Workers[0].Jobs == 2 && s.Workers[1].Problem != ""
	})
	good, dead, idle := s.Workers[0], s.Workers[1], s.Queues[1]
	host, _ := os.Hostname()
	if !good.Ready || good.Host != host || good.Device != "fake GPU 0" || good.LaunchBudgetMS != 20 || good.FailedJobs != 1 || good.FlaggedArrays != 1 ||
		dead.Ready || !strings.Contains(dead.Problem, "fell off the bus") || idle.Name != "idle" || idle.Backlog != 1 || !(idle.Streams["jobs"].Fullness > 0) {
		t.Errorf("got %+v", s)
	}
	p := m.run(0, "status")
	p.await(p.stdout, `(?s)idle +1 +0% of 256 MiB.*gpu0 fake GPU 0 +none +20ms .* 2 +0 +ready`)
	if s := m.status("--queue", "idle"); len(s.Queues) != 1 || len(s.Workers) != 0 {
		t.Errorf("got %+v for one queue", s)
	}
	m.run(1, "status", "--queue", "typo").says("no queue typo")

	response, err := http.Get("http://" + worker.await(worker.stderr, `serving HTTP.*"address": "(.*?)"`)[1] + "/metrics")
	must(t, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	must(t, err)
	for _, want := range []string{
		`fftq_jobs_total{device="gpu0",outcome="flagged"} 1`, `fftq_jobs_total{device="gpu0",outcome="ok"} 0`, `fftq_errors_total{code="bad_job",device="gpu0"} 1`,
		`fftq_flagged_arrays_total{device="gpu0"} 1`, `fftq_bytes_total{device="gpu0",direction="in"} 5120`, `fftq_launch_seconds_count{device="gpu0"} 1`,
		`fftq_device_ready{device="gpu1"} 0`, `fftq_restarts_total{device="gpu0"} 0`, `fftq_queue_jobs{queue="default"} 0`,
	} {
		if !strings.Contains(string(metrics), want+"\n") || strings.Contains(string(metrics), "its-own-words") {
			t.Fatalf("want %s, and nothing from a job, in:\n%s", want, metrics)
		}
	}
}

func TestPurgeEmptiesOneQueue(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	m.write("in.npy", noise("<f4", 6, 50).npy())
	m.detach("in.npy", "--queue", "a")
	m.detach("in.npy", "--queue", "b")
	m.run(2, "purge", "--queue", "a", "--yes")
	m.run(1, "purge", "--queue", "a", "--all").says("Remove the 1 jobs and 0 results of queue a", "nothing was removed")
	m.run(1, "purge", "--queue", "typo", "--all", "--yes").says("no queue typo")
	m.run(0, "purge", "--queue", "a", "--all", "--yes")
	if s := m.status(); len(s.Queues) != 2 || s.Queues[0].Backlog != 0 || s.Queues[1].Backlog != 1 {
		t.Errorf("got %+v", s)
	}
}

func TestDoctorSaysWhatToDo(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	finds := func(status int, patterns ...string) {
		t.Helper()
		p := m.run(status, "doctor")
		for _, pattern := range patterns {
			p.await(p.stdout, pattern)
		}
	}
	finds(1, "warning +GPUs .*no fftq-cuda", "PROBLEM +server .*start `fftq server`")
	_, url := m.serve()
	finds(0, "ok +server +NATS 2", "warning +streams .*`fftq worker --queue default` creates")
	m.worker().terminate().wait(0)
	finds(0, "ok +streams +FFT_JOBS_default", "may publish jobs and results")
	if left := messagesOn(t, url)(); left != 0 {
		t.Errorf("doctor stored %d messages", left)
	}

	js, err := jetstream.New(connect(t, url))
	must(t, err)
	stream, err := js.Stream(t.Context(), "FFT_JOBS_default")
	must(t, err)
	config := stream.CachedInfo().Config
	config.Discard = jetstream.DiscardOld
	_, err = js.UpdateStream(t.Context(), config)
	must(t, err)
	m.fakeGPUs("good", "wrong")
	finds(1, "ok +GPU 0 +fake GPU 0 passes", "PROBLEM +GPU 1 .*wrong answers", "PROBLEM +streams +FFT_JOBS_default drops old messages")
}

// No machine has this address, so even a server that failed to refuse could not listen on it.
func TestServerIsNotOpenedToStrangersByAccident(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.run(1, "server", "--listen", "192.0.2.1:0").says("clients .*no authentication.*--insecure")
	for config, says := range map[string]string{
		`host: "192.0.2.1"`: "clients",
		`host: "192.0.2.1", no_auth_user: a, authorization {users: [{user: a, password: b}]}`:                              "clients",
		`host: "192.0.2.1", accounts {SYS: {users: [{user: a, password: b}]}}, system_account: SYS`:                        "clients",
		`host: "192.0.2.1", authorization {users: [{user: a, password: ""}]}`:                                              "clients",
		`listen: "127.0.0.1:-1", server_name: a, authorization {token: b}, cluster {name: c, host: "192.0.2.1", port: -1}`: "the cluster",
	} {
		m.write("nats.conf", []byte(config))
		m.run(1, "server", "--config", "nats.conf").says("refusing to listen for " + says)
	}
}

func TestTokenGuardsAServerAndShowsNowhere(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.setenv("FFTQ_TOKEN=open-sesame", "FFTQ_LOG_LEVEL=debug", "PASSWORD=$sesame")
	m.write("nats.conf", []byte(`authorization {user: a, password: $PASSWORD}`))
	server, url := m.serve()
	m.fakeGPUs("good")
	m.write("in.npy", noise("<f4", 6, 50).npy())
	address := strings.TrimPrefix(url, "nats://")
	for _, p := range []*process{
		server, m.worker(), m.run(0, "submit", "in.npy"), m.run(0, "run", "in.npy"), m.run(0, "doctor"),
		m.run(1, "submit", "in.npy", "--token", "not-sesame").says("refused the credentials"),
		m.run(1, "status", "--token=").says("refused a client with no credentials"),
		m.run(1, "status", "--token=", "--server", "nats://ali:sesame@"+address).says("refused the credentials"),
		m.run(1, "status", "--token=", "--server", "nats://ali:se%same,sesame@"+address).says("not a URL"),
		m.run(1, "status", "--token=", "--server", "nats://ali:sesame%@"+address).says("not a URL"),
		// Were these secrets split, their pieces would still name only the test's own server.
		m.run(1, "status", "--token=", "--server", "nats://ali:sesame@"+address+",sesame@"+address).says("not a URL"),
		m.run(1, "status", "--token=", "--server", url+"/sesame@"+address).says("not a URL"),
		m.run(1, "status", "--creds", "seed-sesame").says("given as --creds cannot be read: no such file"),
		m.run(1, "status", "--tls-cert", "in.npy", "--tls-key", "key-sesame").says("given as --tls-key cannot be read: no such file"),
		m.run(1, "server", "--config", "nats.conf").says("'PASSWORD' on line 1 could not be parsed"),
	} {
		if text := p.stdout.String() + p.stderr.String(); strings.Contains(text, "sesame") {
			t.Errorf("a secret shows in %s", p)
		}
	}
}

func TestNoGuardIsDroppedUnsaid(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write("nats.conf", []byte(`server_name: a`))
	m.setenv("FFTQ_CONFIG=nats.conf")
	m.run(2, "server", "--listen", "127.0.0.1:0", "--token", "b").says("do not go with --config")
	m.run(2, "server", "--listen", "127.0.0.1:0", "--user", "a", "--password", "b").says("do not go with --config")
	m.setenv("FFTQ_TOKEN=b")
	server, _ := m.serve()
	server.says("do not guard this server")
}

func TestDeniedPublishIsNoTimeOut(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write("nats.conf", []byte(`authorization {users: [{user: a, password: b, permissions: {publish: {deny: ["fft.jobs.>", "$SRV.>"]}}}]}`))
	m.setenv("FFTQ_CONFIG=nats.conf", "FFTQ_USER=a", "FFTQ_PASSWORD=b")
	m.serve()
	m.write("in.npy", noise("<f4", 6, 50).npy())
	m.run(1, "submit", "in.npy").says(`fftq: .*denied by the server: .*fft.jobs.default`)
	p := m.run(0, "status")
	p.await(p.stdout, "The workers cannot be shown: denied by the server")
}

func TestVersion(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.setenv("FFTQ_VERSION=1.2") // an image's tag, say, and no flag
	p := m.run(0, "--version")
	p.await(p.stdout, `^fftq \S+\n$`)
	m.run(0, "demo")
}

func TestStatusCountsRestarts(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	m.fakeGPUs("flaky")
	m.worker()
	m.write("in.npy", noise("<c16", 2, 128).npy())
	m.run(0, "submit", "in.npy")
	natstest.Await(t, "one restart and one job", func() bool {
		w := m.status().Workers
		return len(w) == 1 && w[0].Restarts == 1 && w[0].Jobs == 1 && w[0].Ready && w[0].Problem == ""
	})
}
