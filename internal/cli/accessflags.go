package cli

import (
	"errors"

	"github.com/fftq/fftq/internal/transport/queue"
)

type accessFlags struct {
	Creds       string `placeholder:"FILE" help:"A NATS credentials file."`
	User        string `placeholder:"NAME" help:"The user."`
	Password    string `placeholder:"SECRET" help:"Its password. Others can see a command line, so prefer the variable."`
	Token       string `placeholder:"SECRET" help:"A token."`
	CA          string `name:"tls-ca" placeholder:"FILE" help:"The authority that signed the server's certificate (default: the system's)."`
	Cert        string `name:"tls-cert" placeholder:"FILE" help:"A client certificate."`
	Key         string `name:"tls-key" placeholder:"FILE" help:"Its key."`
	InboxPrefix string `placeholder:"PREFIX" help:"Where this user may get replies (default: _INBOX)."`
	TLSFirst    bool   `name:"tls-first" help:"Start TLS before the server's greeting, for a server that has handshake_first."`
	Domain      string `placeholder:"NAME" help:"The JetStream domain that holds the queues, such as a hub's from a leaf node (default: the server's own)."`
}

func (f *accessFlags) Validate() error {
	switch {
	case (f.Cert == "") != (f.Key == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case f.Password != "" && f.User == "":
		return errors.New("--password needs --user")
	case f.InboxPrefix != "" && queue.CheckTag(f.InboxPrefix) != nil:
		return errors.New("--inbox-prefix must be words joined by dots, with no space, * or >")
	}
	return queue.CheckDomain(f.Domain)
}

func (f *accessFlags) server(url string) queue.Server {
	return queue.Server{
		URL:         url,
		Creds:       f.Creds,
		User:        f.User,
		Password:    f.Password,
		Token:       f.Token,
		CA:          f.CA,
		Cert:        f.Cert,
		Key:         f.Key,
		InboxPrefix: f.InboxPrefix,
		TLSFirst:    f.TLSFirst,
		Domain:      f.Domain,
	}
}
