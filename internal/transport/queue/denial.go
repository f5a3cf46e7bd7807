package queue

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
)

// ErrDenied means that the server's permissions forbid something.
var ErrDenied = errors.New("denied by the server")

// unlessDenied calls f, and tells a denial from a time-out, which is all that a denied request gets.
func (q *Queue) unlessDenied(f func() error) error {
	before := q.conn.LastError()
	err := f()
	if err != nil && passes(err) {
		return cmp.Or(DenialSince(q.conn, before), err)
	}
	return err
}

// DenialSince returns what the server has denied since the connection's last error was before, or nil.
func DenialSince(conn *nats.Conn, before error) error {
	now := conn.LastError()
	if now == before || !errors.Is(now, nats.ErrPermissionViolation) { //nolint:errorlint // each denial is a new value
		return nil
	}
	what := strings.TrimPrefix(now.Error(), nats.ErrPermissionViolation.Error()+": ")
	switch {
	case strings.Contains(what, "Subscription to"):
		what += "; this user may need its own --inbox-prefix"
	case strings.Contains(what, "STREAM.CREATE"), strings.Contains(what, "STREAM.UPDATE"):
		what += "; start a worker on the queue first, with --blob-bytes for arrays larger than a message"
	default:
		what += "; check --queue, and the user's permissions"
	}
	return fmt.Errorf("%w: %s", ErrDenied, what)
}
