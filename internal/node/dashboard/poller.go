package dashboard

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/node/monitor"
	"github.com/fftq/fftq/internal/transport/queue"
)

const (
	// shortestPause is the least time between two looks at the server, however many viewers ask.
	shortestPause = 700 * time.Millisecond
	// pausePerWorker spares a large fleet, in which every worker answers every look.
	pausePerWorker = 5 * time.Millisecond
	// idlePause is the time between looks while nobody asks. It keeps the history whole.
	idlePause = speedWindow - time.Second
	// freshFor is the age up to which a status is served. A viewer then waits for the next one.
	freshFor = 3 * time.Second
)

// poller looks at the server for all viewers.
type poller struct {
	server queue.Server
	queues []string
	asked  chan struct{} // holds a value if a viewer has asked since the last look began

	// These belong to run.
	conn    *nats.Conn
	watcher *monitor.Watcher
	memory  *memory

	mu     sync.Mutex
	latest *snapshot
}

// snapshot is the outcome of one look.
type snapshot struct {
	json     []byte
	err      error
	at       time.Time
	replaced chan struct{} // is closed when there is a newer one
}

func newPoller(server queue.Server, queues []string) *poller {
	return &poller{
		server: server,
		queues: queues,
		asked:  make(chan struct{}, 1),
		memory: newMemory(server.String()),
		latest: &snapshot{replaced: make(chan struct{})},
	}
}

// connect tries once, unless there is a connection. That reconnects by itself, until the server refuses its credentials.
func (p *poller) connect() error {
	if p.conn != nil && !p.conn.IsClosed() {
		return nil
	}
	conn, err := queue.Dial(p.server, zap.NewNop()) // the page says what goes wrong
	if err != nil {
		return err
	}
	p.conn = conn
	p.watcher = monitor.NewWatcher(conn, p.queues)
	return nil
}

func (p *poller) close() {
	if p.conn != nil {
		p.conn.Close()
	}
}

func (p *poller) run(ctx context.Context) {
	for ctx.Err() == nil {
		status := p.look(ctx)
		p.publish(status)

		idle := time.After(idlePause)
		select {
		case <-time.After(shortestPause + time.Duration(len(status.Workers))*pausePerWorker):
		case <-ctx.Done():
		}
		select {
		case <-p.asked:
		case <-idle:
		case <-ctx.Done():
		}
	}
}

func (p *poller) look(ctx context.Context) *Status {
	if err := p.connect(); err != nil {
		return p.memory.loseServer(err, time.Now())
	}
	report, err := p.watcher.Look(ctx)
	if err != nil {
		return p.memory.loseServer(err, time.Now())
	}
	return p.memory.update(report, time.Now())
}

func (p *poller) publish(status *Status) {
	next := &snapshot{at: time.Now(), replaced: make(chan struct{})}
	next.json, next.err = json.Marshal(status)
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.latest.replaced)
	p.latest = next
}

func (p *poller) current() *snapshot {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.latest
}

// status returns the JSON of a fresh Status.
func (p *poller) status(ctx context.Context) ([]byte, error) {
	latest := p.current()
	select {
	case p.asked <- struct{}{}:
	default:
	}
	if time.Since(latest.at) > freshFor {
		select {
		case <-latest.replaced:
			latest = p.current()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return latest.json, latest.err
}
