package queue

// A worker that cannot do a job says what the job needs. Workers that have it answer, however busy they are.

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Need is what a job asks of a worker.
type Need struct {
	Group    string   `json:"group"`
	Shares   []string `json:"shares,omitempty"`   // to read
	Writable string   `json:"writable,omitempty"` // the share of its output
	JobBytes int      `json:"job_bytes"`          // the least --max-job-bytes
	Memory   int      `json:"memory"`             // in bytes
}

// Key is equal for needs that differ only in their memory, which each worker estimates for its own device.
func (n *Need) Key() string {
	return hashToken(fmt.Sprintf("%q %q %q %d", n.Group, n.Shares, n.Writable, n.JobBytes))
}

// UnmetNeed is a worker's mark that it lacks something.
type UnmetNeed struct {
	Need
	Worker string `json:"worker"`
	Cause  string `json:"cause"`
}

// metToken stands in the place of a worker, in the mark that some worker meets a need.
const metToken = "met"

// MarkUnmet publishes an unmet need. Repeat it within its lifetime.
func (q *Queue) MarkUnmet(need UnmetNeed, lifetime time.Duration) {
	mark := q.newMark("needs."+need.Key()+"."+hashToken(need.Worker), lifetime)
	mark.Data, _ = json.Marshal(need) // plain values always encode
	q.sendMark(mark)
}

// MarkMet publishes that this worker meets a need. Repeat it within its lifetime.
func (q *Queue) MarkMet(need *Need, lifetime time.Duration) {
	q.sendMark(q.newMark("needs."+need.Key()+"."+metToken, lifetime))
}

// IsMet reports whether some worker has said that it meets a need.
func (m *Marks) IsMet(need *Need) bool { return m.needs[need.Key()+"."+metToken] }

// ReadUnmet returns the unmet needs among some marks. It downloads only those that
// its earlier answer lacks, and leaves out those that it cannot download now.
func (q *Queue) ReadUnmet(ctx context.Context, marks *Marks, earlier map[string]UnmetNeed) map[string]UnmetNeed {
	unmet := map[string]UnmetNeed{}
	for id := range marks.needs {
		if strings.HasSuffix(id, "."+metToken) {
			continue
		}
		need, isKnown := earlier[id]
		if !isKnown {
			err := q.request(ctx, func(ctx context.Context) error {
				mark, err := q.crashes.state.Load().handle.GetLastMsgForSubject(ctx, q.crashes.prefix+"needs."+id)
				if err != nil {
					return err
				}
				return json.Unmarshal(mark.Data, &need)
			})
			isKnown = err == nil
		}
		if isKnown {
			unmet[id] = need
		}
	}
	return unmet
}
