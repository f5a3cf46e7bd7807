package queue

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/transport/link"
)

// Server says where and how to connect.
type Server struct {
	URL string // one, or several joined by commas

	Creds                 string // a file
	User, Password, Token string
	CA, Cert, Key         string // files
	InboxPrefix           string

	Domain   string // the JetStream domain that holds the queues; "" for the server's own
	TLSFirst bool   // start TLS before the server's greeting, as its handshake_first requires
}

// String returns the addresses without their passwords or tokens.
func (s Server) String() string {
	if s.wouldLeakSecret() {
		return s.URL[strings.LastIndex(s.URL, "@")+1:]
	}
	return credentials.ReplaceAllString(s.URL, "")
}

var credentials = regexp.MustCompile(`[^,]*@`)

// wouldLeakSecret reports whether a password or a token in the URL holds one of , / ? #.
// The client would split the URL there, take a piece of the secret for a host, and look it up.
func (s Server) wouldLeakSecret() bool {
	for i, address := range strings.Split(s.URL, ",") {
		secret := credentials.FindString(address)
		if _, rest, hasScheme := strings.Cut(secret, "://"); hasScheme {
			secret = rest
		} else if i > 0 && secret != "" {
			return true
		}
		if strings.ContainsAny(secret, "/?#") {
			return true
		}
	}
	return false
}

const (
	reconnectWait = 250 * time.Millisecond
	// A machine that is switched off closes nothing. So a connection is pinged, and is given up when nothing moves on it.
	// Counting missed pongs would not do: on a slow link they wait behind large messages.
	pingInterval = 3 * time.Second
	stallLimit   = 18 * time.Second
)

// watchingDialer makes connections that close themselves when they stall.
type watchingDialer struct {
	// domain plays no part in dialling. A connection keeps its dialer, so domainOf finds it here.
	domain string
}

func (watchingDialer) Dial(network, address string) (net.Conn, error) {
	conn, err := net.DialTimeout(network, address, nats.DefaultTimeout)
	if err != nil {
		return nil, err
	}
	return link.WithBacklog(link.Watch(conn, stallLimit)), nil
}

// logServerError logs what the server reports outside any request.
func logServerError(log *zap.Logger, err error) {
	if errors.Is(err, nats.ErrPermissionViolation) && isOptional(parseDenial(err).subject) {
		return // whoever tried it says what that means
	}
	log.Warn("NATS reports an error", zap.Error(err))
}

func (s Server) options(log *zap.Logger) []nats.Option {
	options := []nats.Option{
		nats.Name("fftq"), nats.MaxReconnects(-1), nats.ReconnectWait(reconnectWait),
		nats.SetCustomDialer(watchingDialer{domain: s.Domain}), nats.PingInterval(pingInterval),
		nats.MaxPingsOutstanding(math.MaxInt), nats.FlusherTimeout(0),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { log.Warn("lost the server; reconnecting", zap.Error(err)) }),
		nats.ReconnectHandler(func(c *nats.Conn) { log.Info("reconnected", zap.String("server", c.ConnectedAddr())) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { logServerError(log, err) }),
		nats.UserInfo(s.User, s.Password), nats.Token(s.Token),
	}
	if s.Creds != "" {
		options = append(options, nats.UserCredentials(s.Creds))
	}
	if s.CA != "" {
		options = append(options, nats.RootCAs(s.CA))
	}
	if s.Cert != "" {
		options = append(options, nats.ClientCert(s.Cert, s.Key))
	}
	if s.InboxPrefix != "" {
		options = append(options, nats.CustomInboxPrefix(s.InboxPrefix))
	}
	if s.TLSFirst {
		options = append(options, nats.TLSHandshakeFirst())
	}
	return options
}

// ErrDown means that no server answers. One may come up later.
var ErrDown = errors.New("no server answered")

// Dial tries once to connect. A connection that it returns reconnects for ever.
func Dial(s Server, log *zap.Logger) (*nats.Conn, error) {
	if s.wouldLeakSecret() {
		return nil, fmt.Errorf("the server's address %q is not a URL like nats://user:password@host:4222; give a secret that holds , / ? or # in FFTQ_PASSWORD or FFTQ_TOKEN", s)
	}
	conn, err := nats.Connect(s.URL, s.options(log)...)
	if err != nil {
		return nil, s.explain(err)
	}
	return conn, nil
}

// explain says why a connection failed, and what would help. It repeats no secret.
func (s Server) explain(err error) error {
	network, isNetwork := errors.AsType[*net.OpError](err)
	file, isFile := errors.AsType[*fs.PathError](err)
	gotNoGreeting := errors.Is(err, io.EOF) || isNetwork && network.Op == "read" && network.Timeout()
	switch {
	case isFile: // leave the name out, because a user may have given the file's secret text in its place
		flag := map[string]string{s.CA: "--tls-ca", s.Cert: "--tls-cert", s.Key: "--tls-key"}[file.Path]
		return fmt.Errorf("the file given as %s cannot be read: %w", cmp.Or(flag, "--creds"), file.Err)
	case errors.As(err, new(*url.Error)): // its text would repeat the password
		return fmt.Errorf("the server's address %q is not a URL like nats://host:4222", s)
	case errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrAuthExpired), errors.Is(err, nats.ErrAuthRevoked):
		if s.Creds+s.User+s.Token+s.Cert == "" && !strings.Contains(s.URL, "@") {
			return fmt.Errorf("the server at %s refused a client with no credentials; give --user and --password, --token or --creds", s)
		}
		return fmt.Errorf("the server at %s refused the credentials: %w", s, err)
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fmt.Errorf("the certificate of the server at %s is not trusted, so it was refused; give its authority with --tls-ca: %w", s, err)
	case s.TLSFirst && errors.As(err, new(tls.RecordHeaderError)):
		return fmt.Errorf("the server at %s does not start with TLS; leave out --tls-first", s)
	case gotNoGreeting && !s.TLSFirst:
		return fmt.Errorf("%w at %s: it sent no greeting; if it has handshake_first, give --tls-first: %w", ErrDown, s, err)
	case errors.Is(err, nats.ErrTLS), isNetwork && network.Op == "remote error":
		return fmt.Errorf("the server at %s refused the TLS connection; it may need a certificate that it trusts, in --tls-cert and --tls-key: %w", s, err)
	case errors.Is(err, nats.ErrNoServers): // its text adds nothing
		return fmt.Errorf("%w at %s", ErrDown, s)
	case isNetwork, errors.Is(err, io.EOF):
		return fmt.Errorf("%w at %s: %w", ErrDown, s, err)
	}
	return fmt.Errorf("connecting to %s: %w", s, err)
}

// Connect is like Dial, but waits for a server that is not up yet, and logs that once.
func Connect(ctx context.Context, s Server, log *zap.Logger) (*nats.Conn, error) {
	warned := false
	for {
		conn, err := Dial(s, log)
		if !errors.Is(err, ErrDown) {
			return conn, err
		}
		if !warned {
			warned = true
			log.Warn("waiting for a server; `fftq server` starts one", zap.Error(err))
		}
		if err := pause(ctx, reconnectWait); err != nil {
			return nil, fmt.Errorf("%w at %s: %w", ErrDown, s, err)
		}
	}
}

// ConnectEach makes a connection for each queue. closeAll closes them, also after an error.
func ConnectEach(ctx context.Context, s Server, queues []string, log *zap.Logger) (conns []*nats.Conn, closeAll func(), err error) {
	closeAll = func() {
		for _, conn := range conns {
			conn.Close()
		}
	}
	for range queues {
		conn, err := Connect(ctx, s, log)
		if err != nil {
			return conns, closeAll, err
		}
		conns = append(conns, conn)
	}
	return conns, closeAll, nil
}
