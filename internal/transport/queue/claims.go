package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrClaimed means that another worker has the job.
var ErrClaimed = errors.New("another worker has claimed the job")

// claim is what a delivery knows of its job's marks.
type claim struct {
	wasLoose bool // there were some before this delivery
	isRead   bool // they have been looked up
	hasMarks bool // there may be some to remove once the job is done
	// isUntouched means that every earlier delivery by the consumer was put off unstarted.
	isUntouched bool
}

// markSubject returns the subject of one of the job's marks, less the stream's prefix.
func (m *Message) markSubject(kind string) string {
	return fmt.Sprintf("jobs.%s.%d.%s", hashToken(GroupOf(m.Tag)), m.sequence, kind)
}

func (m *Message) putOffSubject(deliveries int) string {
	return m.markSubject(fmt.Sprint(putOffMark, deliveries))
}

func (m *Message) newClaimMark() *nats.Msg {
	return m.reader.queue.newMark(m.markSubject(claimMark), m.reader.AckWait())
}

// takeClaim returns ErrClaimed if the job has a claim already.
func (m *Message) takeClaim(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := withGrace(ctx) // a claim that is stored, with its answer unread, would hold the job up until it expires
	defer cancel()
	err := m.reader.queue.storeMark(ctx, m.newClaimMark(), jetstream.WithExpectLastSequencePerSubject(0))
	if hasCode(err, jetstream.JSErrCodeStreamWrongLastSequence) || hasCode(err, codeSequenceInProgress) {
		return ErrClaimed
	}
	m.claim.hasMarks = true
	m.holdsClaim.Store(err == nil)
	return err
}

// codeSequenceInProgress is a cluster's answer while another message of the subject is being replicated.
const codeSequenceInProgress jetstream.ErrorCode = 10164

// IsOutOfOrder reports whether the job was taken by a Picker, and not delivered by the consumer.
func (m *Message) IsOutOfOrder() bool { return m.delivery == nil }

// IsNew reports whether no worker is known to have had the job before.
func (m *Message) IsNew() bool { return m.Deliveries <= 1 && !m.claim.wasLoose }

// ReadMarks looks up the marks of a job that the consumer has delivered, and corrects its Attempt by them.
// It claims a job that a Picker could take. It returns ErrClaimed if another worker has the job.
// If the marks cannot be read, the job goes on as if it had none: at worst it runs twice, or alone.
func (m *Message) ReadMarks(ctx context.Context) error {
	found := m.lookUpMarks(ctx)
	if !m.claim.hasMarks {
		return nil
	}
	if found.isClaimed || errors.Is(m.takeClaim(ctx), ErrClaimed) {
		return ErrClaimed
	}
	return nil
}

// lookUpMarks returns the job's marks, and notes what they say of its earlier deliveries.
func (m *Message) lookUpMarks(ctx context.Context) jobMarks {
	marks, err := m.reader.queue.readMarks(ctx, m.markSubject("*"))
	if err != nil {
		return jobMarks{}
	}
	m.claim.isRead = true
	found, hasMarks := marks.jobs[hashToken(GroupOf(m.Tag))][m.sequence]
	if hasMarks {
		m.claim.hasMarks = true
		m.claim.wasLoose = true
		m.claim.isUntouched = found.putOffs >= m.Deliveries-1
		m.Attempt = max(1, m.Deliveries-found.putOffs) + found.taken
	}
	return found
}

// Withdraw gives up a job that has left its stream. If it is still there after all, it comes again.
func (m *Message) Withdraw() {
	const delay = time.Second // for a replica that is behind to catch up
	_ = m.reader.queue.tryBriefly(func(ctx context.Context) error {
		m.removeMarks(ctx)
		return ctx.Err()
	})
	if !m.IsOutOfOrder() {
		_ = m.delivery.NakWithDelay(delay) // if this is lost, the job comes again after AckWait
	}
}

// PutOff hands back a job that this worker has not started, so that this delivery will not count as an attempt.
// The consumer delivers it again after the delay. A Picker can take it at once.
func (m *Message) PutOff(delay time.Duration) {
	q := m.reader.queue
	_ = q.tryBriefly(func(ctx context.Context) error { // without its mark, the job is taken for one that crashed a worker
		m.retractTaken(ctx)
		if m.Deliveries > 1 && !m.claim.isRead {
			m.lookUpMarks(ctx)
		}
		if m.claim.isUntouched {
			m.markPutOff(ctx)
		}
		m.releaseClaim(ctx)
		return ctx.Err()
	})
	if !m.IsOutOfOrder() {
		_ = m.delivery.NakWithDelay(delay) // if this is lost, the job comes again after AckWait
	}
}

// retractTaken removes the mark that a Picker has taken the job, unless an earlier worker has left one too.
func (m *Message) retractTaken(ctx context.Context) {
	if m.IsOutOfOrder() && m.Attempt == 1 {
		m.reader.queue.removeMarks(ctx, m.markSubject(takenMark))
	}
}

// markPutOff replaces the mark of the delivery before by this one's.
func (m *Message) markPutOff(ctx context.Context) {
	q := m.reader.queue
	err := q.storeMark(ctx, q.newMark(m.putOffSubject(m.Deliveries), 0))
	if err == nil && m.Deliveries > 1 {
		q.removeMarks(ctx, m.putOffSubject(m.Deliveries-1))
	}
}

func (m *Message) releaseClaim(ctx context.Context) {
	if m.holdsClaim.Swap(false) {
		m.reader.queue.removeMarks(ctx, m.markSubject(claimMark))
	}
}

// removeMarks removes all the marks of a job that has left its stream.
func (m *Message) removeMarks(ctx context.Context) {
	m.holdsClaim.Store(false)
	if m.claim.hasMarks {
		m.reader.queue.removeMarks(ctx, m.markSubject("*"))
	}
}
