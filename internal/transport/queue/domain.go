package queue

// Leaf nodes can join several JetStreams. Each is then a domain, whose API has subjects of its own.

import (
	"fmt"
	"regexp"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

var validDomain = regexp.MustCompile(`^[^.*>\s\pC]{0,255}$`)

// CheckDomain refuses a domain's name that would mean something else in a subject. "" means no domain.
func CheckDomain(domain string) error {
	if !validDomain.MatchString(domain) {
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
