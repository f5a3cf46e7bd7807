package queue

// A worker looks at what its queue holds several times a second. So nothing in this file tries twice.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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

// IsBatch reports whether a tag is that of one of fftq's producers, of any version. Others are plain tags.
func IsBatch(tag string) bool { return IsProducers(tag) || releasedTag.MatchString(tag) }

// ManyTags is the number of tags from which listing them is a load on the server. A plain client may give each job a tag of its own.
const ManyTags = 1000

// unlistedGroup stands for all the jobs whose tags were not listed. It is no valid tag, so it is never picked.
const unlistedGroup = "*"

// Backlog is what a queue held at one moment, by the word of its streams' leaders.
type Backlog struct {
	// Began is before the moment, by this machine's clock.
	Began time.Time
	// Tags counts the jobs of each tag, those being worked on too. Of a queue with ManyTags, it has only those that IsProducers.
	Tags   map[string]int
	Groups map[string]Group
	Marks  *Marks

	isPartial bool // the queue has ManyTags
}

// Group is the jobs of one group in a Backlog.
type Group struct {
	Name    string
	Jobs    int
	IsBatch bool
	// HasLoose means that some of them were put off, or have lost their worker, and have no claim.
	HasLoose bool

	pattern string // matches its tags
}

// LacksTag reports whether a tag is known to have had no jobs.
func (b *Backlog) LacksTag(tag string) bool { return b.Tags[tag] == 0 && b.covers(tag) }

// LacksGroup is LacksTag for a group.
func (b *Backlog) LacksGroup(name string) bool { return b.Groups[name].Jobs == 0 && b.covers(name) }

func (b *Backlog) covers(tag string) bool { return !b.isPartial || IsProducers(tag) }

// Backlog looks at the queue.
func (q *Queue) Backlog(ctx context.Context) (*Backlog, error) {
	b := &Backlog{Began: time.Now(), Tags: map[string]int{}, Groups: map[string]Group{}, isPartial: q.hasManyTags.Load()}
	// The marks come first. So a mark whose group has no jobs is left over, and not that of a job that is new.
	marks, err := q.readMarks(ctx, ">")
	if err != nil {
		return nil, err
	}
	b.Marks = marks

	patterns := []string{">"}
	if b.isPartial {
		patterns = []string{attachedPrefix + ">", DetachedPrefix + ">"}
	}
	var found listing
	for _, pattern := range patterns {
		found, err = q.listSubjects(ctx, q.jobs, pattern)
		if found.counts != nil || errors.Is(err, errTooManySubjects) {
			q.hasManyTags.Store(found.allSubjects >= ManyTags)
		}
		if err != nil {
			return nil, err
		}
		maps.Copy(b.Tags, found.counts)
	}

	unlisted := found.allMessages
	for tag, jobs := range b.Tags {
		b.addToGroup(tag, jobs)
		unlisted -= jobs
	}
	if b.isPartial && unlisted > 0 {
		b.addToGroup(unlistedGroup, unlisted)
	}
	return b, nil
}

func (b *Backlog) addToGroup(tag string, jobs int) {
	name := GroupOf(tag)
	g, isKnown := b.Groups[name]
	if !isKnown {
		g = Group{Name: name, IsBatch: IsBatch(tag), HasLoose: b.Marks.hasLoose(name)}
	}
	g.Jobs += jobs
	if tag != name {
		g.pattern = name + ".>"
	} else if g.pattern == "" {
		g.pattern = name
	}
	b.Groups[name] = g
}

// listing is the subjects of a stream that match a pattern.
type listing struct {
	counts map[string]int // of their messages; nil if the stream is missing
	now    time.Time      // by the server's clock

	allSubjects, allMessages int // of the whole stream
}

var errTooManySubjects = errors.New("more than the server lists at once")

// listSubjects is countBySubject in a single request. With errTooManySubjects, it still returns the whole stream's figures.
func (q *Queue) listSubjects(ctx context.Context, s *stream, pattern string) (listing, error) {
	request, _ := json.Marshal(map[string]string{"subjects_filter": s.prefix + pattern}) // plain values always encode
	var answer struct {
		jetstream.StreamInfo
		Total int
		Error *jetstream.APIError
	}
	err := q.request(ctx, func(ctx context.Context) error {
		if !q.conn.IsConnected() {
			return nats.ErrDisconnected
		}
		reply, err := q.conn.RequestWithContext(ctx, q.apiSubject("STREAM.INFO."+s.name), request)
		if err != nil {
			return err
		}
		return json.Unmarshal(reply.Data, &answer)
	})
	found := listing{now: answer.TimeStamp, allSubjects: int(answer.State.NumSubjects), allMessages: int(answer.State.Msgs)}
	switch cluster := answer.Cluster; {
	case err != nil:
		return listing{}, err
	case answer.Error != nil && answer.Error.ErrorCode == jetstream.JSErrCodeStreamNotFound:
		return listing{}, nil
	case answer.Error != nil:
		return listing{}, answer.Error
	case cluster != nil && len(cluster.Replicas) > 0 && cluster.Leader == "":
		return listing{}, nats.ErrTimeout // with no leader any replica answers, however far behind
	case answer.Total > len(answer.State.Subjects):
		return found, fmt.Errorf("%s has %d subjects, which is %w", s.name, answer.Total, errTooManySubjects)
	}
	found.counts = make(map[string]int, len(answer.State.Subjects))
	for subject, count := range answer.State.Subjects {
		found.counts[strings.TrimPrefix(subject, s.prefix)] = int(count)
	}
	return found, nil
}

// TagIsGone reports whether the stream's leader says that the job's tag has no jobs left. Unlike Gone, it downloads no job.
func (m *Message) TagIsGone(ctx context.Context) bool {
	found, err := m.reader.queue.listSubjects(ctx, m.reader.stream, m.Tag)
	return err == nil && len(found.counts) == 0
}

// Undelivered counts the messages that the reader's consumer has not yet delivered to anyone.
func (r *Reader) Undelivered(ctx context.Context) (int, error) {
	info, err := r.queue.consumerInfo(ctx, r.stream, r.config.Durable)
	if err != nil {
		return 0, err
	}
	return int(info.NumPending), nil
}
