package queue

import (
	"context"
	"crypto/rand"
	"time"
)

// The limits of the stream of crash records, whose released name is FFT_MARKS_<queue>.
const (
	crashStreamBytes = 1 << 20
	crashRecordAge   = 7 * 24 * time.Hour
)

// CrashRecord says that one worker has started a job. The worker removes the record if it survives,
// so the records that remain count the workers that died with the job. The number of deliveries
// cannot: it also counts hand-backs, and crashes that other jobs caused.
type CrashRecord struct {
	queue *Queue
	job   string // the first token of the subject, which all records of the job share
	id    string // the whole subject, less the stream's prefix
}

// CountCrashes returns how many records a job has.
func (q *Queue) CountCrashes(ctx context.Context, job *Message) (int, error) {
	records, err := q.countBySubject(ctx, q.crashes, job.Token()+".*")
	return len(records), err
}

// AddCrashRecord stores a record for the job.
// It returns the record even with an error, because the server may have stored it all the same.
func (q *Queue) AddCrashRecord(ctx context.Context, job *Message) (*CrashRecord, error) {
	record := &CrashRecord{queue: q, job: job.Token(), id: job.Token() + "." + rand.Text()}
	_, err := q.publish(ctx, q.crashes, record.id, record.id, nil, 0)
	return record, err
}

// Remove removes this record, also after ctx has ended.
func (r *CrashRecord) Remove(ctx context.Context) {
	_ = r.queue.purge(ctx, r.queue.crashes, r.id) // one stray record is too few to get a job refused
}

// RemoveAll removes all the records of the job.
func (r *CrashRecord) RemoveAll(ctx context.Context) {
	_ = r.queue.purge(ctx, r.queue.crashes, r.job+".*") // they expire
}
