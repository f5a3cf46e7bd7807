// Package queue is the only place that names NATS subjects, streams and consumers.
// Its calls retry through passing trouble, such as a server's restart, a leader
// change or a full stream, until their context ends.
package queue

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/transport/flow"
)

// DefaultName is the queue that is used when none is named.
const DefaultName = "default"

// Config names a queue, and says how to create its streams if they are missing.
type Config struct {
	Name string
	// Domain is the JetStream domain that holds the streams. By default it is the one that
	// Dial was given for the connection, or else that of the connected server.
	Domain string
	// StreamBytes, if not 0, is also the size to which a smaller stream is enlarged.
	StreamBytes int64
	// BlobBytes, if not 0, is the least size of the two streams of blobs, which Open then creates too.
	BlobBytes int64
	Replicas  int
	InMemory  bool
	Log       *zap.Logger
}

// Queue is one queue on one connection.
type Queue struct {
	Name string

	// Inputs and Outputs hold the arrays of jobs and of results that are too large for a message.
	// They are two streams, because in one the inputs could leave no space for their own outputs.
	Inputs, Outputs Blobs

	config  Config
	conn    *nats.Conn
	js      jetstream.JetStream
	jobs    *stream
	results *stream
	crashes *stream
	batches batchLog

	hasManyTags atomic.Bool // as of the last Backlog

	// Each window bounds what waits on the link, so that small requests and pings are not stuck behind it for long.
	uploading   *flow.Window // jobs and their blobs that are published and not yet acknowledged
	answering   *flow.Window // the same for results
	downloading *flow.Window // chunks of blobs that are asked for
	calling     *flow.Window

	mayCall, mayOffer permission
	trials            subjectTrials
	sweeps            atomic.Bool // RemoveAbandoned has been called
	isNewFileDenied   atomic.Bool // see tryNewFile

	lastTimeout  atomic.Pointer[time.Time] // when tryBriefly last got no answer
	lastWarnings sync.Map                  // when warnWaiting last logged each message, as a time.Time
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

// CheckTag refuses a tag that is too long, or that would mean something else in a subject.
func CheckTag(tag string) error {
	if len(tag) > MaxTagBytes {
		return fmt.Errorf("the tag has %d bytes; at most %d are allowed", len(tag), MaxTagBytes)
	}
	if !validTag.MatchString(tag) {
		return fmt.Errorf("the tag %.64q must be words joined by dots, with no space, * or >", tag)
	}
	return nil
}

// DetachedPrefix is followed by a detached batch's id to make the batch's tag.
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
// If they do not fit in the server's store, the error is ErrNoSpace.
func Open(ctx context.Context, conn *nats.Conn, c Config) (*Queue, error) {
	q, err := New(conn, c)
	if err != nil {
		return nil, err
	}
	// Check the version first: an old server would create the streams without the settings that it does not know.
	if err := q.retry(ctx, func() error { return CheckServer(conn) }); err != nil {
		return nil, err
	}
	return q, q.retry(ctx, func() error { return q.ensureAll(ctx) })
}

// New returns a queue without looking its streams up or creating them.
// Such a queue supports only Stored, Unattended, Names, Survey, Probe and Empty.
func New(conn *nats.Conn, c Config) (*Queue, error) {
	c.Name = cmp.Or(c.Name, DefaultName)
	c.Log = cmp.Or(c.Log, zap.NewNop())
	if err := CheckName(c.Name); err != nil {
		return nil, err
	}
	if c.StreamBytes != 0 && c.StreamBytes < MinStreamBytes {
		return nil, fmt.Errorf("a stream of %d bytes is too small; --stream-bytes must be at least %d", c.StreamBytes, MinStreamBytes)
	}
	c.Domain = cmp.Or(c.Domain, domainOf(conn))
	js, err := newJetStream(conn, c.Domain)
	if err != nil {
		return nil, err
	}
	q := &Queue{
		Name:    c.Name,
		config:  c,
		conn:    conn,
		js:      js,
		jobs:    newStream("jobs", c.Name),
		results: newStream("results", c.Name),
		crashes: newStream("marks", c.Name),
		batches: batchLog{stream: newStream("batches", c.Name), permissions: map[string]*permission{}},

		uploading:   newLinkWindow(minOnLink),
		answering:   newLinkWindow(2 * minOnLink), // their acknowledgements wait behind the jobs that are arriving
		downloading: newLinkWindow(minOnLink),
		calling:     newLinkWindow(minOnLink),
	}
	q.Inputs = Blobs{queue: q, stream: newStream("inputs", c.Name)}
	q.Outputs = Blobs{queue: q, stream: newStream("outputs", c.Name)}
	q.Inputs.stream.minBytes.Store(c.BlobBytes)
	q.Outputs.stream.minBytes.Store(c.BlobBytes)
	return q, nil
}

const (
	// firstLinkBytes is about a second on the slowest link that fftq is made for, of 2 Mbit/s.
	firstLinkBytes = 256 << 10
	// maxLinkBytes keeps a fast link busy without flooding the server.
	maxLinkBytes = 16 << 20
	// minOnLink is how many messages may always be on their way, so that one travels while another is answered.
	minOnLink = 2
)

func newLinkWindow(minCount int) *flow.Window {
	return flow.NewWindow(flow.Limits{FirstBytes: firstLinkBytes, MaxBytes: maxLinkBytes, MinCount: minCount})
}

// stream is one of a queue's streams.
type stream struct {
	name     string
	prefix   string                      // of its subjects, up to the tag
	state    atomic.Pointer[streamState] // nil until it has been looked up
	minBytes atomic.Int64                // the size that the largest blob so far has needed
}

func newStream(kind, queue string) *stream {
	return &stream{name: "FFT_" + strings.ToUpper(kind) + "_" + queue, prefix: "fft." + kind + "." + queue + "."}
}

// Watch passes the queue's results to f as they are published, and removes none.
func Watch(conn *nats.Conn, queue string, f func(tag string, data []byte)) (*nats.Subscription, error) {
	prefix := newStream("results", queue).prefix
	return conn.Subscribe(prefix+">", func(m *nats.Msg) { f(strings.TrimPrefix(m.Subject, prefix), m.Data) })
}
