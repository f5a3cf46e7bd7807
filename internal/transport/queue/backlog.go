package queue

// A worker looks at what its queue holds several times a second. So nothing in this file tries twice.

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// releasedTag matches the tags of the producers of 0.1.0, in Go and in Python.
var releasedTag = regexp.MustCompile(`^([A-Z2-7]{26}|[0-9a-f]{32})\.[0-9]+$`)

// GroupOf returns the group to which workers give a tag's turns. It is what
// all the tags of one of fftq's producers begin with, so that it has one share. Any other tag is its own group.
func GroupOf(tag string) string {
	if !IsProducers(tag) {
		if match := releasedTag.FindStringSubmatch(tag); match != nil {
			return match[1]
		}
		return tag
	}
	name := strings.IndexByte(tag, '.') + 1
	if end := strings.IndexByte(tag[name:], '.'); end >= 0 {
		return tag[:name+end]
	}
	return tag
}

// IsProducers reports whether a tag, or a group, begins as those of fftq's own producers do.
func IsProducers(tag string) bool {
	return strings.HasPrefix(tag, attachedPrefix) || strings.HasPrefix(tag, DetachedPrefix)
}

// Backlog is what a queue held at one moment, by the word of its streams' leaders.
type Backlog struct {
	// Began is before the moment, by this machine's clock.
	Began time.Time
	// Tags counts the jobs of each tag, those being worked on too.
	Tags   map[string]int
	Groups map[string]Group
	Marks  *Marks
}

// Group is the jobs of one group in a Backlog.
type Group struct {
	Name string
	Jobs int
	// HasLoose means that some of them were put off, or have lost their worker, and have no claim.
	HasLoose bool

	pattern string // matches its tags
}

// Backlog looks at the queue.
func (q *Queue) Backlog(ctx context.Context) (*Backlog, error) {
	b := &Backlog{Began: time.Now(), Groups: map[string]Group{}}
	// The marks come first. So a mark whose group has no jobs is left over, and not that of a job that is new.
	marks, err := q.readMarks(ctx, ">")
	if err != nil {
		return nil, err
	}
	b.Marks = marks
	b.Tags, _, err = q.listSubjects(ctx, q.jobs, ">")
	if err != nil {
		return nil, err
	}
	for tag, jobs := range b.Tags {
		name := GroupOf(tag)
		g, isKnown := b.Groups[name]
		if !isKnown {
			g = Group{Name: name, HasLoose: marks.hasLoose(name)}
		}
		g.Jobs += jobs
		if tag != name {
			g.pattern = name + ".>"
		} else if g.pattern == "" {
			g.pattern = name
		}
		b.Groups[name] = g
	}
	return b, nil
}

// listSubjects is countBySubject in a single request. It also returns the server's time. For a missing stream, counts is nil.
func (q *Queue) listSubjects(ctx context.Context, s *stream, pattern string) (counts map[string]int, now time.Time, err error) {
	request, _ := json.Marshal(map[string]string{"subjects_filter": s.prefix + pattern}) // plain values always encode
	var answer struct {
		jetstream.StreamInfo
		Total int
		Error *jetstream.APIError
	}
	err = q.request(ctx, func(ctx context.Context) error {
		if !q.conn.IsConnected() {
			return nats.ErrDisconnected
		}
		reply, err := q.conn.RequestWithContext(ctx, q.apiSubject("STREAM.INFO."+s.name), request)
		if err != nil {
			return err
		}
		return json.Unmarshal(reply.Data, &answer)
	})
	switch cluster := answer.Cluster; {
	case err != nil:
		return nil, now, err
	case answer.Error != nil && answer.Error.ErrorCode == jetstream.JSErrCodeStreamNotFound:
		return nil, now, nil
	case answer.Error != nil:
		return nil, now, answer.Error
	case cluster != nil && len(cluster.Replicas) > 0 && cluster.Leader == "":
		return nil, now, nats.ErrTimeout // with no leader any replica answers, however far behind
	case answer.Total > len(answer.State.Subjects):
		return nil, now, fmt.Errorf("%s has %d subjects, which is more than the server lists at once", s.name, answer.Total)
	}
	counts = make(map[string]int, len(answer.State.Subjects))
	for subject, count := range answer.State.Subjects {
		counts[strings.TrimPrefix(subject, s.prefix)] = int(count)
	}
	return counts, answer.TimeStamp, nil
}

// TagIsGone reports whether the stream's leader says that the job's tag has no jobs left. Unlike Gone, it downloads no job.
func (m *Message) TagIsGone(ctx context.Context) bool {
	counts, _, err := m.reader.queue.listSubjects(ctx, m.reader.stream, m.Tag)
	return err == nil && len(counts) == 0
}

// Undelivered counts the messages that the reader's consumer has not yet delivered to anyone.
func (r *Reader) Undelivered(ctx context.Context) (int, error) {
	info, err := r.queue.consumerInfo(ctx, r.stream, r.config.Durable)
	if err != nil {
		return 0, err
	}
	return int(info.NumPending), nil
}
