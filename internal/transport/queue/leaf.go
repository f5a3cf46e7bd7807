package queue

// A message over the max_payload of either end breaks a leaf node's link, each time that it is sent again.
// A client knows only its own server's limit, so a queue's creator notes its own in the streams.

import (
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go/jetstream"
)

// payloadKey is the key of that note, in a stream's metadata.
const payloadKey = "fftq.max_payload"

// CheckPayload returns an error if the stream lies beyond a leaf node's link, and was created on a server with another max_payload.
func (q *Queue) CheckPayload(stream *jetstream.StreamInfo) error {
	creators, err := strconv.ParseInt(stream.Config.Metadata[payloadKey], 10, 64)
	own := q.conn.MaxPayload()
	if err != nil || creators == own || !q.isBeyondLink(stream.Cluster) {
		return nil //nolint:nilerr // a stream need not have the note
	}
	return fmt.Errorf("this leaf node's max_payload is %s, but queue %s was created on a server with %s; give both the same, or batches with large arrays will stall",
		humanize.IBytes(uint64(own)), q.Name, humanize.IBytes(uint64(creators)))
}

// isBeyondLink reports whether a stream is neither on the connected server nor in its cluster.
func (q *Queue) isBeyondLink(where *jetstream.ClusterInfo) bool {
	if where == nil || where.Leader == "" || where.Leader == q.conn.ConnectedServerName() {
		return false
	}
	return where.Name == "" || where.Name != q.conn.ConnectedClusterName()
}
