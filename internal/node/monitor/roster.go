package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/fftq/fftq/internal/transport/queue"
)

// roster finds out whether a queue has workers, and what they lack for sharing. It is for one goroutine at a time.
//
// A queue's consumer cannot tell a busy worker of 0.1.0 from one that has ended with jobs in hand, and a roll call
// cannot tell whether all workers answer it. The workers' reports can, for a user who may ask for them.
type roster struct {
	conn    *nats.Conn
	workers []Worker
	isKnown bool
	asked   time.Time
}

// rosterLasts is how long the workers' reports are reused. Collecting them takes at least nextAnswerWait.
const rosterLasts = 5 * time.Second

// readyWorkers returns those that take a queue's jobs. isKnown is false if this user cannot find out.
func (r *roster) readyWorkers(ctx context.Context, q *queue.Queue) (ready []Worker, isKnown bool) {
	if time.Since(r.asked) > rosterLasts {
		err := q.MayPublish(ctx, micro.APIPrefix+".STATS."+serviceName)
		if err == nil {
			r.workers, err = findWorkers(ctx, r.conn)
		}
		r.isKnown = err == nil
		r.asked = time.Now()
	}
	for _, w := range r.workers {
		if w.Ready && !w.Draining && slices.Contains(w.Queues, q.Name) {
			ready = append(ready, w)
		}
	}
	return ready, r.isKnown
}

// attend is like Queue.Attend. It also says, in a sentence each, which permission, stream or workers the queue lacks for sharing.
// noRecords is why the queue's stream of batches cannot be used, or nil.
func (r *roster) attend(ctx context.Context, q *queue.Queue, noRecords error) (workers queue.Attendance, missing []string) {
	workers, _ = q.Attend(ctx)
	if workers == queue.SilentWorkers {
		if ready, isKnown := r.readyWorkers(ctx, q); isKnown && len(ready) == 0 {
			workers = queue.NoWorker
		}
	}
	if errors.Is(noRecords, queue.ErrDenied) {
		return workers, []string{fmt.Sprintf("queue %s: this user lacks the permissions for FFT_BATCHES_%[1]s, so batches show only what their jobs tell, "+
			"and one whose producer waits cannot be cancelled; the files in deploy/nats show how to allow it", q.Name)}
	}
	if workers == queue.NoWorker {
		return workers, nil
	}
	if lack := r.whatWorkersLack(ctx, q, workers); lack != "" {
		missing = append(missing, "queue "+q.Name+": "+lack)
	}
	if noRecords != nil {
		missing = append(missing, fmt.Sprintf("queue %s has no stream FFT_BATCHES_%[1]s, so batches show only what their jobs tell; an upgraded worker creates it, if the server has space", q.Name))
	}
	return workers, missing
}

// whatWorkersLack returns "" if nothing is known to keep a queue's workers from giving turns.
func (r *roster) whatWorkersLack(ctx context.Context, q *queue.Queue, workers queue.Attendance) string {
	const (
		oldOrDenied = "are too old, or lack the permissions in deploy/nats/users.conf"
		effect      = "take jobs in order of arrival, may finish a cancelled job, and count no flagged or failed parts; upgrade them"
	)
	if workers == queue.UnknownWorkers {
		return ""
	}
	if workers != queue.AnsweringWorkers && errors.Is(q.MayCallRoll(ctx), queue.ErrDenied) {
		return fmt.Sprintf("this user lacks the permission to publish to fft.workers.%s, so it cannot tell whether the workers take turns", q.Name)
	}
	ready, isKnown := r.readyWorkers(ctx, q)
	switch {
	case workers == queue.SilentWorkers && !isKnown:
		return "no worker answers, but some have taken jobs; either they have ended, or they " + oldOrDenied
	case workers != queue.AnsweringWorkers:
		return "its workers " + oldOrDenied + ", so they " + effect
	}
	if hosts := hostsOf(ready, func(w Worker) bool { return w.Limits == nil }); hosts != "" {
		return "the workers on " + hosts + " are too old, so they " + effect
	}
	if hosts := hostsOf(ready, func(w Worker) bool { return w.InOrder }); hosts != "" {
		return "the workers on " + hosts + " take jobs in order of arrival; their logs say which permission or setting they lack"
	}
	return ""
}

// hostsOf names the hosts of the workers that match, each once.
func hostsOf(workers []Worker, matches func(Worker) bool) string {
	var hosts []string
	for _, w := range workers {
		if matches(w) {
			hosts = append(hosts, w.Host)
		}
	}
	slices.Sort(hosts)
	return strings.Join(slices.Compact(hosts), ", ")
}
