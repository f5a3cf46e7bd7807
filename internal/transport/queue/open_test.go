package queue_test

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/internal/transport/queue"
)

func TestMain(m *testing.M) { natstest.RunAndCheckLeaks(m) }

func TestServerWithoutJetStreamIsNamed(t *testing.T) {
	s, err := natsserver.NewServer(&natsserver.Options{Host: "127.0.0.1", Port: natsserver.RANDOM_PORT, NoSigs: true})
	natstest.Must(t, err)
	s.Start()
	defer s.Shutdown()
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	conn, err := nats.Connect(s.ClientURL(), nats.Timeout(time.Minute))
	natstest.Must(t, err)
	defer conn.Close()
	if _, err := queue.Open(natstest.Context(t), conn, queue.Config{}); err == nil || !strings.Contains(err.Error(), "without JetStream; start it with -js") {
		t.Errorf("got %v", err)
	}
}

func TestOldServerIsRefusedUntouched(t *testing.T) {
	for _, version := range []string{"1.12.0", "2.9.10", "2.10.29-beta"} {
		conn := connectToVersion(t, version)
		_, err := queue.Open(natstest.Context(t), conn, queue.Config{})
		if err == nil || !strings.Contains(err.Error(), version+"; fftq needs 2.11") || conn.Stats().OutMsgs != 0 {
			t.Errorf("version %s: got %v after %d requests", version, err, conn.Stats().OutMsgs)
		}
	}
}

// connectToVersion connects to a stand-in that only greets, as a real server's version cannot be set.
func connectToVersion(t *testing.T, version string) *nats.Conn {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	natstest.Must(t, err)
	defer listener.Close()
	go func() {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		defer client.Close()
		fmt.Fprintf(client, "INFO {\"version\":%q,\"max_payload\":1048576,\"headers\":true}\r\n", version)
		for lines := bufio.NewScanner(client); lines.Scan(); {
			if lines.Text() == "PING" {
				fmt.Fprint(client, "PONG\r\n")
			}
		}
	}()
	conn, err := nats.Connect(listener.Addr().String(), nats.Timeout(time.Minute))
	natstest.Must(t, err)
	t.Cleanup(conn.Close)
	return conn
}
