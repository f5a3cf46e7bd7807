package monitor

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/fftq/fftq/internal/node/child"
	"github.com/fftq/fftq/internal/node/fleet"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// surveyTimeout limits how long a scrape waits for the server.
const surveyTimeout = 3 * time.Second

// collector gives Prometheus the metrics of a fleet's devices and queues.
type collector struct {
	fleet       *fleet.Fleet
	currentConn func() *nats.Conn
}

// Describe sends no descriptions, since the devices are not known in advance.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	for _, status := range c.fleet.Statuses() {
		collectDevice(out, status)
	}
	for _, survey := range c.surveyQueues() {
		collectQueue(out, survey)
	}
}

func collectDevice(out chan<- prometheus.Metric, status fleet.DeviceStatus) {
	counters := &status.Counters
	device := prometheus.Labels{"device": status.Label}
	deviceAnd := func(name, value string) prometheus.Labels {
		return prometheus.Labels{"device": status.Label, name: value}
	}

	// Every series is there from the start, at 0. Otherwise Prometheus would miss its first increase.
	for _, outcome := range []schema.Status{schema.OK, schema.Flagged, schema.Failed} {
		out <- counter("fftq_jobs_total", "Jobs answered.", counters.Jobs[outcome], deviceAnd("outcome", string(outcome)))
	}
	for _, code := range []schema.Code{schema.BadJob, schema.Unsupported, schema.TooLarge, schema.NotFound, schema.Denied, schema.DeviceError, schema.Poisoned} {
		out <- counter("fftq_errors_total", "Failed jobs, by their error.", counters.Errors[code], deviceAnd("code", string(code)))
	}
	out <- counter("fftq_arrays_total", "Arrays computed; a piece of a long signal counts as one.", counters.Arrays, device)
	out <- counter("fftq_flagged_arrays_total", "Those whose status is not 0.", counters.Flagged, device)
	out <- counter("fftq_bytes_total", "Bytes of samples.", counters.InBytes, deviceAnd("direction", "in"))
	out <- counter("fftq_bytes_total", "Bytes of samples.", counters.OutBytes, deviceAnd("direction", "out"))
	out <- counter("fftq_restarts_total", "Times that the worker of the device was started again.", status.Restarts, device)

	ready := 0.0
	if status.Ready {
		ready = 1
	}
	out <- gauge("fftq_device_ready", "1 while the device takes jobs.", ready, device)
	out <- gauge("fftq_device_busy_ratio", "The share of the last 10 s for which the device was busy.", status.BusyShare, device)
	out <- launchHistogram(counters, device)
}

func launchHistogram(counters *child.Counters, labels prometheus.Labels) prometheus.Metric {
	// Prometheus's buckets are cumulative, and the one with no upper bound is implied.
	buckets := map[float64]uint64{}
	var jobs uint64
	for i, count := range counters.Launches {
		jobs += uint64(count)
		if i < len(child.LaunchBuckets) {
			buckets[child.LaunchBuckets[i]] = jobs
		}
	}
	desc := prometheus.NewDesc("fftq_launch_seconds", "The longest launch of each job.", nil, labels)
	return prometheus.MustNewConstHistogram(desc, jobs, counters.LaunchSeconds, buckets)
}

func collectQueue(out chan<- prometheus.Metric, survey *queue.Survey) {
	out <- gauge("fftq_queue_jobs", "Jobs stored, those being worked on too.", float64(survey.Backlog), prometheus.Labels{"queue": survey.Name})
	writable := 1.0
	if survey.Problem != "" {
		writable = 0
	}
	out <- gauge("fftq_queue_writable", "1 unless the server cannot write the queue's streams.", writable, prometheus.Labels{"queue": survey.Name})
	for _, kind := range []string{"jobs", "results"} {
		if stream := survey.Streams[kind]; stream != nil {
			labels := prometheus.Labels{"queue": survey.Name, "stream": kind}
			out <- gauge("fftq_stream_fullness_ratio", "How full a stream is.", stream.Fullness, labels)
		}
	}
}

// surveyQueues looks up the fleet's queues. It leaves out any that cannot be looked up now.
func (c collector) surveyQueues() []*queue.Survey {
	conn := c.currentConn()
	if conn == nil || !conn.IsConnected() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), surveyTimeout)
	defer cancel()
	var surveys []*queue.Survey
	for _, name := range c.fleet.Config.Queues {
		if survey, err := surveyQueue(ctx, conn, name); err == nil {
			surveys = append(surveys, survey)
		}
	}
	return surveys
}

func counter(name, help string, value int, labels prometheus.Labels) prometheus.Metric {
	return prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.CounterValue, float64(value))
}

func gauge(name, help string, value float64, labels prometheus.Labels) prometheus.Metric {
	return prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
}
