package queue

// A purge by subject can make NATS lose other messages of a work queue. If it removes a message that is delivered and not
// yet acknowledged, the consumer's ack floor later jumps over older such messages. Those are never delivered again, and are
// then deleted. But the server leaves a consumer alone if the purge's subject neither covers its filter nor lies within it.

import (
	"context"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
)

// purgeSubject matches the same messages as the pattern does, but lies within no consumer's filter.
func (s *stream) purgeSubject(pattern string) string {
	_, rest, _ := strings.Cut(s.prefix, ".")
	return "*." + rest + pattern
}

// addFilter gives the workers' consumer a filter that passes every job, since every purge lies within a consumer that has none.
// The worker can go on without, so a refusal is only logged.
func (q *Queue) addFilter(ctx context.Context, config jetstream.ConsumerConfig) error {
	if config.FilterSubject != "" || len(config.FilterSubjects) > 0 {
		return nil
	}
	// With FilterSubject the request would go to a longer subject, which workers' permissions do not allow.
	config.FilterSubjects = []string{q.jobs.prefix + ">"}
	err := q.request(ctx, func(ctx context.Context) error {
		_, err := q.js.UpdateConsumer(ctx, q.jobs.name, config)
		return err
	})
	if err == nil || ctx.Err() != nil || isRetryable(err) {
		return err
	}
	q.config.Log.Warn("could not give the workers' consumer a filter; without one, the server may lose a job when a batch is cancelled", zap.Error(err))
	return nil
}
