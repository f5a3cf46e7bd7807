package e2e

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// deployment is one server or three, started from the files in deploy/nats.
type deployment struct {
	*machine
	url       string
	passwords map[string]string
}

func deployed(t *testing.T, name string) string {
	path, err := filepath.Abs("../../../deploy/" + name)
	must(t, err)
	return path
}

// selfSigned writes NAME.crt, a certificate for loopback that is its own CA, and NAME.key.
func (m *machine) selfSigned(name string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(m.t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(m.t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(m.t, err)
	m.write(name+".crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
	m.write(name+".key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
}

func deploy(t *testing.T, servers int) *deployment {
	d := &deployment{machine: newMachine(t), passwords: map[string]string{}}
	// The test cache sees only the files that this process opens.
	must(t, os.CopyFS(d.path("nats"), os.DirFS(deployed(t, "nats"))))
	d.selfSigned("server")
	d.setenv("NATS_TLS_CERT="+d.path("server.crt"), "NATS_TLS_KEY="+d.path("server.key"), "NATS_TLS_CA="+d.path("server.crt"))
	for _, user := range []string{"alice", "bob", "worker", "operator", "route"} {
		d.passwords[user] = "p" + rand.Text()
		d.setenv("NATS_" + strings.ToUpper(user) + "_PASSWORD=" + d.passwords[user])
	}
	config, addresses := "nats/cluster.conf", lastingAddresses(t, 3*servers)
	if servers == 1 {
		config = "nats/single.conf"
	}
	clients, peers, monitors := addresses[:servers], addresses[servers:2*servers], addresses[2*servers:]
	var routes []string
	for _, peer := range peers {
		routes = append(routes, fmt.Sprintf(`"nats://route:%s@%s"`, d.passwords["route"], peer))
	}
	d.setenv("NATS_ROUTES=[" + strings.Join(routes, ", ") + "]")
	var started []*process
	for i := range servers {
		d.setenv(fmt.Sprint("NATS_NAME=nats-", i), "NATS_ROUTE_LISTEN="+peers[i], "NATS_HTTP="+monitors[i])
		started = append(started, d.start("server", "--config", config, "--listen", clients[i], "--store", t.TempDir()))
	}
	for _, server := range started {
		server.says("listening")
	}
	d.url = "tls://" + strings.Join(clients, ",tls://")
	return d
}

// as returns a machine that is set up as docs/deploying.md says for this user.
func (d *deployment) as(user, queues string) *machine {
	m := newMachine(d.t)
	m.setenv("NATS_URL="+d.url, "FFTQ_TLS_CA="+d.path("server.crt"),
		"FFTQ_USER="+user, "FFTQ_PASSWORD="+d.passwords[user], "FFTQ_INBOX_PREFIX=_INBOX_"+user)
	if queues != "" {
		m.setenv("FFTQ_QUEUE=" + queues)
	}
	return m
}

func (d *deployment) startWorker(args ...string) *process {
	return d.as("worker", "alice,bob").worker(append([]string{"--engine", "cpu", "--stream-bytes", "1MiB", "--blob-bytes", "16MiB"}, args...)...)
}

func (d *deployment) dial(user string) *nats.Conn {
	conn, err := nats.Connect(d.url, nats.RootCAs(d.path("server.crt")), nats.UserInfo(user, d.passwords[user]),
		nats.CustomInboxPrefix("_INBOX_"+user), nats.Timeout(patience),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})) // or each denial is printed
	must(d.t, err)
	d.t.Cleanup(conn.Close)
	return conn
}

// unhindered fails on a denial that the process has survived, as of an acknowledgement or of tidying up.
func (p *process) unhindered() *process {
	p.t.Helper()
	if regexp.MustCompile(`(?i)denied|violation`).MatchString(p.stderr.String() + p.stdout.String()) {
		p.t.Errorf("something was denied to %s", p)
	}
	return p
}

func TestDeployedUsersDoTheirWork(t *testing.T) {
	t.Parallel()
	d := deploy(t, 1)
	worker, alice, operator := d.startWorker(), d.as("alice", "alice"), d.as("operator", "")
	alice.write("long.npy", noise("<f8", 4096).npy())
	id := strings.TrimSpace(alice.run(0, strings.Fields("submit long.npy --op stft --window long.npy --detach")...).unhindered().stdout.String())
	alice.run(0, "collect", id, "-o", "frames.npz").unhindered()

	// An array of 2 MiB does not fit in a stream of jobs, so it goes as a blob.
	for _, in := range []array{noise("<c16", 23, 256), noise("<c16", 1, 1<<17)} {
		want := oracle(in, "fft", "", in.shape[1])
		alice.write("in.npy", in.npy())
		alice.run(0, "submit", "in.npy", "-o", "out.npy", "--transport=stored").unhindered()
		alice.checkOutput("out.npy", "<c16", want)
		alice.run(0, "collect", alice.detach("in.npy"), "-o", "later.npy").unhindered()
		alice.checkOutput("later.npy", "<c16", want)
	}
	alice.run(0, "purge", alice.detach("in.npy"), "--yes").unhindered()
	alice.run(0, "doctor")
	alice.write("huge.npy", noise("<c16", 1, 1<<19).npy())
	alice.run(1, "submit", "huge.npy").says("denied.*STREAM.UPDATE")

	status := operator.run(0, "status", "--json").unhindered()
	for _, want := range []string{`"alice"`, `"bob"`, `"cpu"`} {
		status.await(status.stdout, want)
	}
	operator.run(0, "purge", alice.detach("in.npy"), "--queue", "alice", "--yes").unhindered()
	alice.detach("in.npy")
	operator.run(0, "purge", "--queue", "alice", "--all", "--yes").unhindered()
	worker.terminate().wait(0).unhindered()
}

func TestDeployedProducerIsKeptToItsQueue(t *testing.T) {
	t.Parallel()
	d := deploy(t, 1)
	d.startWorker()
	bob, in := d.as("bob", "bob"), noise("<c16", 4, 64)
	bob.write("in.npy", in.npy())
	id := bob.detach("in.npy")

	conn := d.dial("alice")
	denied := func(subject string, err error) {
		t.Helper()
		must(t, errors.Join(err, conn.Flush()))
		if err := conn.LastError(); !errors.Is(err, nats.ErrPermissionViolation) || !strings.Contains(err.Error(), `"`+subject+`"`) {
			t.Errorf("%s was not denied; the last error is %v", subject, err)
		}
	}
	for _, subject := range []string{">", "fft.>", "fft.jobs.bob.>", "fft.results.bob.>", "fft.results.*.>", "fft.inputs.bob.>",
		"fft.outputs.bob.>", "fft.offers.bob.>", "fft.call.bob", "fft.call.alice", "_INBOX_bob.>", "_INBOX_worker.>", "_INBOX.>", "$JS.API.>", "$SRV.>"} {
		_, err := conn.SubscribeSync(subject)
		denied(subject, err)
	}
	subjects := []string{"fft.jobs.bob.x", "fft.results.bob.x", "fft.inputs.bob.x.y.0", "fft.outputs.bob.x.y.0", "_INBOX_bob.x", "$JS.API.STREAM.LIST",
		"fft.call.bob", "fft.offers.bob.x", "fft.offers.alice.x"}
	for _, stream := range []string{"FFT_JOBS_bob", "FFT_RESULTS_bob", "FFT_INPUTS_bob", "FFT_OUTPUTS_bob"} {
		for _, form := range []string{
			"API.STREAM.INFO.%s", "API.STREAM.PURGE.%s", "API.STREAM.DELETE.%s", "API.STREAM.SNAPSHOT.%s",
			"API.STREAM.MSG.GET.%s", "API.STREAM.MSG.DELETE.%s", "API.DIRECT.GET.%s", "API.DIRECT.GET.%s.fft.x",
			"API.CONSUMER.CREATE.%s", "API.CONSUMER.CREATE.%s.mine", "API.CONSUMER.DURABLE.CREATE.%s.mine",
			"API.CONSUMER.MSG.NEXT.%s.workers", "API.CONSUMER.DELETE.%s.workers",
			"ACK.%s.workers.1.1.1.1.0", "ACK._.hash.%s.workers.1.1.1.1.0",
			// Alice's stream stands where the other form of an acknowledgement would have it.
			"ACK.%s.workers.FFT_RESULTS_alice.1.1.1.0", "ACK.FFT_RESULTS_alice.hash.%s.workers.1.1.1.1.0",
		} {
			subjects = append(subjects, "$JS."+fmt.Sprintf(form, stream))
		}
	}
	for _, subject := range subjects {
		denied(subject, conn.PublishRequest(subject, conn.NewInbox(), nil))
	}
	for _, call := range []string{"CREATE.mine", "CREATE.FFT_INPUTS_alice", "UPDATE.FFT_RESULTS_alice"} {
		_, name, _ := strings.Cut(call, ".")
		body := fmt.Appendf(nil, `{"name":%q,"sources":[{"name":"FFT_RESULTS_bob"}]}`, name)
		denied("$JS.API.STREAM."+call, conn.PublishRequest("$JS.API.STREAM."+call, conn.NewInbox(), body))
	}
	// Permissions see only the subject, so the server must not believe the body.
	answer, err := conn.Request("$JS.API.CONSUMER.CREATE.FFT_RESULTS_alice.mine",
		[]byte(`{"stream_name":"FFT_RESULTS_bob","config":{"name":"mine","ack_policy":"explicit"}}`), patience)
	must(t, err)
	if !strings.Contains(string(answer.Data), "does not match") {
		t.Errorf("a consumer that names bob's stream in its body got %s", answer.Data)
	}

	alice := d.as("alice", "bob")
	alice.write("in.npy", in.npy())
	for _, p := range []*process{
		alice.start("submit", "in.npy"), alice.start("collect", id, "-o", "out.npy"), alice.start("results"), alice.start("purge", "--all", "--yes"),
		d.as("operator", "bob").start("collect", id, "-o", "out.npy"),
	} {
		p.wait(1).says("denied")
	}

	bob.run(0, "collect", id, "-o", "out.npy")
	bob.checkOutput("out.npy", "<c16", oracle(in, "fft", "", 64))
}

func TestDeployedServerRefusesStrangers(t *testing.T) {
	t.Parallel()
	d := deploy(t, 1)
	d.selfSigned("other")
	const wrong = "not-the-password"
	for _, c := range []struct {
		name, says string
		env        []string
	}{
		{"no credentials", "refused", []string{"FFTQ_USER=", "FFTQ_PASSWORD="}},
		{"a wrong password", "refused", []string{"FFTQ_PASSWORD=" + wrong}},
		{"a token", "refused", []string{"FFTQ_USER=", "FFTQ_PASSWORD=", "FFTQ_TOKEN=" + wrong}},
		{"an untrusted certificate", "certificate.*--tls-ca|--tls-ca.*certificate", []string{"FFTQ_TLS_CA=" + d.path("other.crt")}},
		{"the common inbox", "denied.*--inbox-prefix", []string{"FFTQ_INBOX_PREFIX=_INBOX"}},
		{"a queue that no worker has created", "denied.*STREAM.CREATE", nil},
	} {
		m := d.as("alice", "alice")
		m.setenv(c.env...)
		m.write("in.npy", noise("<f4", 2, 8).npy())
		said := m.run(1, "submit", "in.npy").says(c.says).String()
		if strings.Contains(said, wrong) || strings.Contains(said, d.passwords["alice"]) {
			t.Errorf("with %s, a secret shows", c.name)
		}
	}
}

func TestDeployedCluster(t *testing.T) {
	t.Parallel()
	d := deploy(t, 3)
	worker := d.startWorker("--replicas", "3")
	alice, in := d.as("alice", "alice"), noise("<c16", 1, 1<<17)
	alice.write("in.npy", in.npy())
	for transport, way := range map[string]string{"stored": "stored", "auto": "direct"} {
		alice.run(0, "submit", "in.npy", "-o", way+".npy", "--transport", transport, "--json").unhindered().wantAllBy(way)
		alice.checkOutput(way+".npy", "<c16", oracle(in, "fft", "", 1<<17))
	}
	worker.unhindered()

	js, err := jetstream.New(d.dial("operator"))
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for _, kind := range []string{"JOBS", "RESULTS", "INPUTS", "OUTPUTS"} {
		stream, err := js.Stream(ctx, "FFT_"+kind+"_alice")
		must(t, err)
		if info := stream.CachedInfo(); len(info.Cluster.Replicas) != 2 || kind == "INPUTS" && info.State.LastSeq == 0 {
			t.Errorf("%s has the peers %v and the state %+v", kind, info.Cluster.Replicas, info.State)
		}
	}
}

func TestPromtoolPassesMetrics(t *testing.T) {
	t.Parallel()
	promtool := os.Getenv("FFTQ_TEST_PROMTOOL")
	if promtool == "" && os.Getenv("CI") != "true" {
		t.Skip("needs promtool in FFTQ_TEST_PROMTOOL")
	}
	d := deploy(t, 1)
	worker, alice := d.startWorker("--http", "127.0.0.1:0"), d.as("alice", "alice")
	address := worker.await(worker.stderr, `serving HTTP.*"address": "(.*?)"`)[1]
	alice.write("in.npy", noise("<f4", 2, 8).npy())
	alice.run(0, "submit", "in.npy")

	// An alert on a name that no worker serves would never fire.
	rules, err := os.ReadFile(deployed(t, "prometheus/alerts.yml"))
	must(t, err)
	var metrics string
	(&site{machine: alice}).until(func(context.Context) error {
		response, err := http.Get("http://" + address + "/metrics")
		must(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		metrics = string(body)
		for _, name := range regexp.MustCompile(`fftq_\w+`).FindAllString(string(rules), -1) {
			if !strings.Contains(metrics, "\n"+name+"{") {
				return fmt.Errorf("the alerts use %s, which is not in\n%s", name, metrics)
			}
		}
		return err
	})
	check := exec.Command(promtool, "check", "metrics")
	check.Stdin = strings.NewReader(metrics)
	alice.launch(check).wait(0)
}
