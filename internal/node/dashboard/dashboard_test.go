package dashboard

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/micro"

	"github.com/fftq/fftq/internal/node/monitor"
	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/internal/transport/queue"
)

// serve runs a dashboard for as long as the test, and returns its URL.
func serve(t *testing.T, server *natstest.Server, queues ...string) string {
	options := Options{HTTP: "127.0.0.1:0", Server: queue.Server{URL: server.Connect().ConnectedUrl()}, Queues: queues}
	ctx, stop := context.WithCancel(context.Background())
	urls, ended := make(chan string, 1), make(chan error, 1)
	go func() { ended <- Run(ctx, options, func(url string) { urls <- url }) }()
	t.Cleanup(func() {
		stop()
		natstest.Must(t, natstest.Receive(t, ended))
	})
	return natstest.Receive(t, urls)
}

func ask(t *testing.T, method, url string) (code int, header http.Header, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(natstest.Context(t), method, url, nil)
	natstest.Must(t, err)
	answer, err := http.DefaultClient.Do(request)
	natstest.Must(t, err)
	defer answer.Body.Close()
	data, err := io.ReadAll(answer.Body)
	natstest.Must(t, err)
	return answer.StatusCode, answer.Header, string(data)
}

func statusAt(t *testing.T, url string) (status Status) {
	t.Helper()
	_, _, body := ask(t, http.MethodGet, url+"api/status")
	natstest.Must(t, json.Unmarshal([]byte(body), &status))
	return status
}

func TestAnEmptyServerIsShownAndLeftEmpty(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t, 0)
	url := serve(t, server, "absent")

	_, _, body := ask(t, http.MethodGet, url+"api/status")
	for _, want := range []string{`"connected":true`, `"level":"unknown"`, `"problems":[]`, `"batches":[]`, `"workers":[]`, `"queues":[]`, `"incidents":[]`, "no queue absent"} {
		if !strings.Contains(body, want) {
			t.Errorf("no %s in %s", want, body)
		}
	}
	for name := range server.JS.StreamNames(t.Context()).Name() {
		t.Errorf("it has created %s", name)
	}
}

func TestRoutesOnlyRead(t *testing.T) {
	t.Parallel()
	url := serve(t, natstest.Start(t, 0))
	for path, kind := range map[string]string{"": "text/html", "style.css": "text/css", "scripts/main.js": "text/javascript", "api/status": "application/json"} {
		code, header, _ := ask(t, http.MethodGet, url+path)
		if code != http.StatusOK || !strings.HasPrefix(header.Get("Content-Type"), kind) || header.Get("Content-Security-Policy") != contentPolicy {
			t.Errorf("GET /%s: got %d with %v", path, code, header)
		}
		for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			if code, _, _ := ask(t, method, url+path); code != http.StatusMethodNotAllowed {
				t.Errorf("%s /%s: got %d", method, path, code)
			}
		}
	}
}

func TestABusyOrMalformedAddressIsExplained(t *testing.T) {
	t.Parallel()
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	natstest.Must(t, err)
	defer busy.Close()
	for address, want := range map[string]string{busy.Addr().String(): "port 0 for a free one", "8787": "needs a host:port"} {
		err := Run(t.Context(), Options{HTTP: address}, func(url string) { t.Fatalf("it listens at %s", url) })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("--http %s: got %v", address, err)
		}
	}
}

// So many real workers would take too long to start. These answer as they do.
func TestTwoHundredWorkersAreAllShown(t *testing.T) {
	t.Parallel()
	const machines = 200
	server := natstest.Start(t, 0)
	conn := server.Connect()
	for i := range machines {
		_, err := micro.AddService(conn, micro.Config{
			Name:         "fftq",
			Version:      "1.0.0",
			Endpoint:     &micro.EndpointConfig{Subject: "unused", Handler: micro.HandlerFunc(func(micro.Request) {})},
			StatsHandler: func(*micro.Endpoint) any { return []monitor.Worker{workingGPU(fmt.Sprint("m", i))} },
		})
		natstest.Must(t, err)
	}
	natstest.Must(t, conn.Flush())
	url := serve(t, server)

	var status Status
	natstest.Await(t, "all workers", func() bool {
		status = statusAt(t, url)
		return len(status.Workers) == machines
	})
	if speed := *status.SpeedHistory[historyPoints-1]; status.Health.Level != Well || speed != machines*1e9 {
		t.Errorf("got %+v at %d B/s", status.Health, speed)
	}
}
