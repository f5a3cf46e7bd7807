package monitor

import (
	"context"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/fftq/fftq/internal/node/child"
	"github.com/fftq/fftq/internal/node/fleet"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// Handler serves /healthz, /readyz and /metrics. The fleet is draining once ctx has ended. conn may return nil.
func Handler(ctx context.Context, f *fleet.Fleet, conn func() *nats.Conn) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{f, conn})
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if c := conn(); ctx.Err() != nil || !f.Ready() || c != nil && !c.IsConnected() {
			http.Error(w, "no worker takes jobs", http.StatusServiceUnavailable)
		}
	})
	return routes
}

type collector struct {
	fleet *fleet.Fleet
	conn  func() *nats.Conn
}

// Describe says nothing, as the devices are not known in advance.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	emit := func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("fftq_"+name, help, nil, labels), kind, value)
	}
	for _, m := range c.fleet.Members() {
		t, device := &m.Total, prometheus.Labels{"device": m.Label}
		count := func(name, help string, value int, label ...string) {
			labels := prometheus.Labels{"device": m.Label}
			if label != nil {
				labels[label[0]] = label[1]
			}
			emit(prometheus.CounterValue, name+"_total", help, float64(value), labels)
		}
		// Every series starts at 0, or its first increase would go unseen.
		for _, status := range []schema.Status{schema.OK, schema.Flagged, schema.Failed} {
			count("jobs", "Jobs answered.", t.Jobs[status], "outcome", string(status))
		}
		for _, code := range []schema.Code{schema.BadJob, schema.Unsupported, schema.TooLarge, schema.NotFound, schema.Denied, schema.DeviceError, schema.Poisoned} {
			count("errors", "Failed jobs, by their error.", t.Errors[code], "code", string(code))
		}
		count("arrays", "Arrays computed; a piece of a long signal counts as one.", t.Arrays)
		count("flagged_arrays", "Those whose status is not 0.", t.Flagged)
		count("bytes", "Bytes of samples.", t.InBytes, "direction", "in")
		count("bytes", "Bytes of samples.", t.OutBytes, "direction", "out")
		count("restarts", "Times that the worker of the device was started again.", m.Restarts)
		emit(prometheus.GaugeValue, "device_ready", "1 while the device takes jobs.", map[bool]float64{true: 1}[m.Ready], device)

		buckets, jobs := map[float64]uint64{}, uint64(0)
		for i, launches := range t.Launches {
			if jobs += uint64(launches); i < len(child.LaunchBuckets) {
				buckets[child.LaunchBuckets[i]] = jobs
			}
		}
		out <- prometheus.MustNewConstHistogram(prometheus.NewDesc("fftq_launch_seconds", "The longest launch of each job.", nil, device), jobs, t.LaunchSeconds, buckets)
	}
	for _, s := range c.surveys() {
		emit(prometheus.GaugeValue, "queue_jobs", "Jobs stored, those being worked on too.", float64(s.Backlog), prometheus.Labels{"queue": s.Name})
		for _, kind := range []string{"jobs", "results"} {
			if stream := s.Streams[kind]; stream != nil {
				emit(prometheus.GaugeValue, "stream_fullness_ratio", "How full a stream is.", stream.Fullness, prometheus.Labels{"queue": s.Name, "stream": kind})
			}
		}
	}
}

// surveys leaves out a queue that cannot be looked up now.
func (c collector) surveys() (all []*queue.Survey) {
	conn := c.conn()
	if conn == nil || !conn.IsConnected() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	for _, name := range c.fleet.Config.Queues {
		if q, err := queue.New(conn, queue.Config{Name: name}); err == nil {
			if s, err := q.Survey(ctx); err == nil {
				all = append(all, s)
			}
		}
	}
	return all
}
