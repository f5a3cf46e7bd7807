package e2e

// Servers that someone else has set up: with limits, behind leaf nodes, in domains, or old.

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

// stockServer starts a plain NATS server, and returns its URL. In config, STORE stands for a new folder.
// program is a nats-server, or "" for the version that fftq embeds.
func (m *machine) stockServer(program, config string) (server *process, url string) {
	m.t.Helper()
	file := rand.Text() + ".conf"
	config = strings.ReplaceAll(config, "STORE", fmt.Sprintf("%q", m.t.TempDir()))
	m.write(file, []byte("listen: \"127.0.0.1:-1\"\n"+config))
	if program == "" {
		program = self(m.t)
	}
	server = m.launch(&exec.Cmd{Path: program, Args: []string{"nats-server", "-c", file}}).says("Server is ready")
	return server, "nats://" + server.await(server.stderr, `Listening for client connections on (\S+)`)[1]
}

// leafNode starts a hub and a leaf node with these settings, and returns the leaf's URL. It points the machine's later commands at the hub.
func (m *machine) leafNode(hubConfig, leafConfig string) string {
	m.t.Helper()
	hub, hubURL := m.stockServer("", hubConfig+"\nleafnodes { listen: \"127.0.0.1:-1\" }")
	m.setenv("NATS_URL=" + hubURL)
	address := hub.await(hub.stderr, `Listening for leafnode connections on (\S+)`)[1]
	_, url := m.stockServer("", fmt.Sprintf("%s\nleafnodes { remotes: [{ url: \"nats://%s\" }] }", leafConfig, address))
	// The link is up once the hub's subscriptions have reached the leaf.
	subject := "$JS.API.STREAM.NAMES"
	if strings.Contains(hubConfig, "domain: hub") {
		subject = "$JS.hub.API.STREAM.NAMES"
	}
	awaitJetStream(m.t, connect(m.t, url), subject)
	return url
}

func awaitJetStream(t *testing.T, conn *nats.Conn, subject string) {
	natstest.Await(t, "the leaf node to reach its hub", func() bool {
		_, err := conn.Request(subject, nil, time.Second)
		return err == nil
	})
}

// useEverything runs each command that connects, and sends samples by each way that needs no share.
func (m *machine) useEverything() {
	m.t.Helper()
	m.setenv("FFTQ_STREAM_BYTES=8MiB", "FFTQ_ENGINE=cpu")
	in, large := noise("<c16", 2048, 32), noise("<c16", 1, 1<<17) // the large array does not fit in a message
	want := oracle(in, "fft", "", 32)
	m.write("in.npy", in.npy())
	m.write("large.npy", large.npy())

	collected, purged, cancelled := m.detach("in.npy"), m.detach("in.npy"), m.detach("in.npy")
	m.run(0, "purge", purged, "--yes")

	running := m.worker()
	m.run(0, "batches").prints(collected, cancelled)
	m.run(0, "cancel", cancelled)
	m.run(1, "collect", cancelled, "-o", "cancelled.npy").says("was cancelled")
	m.run(0, "collect", collected, "-o", "collected.npy")
	m.checkOutput("collected.npy", "<c16", want)
	m.run(0, "submit", "in.npy", "-o", "stored.npy", "--transport=stored")
	m.checkOutput("stored.npy", "<c16", want)
	m.run(0, "submit", "large.npy", "-o", "blob.npy", "--transport=stored")
	m.checkOutput("blob.npy", "<c16", oracle(large, "fft", "", 1<<17))
	m.run(0, "status").prints(`default +\d`, "ready")
	m.run(0, "doctor").prints("ok +streams +FFT_JOBS_default", "ok +calls", "ok +direct")
	running.terminate().wait(0)
}

func TestOtherPeoplesServers(t *testing.T) {
	t.Parallel()
	const hub = `jetstream { store_dir: STORE, domain: hub }`
	for name, setUp := range map[string]func(m *machine) (url string){
		"limits": func(m *machine) string {
			_, url := m.stockServer("", `
				jetstream { store_dir: STORE, limits { max_request_batch: 1, max_ack_pending: 100 } }
				accounts { lab { jetstream { max_consumers: 2, max_file: 1GB }, users: [{ user: u, password: p }] } }`)
			m.setenv("FFTQ_USER=u", "FFTQ_PASSWORD=p")
			return url
		},
		"leaf node with no JetStream": func(m *machine) string {
			return m.leafNode(`jetstream { store_dir: STORE }`+"\n"+`default_js_domain { "$G": "" }`, `default_js_domain { "$G": "" }`)
		},
		"leaf node in another domain": func(m *machine) string {
			// The leaf's own store is too small for a queue, so a request that lacks the domain fails.
			url := m.leafNode(hub, `jetstream { store_dir: STORE, domain: edge, max_file_store: 1KB }`)
			m.run(1, "status", "--server", url, "--domain", "nowhere").says(`in the domain "nowhere"; check --domain`)
			m.setenv("FFTQ_DOMAIN=hub")
			return url
		},
		"TLS first": func(m *machine) string {
			m.selfSigned("server")
			_, url := m.stockServer("", `
				jetstream { store_dir: STORE }
				tls { cert_file: server.crt, key_file: server.key, handshake_first: true }`)
			m.setenv("FFTQ_TLS_CA=server.crt")
			m.run(1, "status", "--server", url).says("give --tls-first")
			m.setenv("FFTQ_TLS_FIRST=true")
			return url
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.setenv("NATS_URL=" + setUp(m))
			m.useEverything()
		})
	}
}

func TestGoPackagesReachADomain(t *testing.T) {
	t.Parallel()
	conn := connect(t, newMachine(t).leafNode(`jetstream { store_dir: STORE, domain: hub }`, ""))
	ctx, stop := context.WithCancel(natstest.Context(t))
	ended := make(chan error)
	go func() { ended <- worker.Run(ctx, conn, worker.Options{Domain: "hub", StreamBytes: 1 << 20}) }()
	defer func() {
		stop()
		must(t, <-ended)
	}()

	client, err := producer.New(ctx, conn, producer.Options{Domain: "hub", StreamBytes: 1 << 20, Transport: producer.Stored})
	must(t, err)
	defer client.Close()
	result, err := client.Do(ctx, &schema.Job{Input: schema.Array{DType: schema.Int8, Shape: []int{2}, Data: []byte{3, 1}}})
	must(t, err)
	var spectrum [2]complex64
	_, err = binary.Decode(result.Output.Data, binary.LittleEndian, &spectrum)
	if err != nil || spectrum != [2]complex64{4, 2} {
		t.Errorf("got %v and %v, want [4 2]", spectrum, err)
	}
}

func TestLeafNodeWithAnotherMaxPayloadIsNamed(t *testing.T) {
	t.Parallel()
	const warning = "max_payload is 1.0 MiB, but queue default was created on a server with 8.0 MiB"
	m := newMachine(t)
	leaf := m.leafNode("max_payload: 8MB\njetstream { store_dir: STORE, domain: hub }", "")
	m.worker("--engine", "cpu", "--stream-bytes", "1MiB")
	m.write("in.npy", noise("<c16", 4, 32).npy())
	m.setenv("NATS_URL="+leaf, "FFTQ_DOMAIN=hub")
	m.run(0, "submit", "in.npy").says(warning)
	m.run(0, "doctor").prints("warning +server .*" + warning)
}

func TestWrongAccessFlagsAreNamed(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.run(2, "status", "--domain", "a.b").says("must be one word")
	m.run(2, "status", "--domain", strings.Repeat("a", 256)).says("up to 255 characters")
	m.setenv("NATS_URL=" + m.leafNode(`jetstream { store_dir: STORE, domain: hub }`, ""))
	m.run(1, "status", "--tls-first").says("leave out --tls-first")
	m.run(1, "worker").says("give its hub's --domain")
	m.run(1, "doctor").prints("PROBLEM +server .*give its hub's --domain")
	m.run(0, "doctor", "--domain", "hub")
}

func TestClientWaitsForAFreeConsumer(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	_, url := m.stockServer("", `
		jetstream { store_dir: STORE }
		accounts { lab { jetstream { max_consumers: 1 }, users: [{ user: u, password: p }] } }`)
	m.setenv("NATS_URL="+url, "FFTQ_USER=u", "FFTQ_PASSWORD=p", "FFTQ_STREAM_BYTES=1MiB")
	m.write("in.npy", noise("<c16", 4, 32).npy())
	first := m.start("submit", "in.npy").says("waiting for a worker")
	second := m.start("submit", "in.npy").says("max_consumers are all in use")
	m.worker("--engine", "cpu")
	first.wait(0)
	second.wait(0)
}

// reserved returns what the server's streams reserve, by their names.
func reserved(t *testing.T, js jetstream.JetStream) map[string]int64 {
	sizes := map[string]int64{}
	streams := js.ListStreams(t.Context())
	for stream := range streams.Info() {
		sizes[stream.Config.Name] = stream.Config.MaxBytes
	}
	must(t, streams.Err())
	return sizes
}

func TestQueueThatDoesNotFitKeepsNoSpace(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	_, url := m.stockServer("", `
		jetstream { store_dir: STORE, max_file_store: 40MB }
		no_auth_user: admin
		authorization { users: [
			{ user: admin, password: p }
			{ user: worker, password: p, permissions { publish { deny: "$JS.API.STREAM.DELETE.*" } } }
		] }`)
	m.setenv("NATS_URL="+url, "FFTQ_ENGINE=cpu")
	js, err := jetstream.New(connect(t, url))
	must(t, err)
	m.write("in.npy", noise("<c16", 4, 32).npy())

	m.run(1, "submit", "in.npy", "--stream-bytes", "30MiB").says("queue default needs 60 MiB of the store.*no room to reserve 30 MiB.*smaller --stream-bytes")
	m.run(1, "worker", "--stream-bytes", "1MiB", "--blob-bytes", "30MiB").says("needs 62 MiB of the store.*smaller --blob-bytes")
	if left := reserved(t, js); len(left) != 0 {
		t.Errorf("the streams %v are left", left)
	}

	m.setenv("FFTQ_USER=worker", "FFTQ_PASSWORD=p")
	m.run(1, "worker", "--stream-bytes", "30MiB").says("no room to reserve 30 MiB")
	if left := reserved(t, js); len(left) != 1 || left[natstest.Results] != 64<<10 {
		t.Errorf("a user who may not delete streams left %v, want only a placeholder of 64 KiB", left)
	}
	m.run(1, "status", "--queue", "default").says("no queue default")
	m.worker("--stream-bytes", "16MiB", "--queue", "default,second").says("a queue is not served until it fits")
	natstest.Await(t, "the worker's report", func() bool { return strings.Contains(m.run(0, "status").stdout.String(), "ready") })
	m.run(1, "doctor", "--queue", "second").prints("PROBLEM +streams .* do not fit the server's store")
	if sizes := reserved(t, js); sizes[natstest.Results] != 16<<20 {
		t.Errorf("got the streams %v, want the placeholder enlarged", sizes)
	}
	m.run(0, "submit", "in.npy")
}

func TestQueueThatDoesNotFitACluster(t *testing.T) {
	t.Parallel()
	s := newSite(newMachine(t), 3).up()
	s.run(1, "worker", "--engine", "cpu", "--stream-bytes", "1PiB").says("needs 2.0 PiB of the store.*smaller --stream-bytes")
}

func TestReadingCreatesNoQueue(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	_, url := m.serve()
	id := strings.Repeat("a", 26)
	m.run(0, "status")
	m.run(0, "doctor")
	for _, command := range []string{"status --queue default", "collect -o out.npy " + id, "batches --queue default", "cancel --queue default " + id, "results --take tag", "purge --all --yes"} {
		m.run(1, strings.Fields(command)...).says("no queue default")
	}
	js, err := jetstream.New(connect(t, url))
	must(t, err)
	if created := reserved(t, js); len(created) != 0 {
		t.Errorf("the streams %v were created", created)
	}
}

func TestOldestSupportedServer(t *testing.T) {
	t.Parallel()
	program := os.Getenv("FFTQ_TEST_OLDEST_NATS")
	if program == "" && os.Getenv("CI") != "true" {
		t.Skip("needs the nats-server of `bash .ci/tool nats-oldest` in FFTQ_TEST_OLDEST_NATS")
	}
	m := newMachine(t)
	_, url := m.stockServer(program, `jetstream { store_dir: STORE }`)
	version := connect(t, url).ConnectedServerVersion()
	if advice := queue.VersionAdvice(version, false); advice != "" {
		t.Error(advice)
	}
	if advice := queue.VersionAdvice("2.11.17", false); !strings.Contains(advice, "older than "+version) {
		t.Errorf("this is NATS %s, but doctor names another as the oldest: %q", version, advice)
	}
	m.setenv("NATS_URL=" + url)
	m.useEverything()
}
