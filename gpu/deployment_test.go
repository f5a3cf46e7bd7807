//go:build cuda

package gpu

import (
	"bytes"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap/zapcore"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/internal/node/child"
	"github.com/fftq/fftq/internal/node/fleet"
	"github.com/fftq/fftq/internal/output/logs"
	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
	"github.com/fftq/fftq/worker"
)

// deployment is a server and a producer, with one log for the producer and the workers.
type deployment struct {
	*natstest.Server
	producer *producer.Producer
	log      logBuffer
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBuffer) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(data)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func newDeployment(t *testing.T) *deployment {
	t.Helper()
	s := &deployment{Server: natstest.Start(t, 0)}
	t.Cleanup(func() { t.Logf("the log:\n%s", &s.log) })
	var err error
	s.producer, err = producer.New(t.Context(), s.Connect(), producer.Options{Logger: logs.New(&s.log, zapcore.InfoLevel)})
	natstest.Must(t, err)
	t.Cleanup(s.producer.Close)
	return s
}

// background runs f until stop, which the test's end also calls.
func background(t *testing.T, f func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := f(ctx); err != nil {
			t.Errorf("the worker ended with: %v", err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// startWorker starts a worker in this process.
func (s *deployment) startWorker(t *testing.T, d device.Device) (stop func()) {
	conn := s.Connect()
	o := worker.Options{Device: device.Wrap(d), Logger: logs.New(&s.log, zapcore.InfoLevel)}
	return background(t, func(ctx context.Context) error { return worker.Run(ctx, conn, o) })
}

// startChildren does what `fftq worker --device 0` does.
func (s *deployment) startChildren(t *testing.T) (stop func()) {
	_, uuid, err := Identify(0)
	natstest.Must(t, err)
	f := &fleet.Fleet{
		Engine: fleet.Auto, Devices: []string{uuid}, Program: program(t, "fftq-cuda"), Log: logs.New(&s.log, zapcore.InfoLevel), Stderr: &s.log,
		Config: child.Config{Server: queue.Server{URL: s.JS.Conn().ConnectedUrl()}, Queues: []string{"default"}, AckWait: 10 * time.Second, DrainTimeout: 5 * time.Second},
	}
	return background(t, f.Run)
}

// submit sends the batch through the queue, checks its output, and returns the engines that its results name.
func (s *deployment) submit(t *testing.T, job *schema.Job) string {
	t.Helper()
	sizes, err := job.Sizes()
	natstest.Must(t, err)
	output := make([]byte, sizes.Arrays*sizes.OutBytes)
	engines := map[string]bool{}
	flagged := 0
	err = s.producer.Stream(natstest.Context(t), job, bytes.NewReader(job.Input.Data), func(p producer.Part) error {
		copy(output[p.First*sizes.OutBytes:], p.Output.Data)
		engines[p.Run.Engine] = true
		if slices.Max(p.Metrics.Status) != schema.ArrayOK {
			flagged++
			if flagged == 1 {
				t.Errorf("the part from array %d is flagged: %+v, %+v", p.First, p.Run, p.Metrics)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatalf("a batch of %v: %v", job.Input.Shape, err)
	}
	checkAgainstCPU(t, job, output)
	return strings.Join(slices.Sorted(maps.Keys(engines)), " ")
}

// checkAgainstCPU compares each array of the output with the CPU's.
func checkAgainstCPU(t *testing.T, job *schema.Job, output []byte) {
	t.Helper()
	host := cpu.New()
	unchecked := *job
	unchecked.Verify = schema.VerifyOff
	want, err := engine.New(host, host, engine.Options{}).Run(t.Context(), &unchecked, nil)
	natstest.Must(t, err)
	distance, limit := relativeError[float64], 1e-13
	if want.Output.DType == schema.Complex64 {
		distance, limit = relativeError[float32], 1e-5
	}
	arrays := len(want.Metrics.Status)
	size := len(want.Output.Data) / arrays
	for i := range arrays {
		if d := distance(output[i*size:][:size], want.Output.Data[i*size:][:size]); !(d < limit) {
			t.Fatalf("array %d of %v differs from the CPU's by %g", i, job.Input.Shape, d)
		}
	}
}

func relativeError[T device.Float](got, want []byte) float64 {
	var squares, energy float64
	wanted := device.View[T](want)
	for i, v := range device.View[T](got) {
		w := float64(wanted[i])
		squares += (float64(v) - w) * (float64(v) - w)
		energy += w * w
	}
	return math.Sqrt(squares / energy)
}
