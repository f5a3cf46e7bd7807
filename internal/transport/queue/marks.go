package queue

// Beside crash records, FFT_MARKS_<queue> holds the marks by which workers agree on who does what.
// Most say all in their subjects, so that one request lists them. <group> is a hash, and <job> a position in the stream of jobs.
//
//	jobs.<group>.<job>.claim   a worker has the job; it renews this
//	jobs.<group>.<job>.taken   a worker has taken the job out of order; these count as the consumer's deliveries do
//	jobs.<group>.<job>.off<n>  the job was put off, unstarted, at each of the consumer's first n deliveries
//	wanted.<group>             a worker is taking the group's jobs out of order, or is about to
//	needs.<need>.<worker>      see Need

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	claimMark  = "claim"
	takenMark  = "taken"
	putOffMark = "off"
)

// hashToken returns a hash of a text that can be one token of a subject.
func hashToken(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// Marks are those that a queue had at one moment.
type Marks struct {
	now    time.Time                      // by the server's clock
	jobs   map[string]map[uint64]jobMarks // by the group's hash, and the job's position
	wanted map[string]bool                // by the group's hash
	needs  map[string]bool                // by <need>.<worker>
}

// jobMarks are the marks of one job.
type jobMarks struct {
	isClaimed bool
	taken     int
	putOffs   int // the highest n
}

func (q *Queue) readMarks(ctx context.Context, pattern string) (*Marks, error) {
	found, err := q.listSubjects(ctx, q.crashes, pattern)
	if err != nil {
		return nil, err
	}
	if found.counts == nil { // the stream was deleted
		if err := q.ensure(ctx, q.crashes); err != nil {
			return nil, err
		}
	}
	m := &Marks{now: found.now, jobs: map[string]map[uint64]jobMarks{}, wanted: map[string]bool{}, needs: map[string]bool{}}
	for subject, count := range found.counts {
		tokens := strings.Split(subject, ".")
		switch {
		case tokens[0] == "jobs" && len(tokens) == 4:
			m.addJobMark(tokens[1], tokens[2], tokens[3], count)
		case tokens[0] == "wanted" && len(tokens) == 2:
			m.wanted[tokens[1]] = true
		case tokens[0] == "needs" && len(tokens) == 3:
			m.needs[tokens[1]+"."+tokens[2]] = true
		}
	}
	return m, nil
}

func (m *Marks) addJobMark(group, position, kind string, count int) {
	sequence, err := strconv.ParseUint(position, 10, 64)
	if err != nil {
		return
	}
	if m.jobs[group] == nil {
		m.jobs[group] = map[uint64]jobMarks{}
	}
	job := m.jobs[group][sequence]
	switch kind {
	case claimMark:
		job.isClaimed = true
	case takenMark:
		job.taken = count
	default:
		deliveries, _ := strconv.Atoi(strings.TrimPrefix(kind, putOffMark)) // 0 for a kind that is not known
		job.putOffs = max(job.putOffs, deliveries)
	}
	m.jobs[group][sequence] = job
}

// MayBeClaimed reports whether a job of the group could have a claim, now or within moments.
func (m *Marks) MayBeClaimed(group string) bool {
	if len(m.jobs) == 0 && len(m.wanted) == 0 {
		return false
	}
	token := hashToken(group)
	return m.wanted[token] || m.jobs[token] != nil
}

func (m *Marks) hasLoose(group string) bool {
	if len(m.jobs) == 0 {
		return false
	}
	for _, job := range m.jobs[hashToken(group)] {
		if !job.isClaimed {
			return true
		}
	}
	return false
}

// Age returns how long the job had been stored, by the server's clock.
func (m *Marks) Age(job *Message) time.Duration { return m.now.Sub(job.stored) }

// RemoveLeftMarks removes the marks of the groups that have no jobs, such as cancelled ones.
func (q *Queue) RemoveLeftMarks(ctx context.Context, b *Backlog) {
	if len(b.Marks.jobs) == 0 || b.isPartial {
		return
	}
	present := map[string]bool{}
	for name := range b.Groups {
		present[hashToken(name)] = true
	}
	for group := range b.Marks.jobs {
		if !present[group] {
			q.removeMarks(ctx, "jobs."+group+".>")
		}
	}
}

// KeepsMarks reports whether marks can have lifetimes. They can unless someone else has created their stream.
func (q *Queue) KeepsMarks() bool { return q.crashes.state.Load().allowsTTL }

// newMark returns the message of a mark. With a lifetime of 0, it lasts as long as a crash record.
func (q *Queue) newMark(subject string, lifetime time.Duration) *nats.Msg {
	m := nats.NewMsg(q.crashes.prefix + subject)
	if lifetime > 0 {
		m.Header.Set(jetstream.MsgTTLHeader, (lifetime + time.Second - 1).Truncate(time.Second).String())
	}
	return m
}

// storeMark tries once.
func (q *Queue) storeMark(ctx context.Context, mark *nats.Msg, options ...jetstream.PublishOpt) error {
	if !q.conn.IsConnected() {
		return nats.ErrDisconnected
	}
	return q.request(ctx, func(ctx context.Context) error {
		_, err := q.js.PublishMsg(ctx, mark, append(options, jetstream.WithRetryAttempts(0))...)
		return err
	})
}

// sendMark does not wait for the server. It is for marks whose loss does little harm.
func (q *Queue) sendMark(mark *nats.Msg) {
	if q.conn.IsConnected() {
		_ = q.conn.PublishMsg(mark)
	}
}

// removeMarks tries once. What it leaves goes with its group, in RemoveLeftMarks.
func (q *Queue) removeMarks(ctx context.Context, pattern string) {
	if !q.conn.IsConnected() {
		return
	}
	_ = q.request(ctx, func(ctx context.Context) error {
		return q.crashes.state.Load().handle.Purge(ctx, jetstream.WithPurgeSubject(q.crashes.prefix+pattern))
	})
}
