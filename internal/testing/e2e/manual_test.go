package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/fftq/fftq/internal/testing/natstest"
)

// strictHandshake checks a certificate with the flags that Python 3.13 sets by default.
const strictHandshake = `
import socket, ssl, sys
context = ssl.create_default_context(cafile="ca.crt")
context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
host, port = sys.argv[1].split(":")
context.wrap_socket(socket.create_connection((host, int(port))), server_hostname=host).close()
`

func TestCertificatesOfTheManual(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("openssl"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("needs openssl")
	}
	page, err := os.ReadFile("../../../docs/deploying.md")
	must(t, err)
	block := regexp.MustCompile("(?s)## Certificates.*?```sh\n(.*?)```").FindSubmatch(page)
	if block == nil {
		t.Fatal("the page has no commands for certificates")
	}
	commands := exec.Command("sh", "-ec", strings.Replace(string(block[1]), "DNS:nats.example.org", "IP:127.0.0.1", 1))
	m := newMachine(t)
	commands.Dir = m.dir
	if output, err := commands.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	_, url := m.stockServer("", `
		jetstream { store_dir: STORE }
		tls { cert_file: tls.crt, key_file: tls.key, handshake_first: true }`)
	m.run(0, "status", "--server", url, "--tls-first", "--tls-ca", "ca.crt")
	m.python("ssl", "-c", strictHandshake, strings.TrimPrefix(url, "nats://")).wait(0)
}

func TestQueueReservesWhatTheManualSays(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	_, url := m.serve()
	m.worker("--engine", "cpu", "--stream-bytes", "4MiB", "--blob-bytes", "16MiB")
	js, err := jetstream.New(connect(t, url))
	must(t, err)
	natstest.Await(t, "the queue's six streams", func() bool { return len(reserved(t, js)) >= 6 })

	var total int64
	for _, bytes := range reserved(t, js) {
		total += bytes
	}
	if want := int64(2*4+2*16+3) << 20; total != want {
		t.Errorf("the streams %v reserve %d bytes, but docs/deploying.md and deploy/kubernetes/check.py count %d", reserved(t, js), total, want)
	}
}
