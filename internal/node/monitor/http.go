package monitor

import (
	"context"
	"net/http"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/fftq/fftq/internal/node/fleet"
)

// newHandler serves /healthz, /readyz and /metrics. Once ctx has ended, the fleet
// is draining. currentConn returns nil while there is no connection to the server.
func newHandler(ctx context.Context, f *fleet.Fleet, currentConn func() *nats.Conn) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{fleet: f, currentConn: currentConn})
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		conn := currentConn()
		disconnected := conn != nil && !conn.IsConnected()
		draining := ctx.Err() != nil
		if disconnected || draining || !f.Ready() {
			http.Error(w, "no worker takes jobs", http.StatusServiceUnavailable)
		}
	})
	return routes
}
