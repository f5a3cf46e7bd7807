package queue

// Leaf nodes can join several JetStreams. Each is then a domain, whose API has subjects of its own.

import (
	"errors"
	"fmt"
	"regexp"
	"unicode/utf8"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A count in this pattern would copy its large class of characters that many times, at every start of the program.
var validDomain = regexp.MustCompile(`^[^.*>\s\pC]*$`)

// CheckDomain refuses a domain's name that would mean something else in a subject. "" means no domain.
func CheckDomain(domain string) error {
	if utf8.RuneCountInString(domain) > 255 || !validDomain.MatchString(domain) {
		return fmt.Errorf("the JetStream domain %.64q must be one word of up to 255 characters, with no dot, space, * or >", domain)
	}
	return nil
}

// domainOf returns the domain that Dial was given for a connection, or "" if the connection is not Dial's.
func domainOf(conn *nats.Conn) string {
	dialer, _ := conn.Opts.CustomDialer.(watchingDialer)
	return dialer.domain
}

func newJetStream(conn *nats.Conn, domain string) (jetstream.JetStream, error) {
	if domain == "" {
		return jetstream.New(conn)
	}
	if err := CheckDomain(domain); err != nil {
		return nil, err
	}
	return jetstream.NewWithDomain(conn, domain)
}

// ErrNoJetStream means that nothing answers requests to JetStream.
var ErrNoJetStream = errors.New("JetStream does not answer")

// explainAbsence returns ErrNoJetStream, with the likely causes, if that is what the error of a request means. Otherwise it returns nil.
// The connected server's own flag cannot tell: a leaf node without JetStream passes requests on to its hub.
func (q *Queue) explainAbsence(err error) error {
	unanswered := errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled)
	if !unanswered || !q.conn.IsConnected() {
		return nil
	}
	hasJetStream, _ := q.conn.ConnectedServerJetStream()
	switch {
	case q.config.Domain != "":
		return fmt.Errorf("%w in the domain %q; check --domain, and that a leaf node is connected to its hub", ErrNoJetStream, q.config.Domain)
	case !hasJetStream:
		return fmt.Errorf("%w: the NATS server runs without JetStream; start it with -js, or use `fftq server`; if it is a leaf node, give its hub's --domain", ErrNoJetStream)
	}
	return nil
}

// apiSubject returns the subject of a request to JetStream's API, such as "DIRECT.GET.<stream>".
func (q *Queue) apiSubject(request string) string {
	if q.config.Domain == "" {
		return jetstream.DefaultAPIPrefix + request
	}
	return "$JS." + q.config.Domain + ".API." + request
}

var apiSubjectForm = regexp.MustCompile(`^\$JS\.(?:[^.]+\.)?API\.(.+)`)

// apiRequest undoes apiSubject, for any domain or none. It returns "" for a subject outside JetStream's API.
func apiRequest(subject string) string {
	match := apiSubjectForm.FindStringSubmatch(subject)
	if match == nil {
		return ""
	}
	return match[1]
}
