// Package queue is the only place that names NATS subjects, streams and
// consumers. Its calls ride out what passes, such as a server's restart, a
// leader change or a full stream, until their context ends.
package queue

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
)

// DefaultName is the queue of those who name none.
const DefaultName = "default"

// Config names a queue, and says how to create its streams if they are missing.
type Config struct {
	Name string
	// StreamBytes, if not 0, is also the size to which a smaller stream is enlarged.
	StreamBytes int64
	Replicas    int
	InMemory    bool
	Log         *zap.Logger
}

// Queue is one queue on one connection.
type Queue struct {
	Config
	conn    *nats.Conn
	js      jetstream.JetStream
	jobs    *stream
	results *stream
	marks   *stream

	// Inputs and Outputs hold the arrays of jobs and of results that are too large for a message.
	// They are two streams, or else inputs could block their own outputs.
	Inputs, Outputs Blobs

	sending    *semaphore.Weighted // bytes published and not yet acknowledged
	patience   atomic.Int64        // how long to wait for that acknowledgement, as a time.Duration
	unanswered atomic.Pointer[time.Time]
	lastNote   atomic.Pointer[note]
}

var (
	validName = regexp.MustCompile(`^[a-z0-9_-]{1,64}$`)
	validTag  = regexp.MustCompile(`^[^.*>\s\pC]+(\.[^.*>\s\pC]+)*$`)
)

// MaxTagBytes keeps a subject well inside the line that a server will read.
const MaxTagBytes = 1024

// CheckName refuses a queue's name that would mean something else in a subject.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("the queue's name %q must be 1 to 64 of a-z, 0-9, _ and -", name)
	}
	return nil
}

// CheckTag does the same for a tag.
func CheckTag(tag string) error {
	if len(tag) > MaxTagBytes {
		return fmt.Errorf("the tag has %d bytes; at most %d are allowed", len(tag), MaxTagBytes)
	}
	if !validTag.MatchString(tag) {
		return fmt.Errorf("the tag %.64q must be words joined by dots, with no space, * or >", tag)
	}
	return nil
}

// DetachedPrefix begins the tag of a detached batch, which its id ends.
const DetachedPrefix = "detached."

var validID = regexp.MustCompile(`^[a-z2-7]{26}$`)

// DetachedTag returns the tag of the batch with an id.
func DetachedTag(id string) (string, error) {
	if !validID.MatchString(id) {
		return "", fmt.Errorf("%.64q is not a batch's id, which is 26 small letters and digits", id)
	}
	return DetachedPrefix + id, nil
}

// Open looks the queue's streams up, and creates those that are missing.
func Open(ctx context.Context, conn *nats.Conn, c Config) (*Queue, error) {
	q, err := New(conn, c)
	if err != nil {
		return nil, err
	}
	// An old server is refused before it gets streams that lack settings it does not know.
	if err := q.retry(ctx, func() error { return CheckServer(conn) }); err != nil {
		return nil, err
	}
	return q, q.Refresh(ctx)
}

// New returns a queue that has looked nothing up, and so is good only for Stored, Unattended and what survey.go has.
func New(conn *nats.Conn, c Config) (*Queue, error) {
	c.Name, c.Log = cmp.Or(c.Name, DefaultName), cmp.Or(c.Log, zap.NewNop())
	if err := CheckName(c.Name); err != nil {
		return nil, err
	}
	if c.StreamBytes != 0 && c.StreamBytes < MinStreamBytes {
		return nil, fmt.Errorf("a stream of %d bytes is too small; --stream-bytes must be at least %d", c.StreamBytes, MinStreamBytes)
	}
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	q := &Queue{
		Config: c, conn: conn, js: js, sending: semaphore.NewWeighted(maxSendingBytes),
		jobs: newStream("jobs", c.Name), results: newStream("results", c.Name), marks: newStream("marks", c.Name),
	}
	q.Inputs, q.Outputs = Blobs{q, newStream("inputs", c.Name)}, Blobs{q, newStream("outputs", c.Name)}
	q.patience.Store(int64(requestWait))
	return q, nil
}

// stream is one of a queue's streams.
type stream struct {
	name    string
	prefix  string // of its subjects, up to the tag
	current atomic.Pointer[streamState]
	least   atomic.Int64 // the size that the largest blob so far has needed
}

func newStream(kind, queue string) *stream {
	return &stream{name: "FFT_" + strings.ToUpper(kind) + "_" + queue, prefix: "fft." + kind + "." + queue + "."}
}

// Watch passes the queue's results to f as they are published, and removes none.
func Watch(conn *nats.Conn, queue string, f func(tag string, data []byte)) (*nats.Subscription, error) {
	prefix := newStream("results", queue).prefix
	return conn.Subscribe(prefix+">", func(m *nats.Msg) { f(strings.TrimPrefix(m.Subject, prefix), m.Data) })
}
