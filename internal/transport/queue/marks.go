package queue

import (
	"context"
	"crypto/rand"
	"time"
)

// Marks count the workers that died with a job. The number of deliveries cannot:
// it also counts hand-backs, and the deaths that the job's neighbours caused.
const (
	marksBytes = 1 << 20
	marksAge   = 7 * 24 * time.Hour
)

// Mark is one worker's record that it is about to run a job.
type Mark struct {
	queue    *Queue
	job, own string
}

// Mark stores a mark for the job, and returns how many others it has.
func (q *Queue) Mark(ctx context.Context, job *Message) (m *Mark, others int, err error) {
	m = &Mark{q, job.Token(), job.Token() + "." + rand.Text()}
	marks, err := q.listSurely(ctx, q.marks, m.job+".*")
	if err == nil {
		_, err = q.publish(ctx, q.marks, m.own, m.own, nil, 0)
	}
	return m, len(marks), err
}

// Remove removes this mark, also after ctx has ended.
func (m *Mark) Remove(ctx context.Context) { _ = m.queue.tidy(ctx, m.queue.marks, m.own) } // one stray mark condemns no job

// RemoveAll removes all the job's marks.
func (m *Mark) RemoveAll(ctx context.Context) { _ = m.queue.tidy(ctx, m.queue.marks, m.job+".*") } // they expire
