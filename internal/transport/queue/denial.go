package queue

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/nats-io/nats.go"
)

// ErrDenied means that the server's permissions forbid something.
var ErrDenied = errors.New("denied by the server")

// denialError is one thing that the server has denied.
type denialError struct {
	violation    error  // as the connection reported it
	text         string // in the server's words
	subscription bool   // a subscription was denied, and not a message
	subject      string
}

// The server reports a denial only as a line of text. parseDenial is the one place that reads it.
var denialText = regexp.MustCompile(`(Publish|Subscription) to "([^"]*)`)

func parseDenial(violation error) *denialError {
	d := &denialError{violation: violation, text: strings.TrimPrefix(violation.Error(), nats.ErrPermissionViolation.Error()+": ")}
	if match := denialText.FindStringSubmatch(d.text); match != nil {
		d.subscription = match[1] == "Subscription"
		d.subject = match[2]
	}
	return d
}

// isOf reports whether this subject was denied. A server drops its own domain from a request before it checks it.
func (d *denialError) isOf(subject string) bool {
	request := apiRequest(subject)
	return d.subject == subject || request != "" && apiRequest(d.subject) == request
}

// isRequest reports whether what was denied is a request of this kind to JetStream's API.
func (d *denialError) isRequest(kind string) bool {
	return strings.HasPrefix(apiRequest(d.subject)+".", kind+".")
}

func (d *denialError) Error() string {
	remedy := "check --queue, and the user's permissions"
	switch {
	case isOptional(d.subject):
		remedy = "the files in deploy/nats show how to allow it"
	case d.subscription:
		remedy = "this user may need its own --inbox-prefix"
	case d.isRequest("STREAM.CREATE"), d.isRequest("STREAM.UPDATE"):
		remedy = "start a worker on the queue first, with --blob-bytes for arrays larger than a message"
	}
	return fmt.Sprintf("%v: %s; %s", ErrDenied, d.text, remedy)
}

func (d *denialError) Unwrap() error { return ErrDenied }

// lastDenial returns the last thing that the server has denied since conn.LastError() was before, or nil.
func lastDenial(conn *nats.Conn, before error) *denialError {
	now := conn.LastError()
	if now == before || !errors.Is(now, nats.ErrPermissionViolation) { //nolint:errorlint // each denial is a new value
		return nil
	}
	return parseDenial(now)
}

// DenialSince returns what the server has denied since conn.LastError() was before, or nil. It leaves out calls and offers.
func DenialSince(conn *nats.Conn, before error) error {
	if denial := lastDenial(conn, before); denial != nil && !isOptional(denial.subject) {
		return denial
	}
	return nil
}

// detectDenial calls f. A request that is denied only times out, so if the server has denied something meanwhile, that is the error.
func (q *Queue) detectDenial(f func() error) error {
	before := q.conn.LastError()
	err := f()
	if err == nil || !isRetryable(err) {
		return err
	}
	denial := lastDenial(q.conn, before)
	if denial == nil || isOptional(denial.subject) || q.trials.provoked(denial) {
		return err
	}
	if q.sweeps.Load() && denial.isRequest("CONSUMER.INFO."+q.results.name) { // it is RemoveAbandoned's, which is optional too
		return err
	}
	return denial
}
