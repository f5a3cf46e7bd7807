package monitor

import (
	"context"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/fftq/fftq/internal/node/fleet"
	"github.com/fftq/fftq/internal/transport/queue"
)

// newHandler serves /healthz, /readyz and /metrics. Once ctx has ended, the fleet
// is draining. currentConn returns nil while there is no connection to the server.
func newHandler(ctx context.Context, f *fleet.Fleet, currentConn func() *nats.Conn) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{fleet: f, currentConn: currentConn})
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, request *http.Request) {
		conn := currentConn()
		disconnected := conn != nil && !conn.IsConnected()
		draining := ctx.Err() != nil
		if disconnected || draining || !f.Ready() {
			http.Error(w, "no worker takes jobs", http.StatusServiceUnavailable)
			return
		}
		if err := checkStores(request.Context(), conn, f.Config.Queues); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	return routes
}

// storeCheckLimit is under the 3 s for which the probes in deploy/ wait.
const storeCheckLimit = 2 * time.Second

// checkStores returns an error if the server is known to be unable to write one of the queues. conn may be nil.
func checkStores(ctx context.Context, conn *nats.Conn, queueNames []string) error {
	if conn == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, storeCheckLimit)
	defer cancel()
	for _, name := range queueNames {
		q, err := queue.New(conn, queue.Config{Name: name})
		if err != nil {
			return err
		}
		if err := q.CheckStore(ctx); err != nil {
			return err
		}
	}
	return nil
}
