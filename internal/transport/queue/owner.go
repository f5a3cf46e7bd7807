package queue

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"os/user"

	"github.com/nats-io/nats.go"
)

// CheckOwner refuses an owner's name that is too long for a record.
func CheckOwner(owner string) error {
	if len(owner) > maxTextBytes {
		return fmt.Errorf("the owner's name has %d bytes; at most %d are allowed", len(owner), maxTextBytes)
	}
	return nil
}

// UserOf returns a connection's NATS user, or "" if it has none by name.
func UserOf(conn *nats.Conn) string {
	if address, err := url.Parse(conn.ConnectedUrl()); err == nil {
		if _, hasPassword := address.User.Password(); hasPassword { // with none, the name is a token, and secret
			return address.User.Username()
		}
	}
	return conn.Opts.User
}

// DefaultOwner returns the connection's NATS user, or else the login name.
func DefaultOwner(conn *nats.Conn) string {
	if name := UserOf(conn); name != "" {
		return name
	}
	if login, err := user.Current(); err == nil {
		return login.Username
	}
	return cmp.Or(os.Getenv("USER"), os.Getenv("LOGNAME"))
}
