// Package server runs a NATS server with JetStream inside this process.
package server

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	natsserver "github.com/nats-io/nats-server/v2/server"
	"go.uber.org/zap"
)

// Options say where a server listens and stores. What is set overrides Config.
type Options struct {
	Config string // a NATS configuration file
	Listen string // host:port; port 0 picks a free one; default 127.0.0.1:4222
	Store  string // default .fftq/store in the home folder

	User, Password, Token string // if not empty, what clients must present
	Insecure              bool   // it may listen beyond loopback with no authentication

	MaxPayload     int           // default 8 MiB
	RestartTimeout time.Duration // see KeepStoring; default 30 s
	Log            *zap.Logger
}

// Server is a running server.
type Server struct {
	*natsserver.Server
	lock *flock.Flock
	log  *zap.Logger

	storeFailed chan struct{} // has a value once the server has reported that it cannot store
}

// Start returns once the server takes connections.
func Start(o Options) (*Server, error) {
	options, err := o.natsOptions()
	if err != nil {
		return nil, err
	}
	inner, err := o.newNATSServer(options)
	if err != nil {
		return nil, err
	}
	lock, err := lockStore(options.StoreDir)
	if err != nil {
		return nil, err
	}
	s := &Server{lock: lock, log: cmp.Or(o.Log, zap.NewNop())}
	if err := s.launch(inner); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return s, nil
}

// newNATSServer returns a server that is not started yet, unless it would be open to strangers.
func (o Options) newNATSServer(options *natsserver.Options) (*natsserver.Server, error) {
	inner, err := natsserver.NewServer(options)
	if err != nil || o.Insecure {
		return inner, err
	}
	// This comes after NewServer, which fills in the default hosts and ports.
	return inner, checkAuthentication(options)
}

// launch starts inner, and returns once it takes connections.
func (s *Server) launch(inner *natsserver.Server) error {
	s.Server = inner
	s.storeFailed = make(chan struct{}, 1)
	l := &logger{SugaredLogger: s.log.Sugar(), fatal: make(chan error, 1), storeFailed: s.storeFailed}
	inner.SetLogger(l, true, false)
	inner.Start()
	var err error
	select {
	case err = <-l.fatal:
	default:
		if inner.ReadyForConnections(time.Minute) {
			return nil
		}
		err = errors.New("the server did not start")
	}
	inner.Shutdown()
	return err
}

// lockStore keeps a second server out of the store. NATS does not, and the two would overwrite each other's jobs.
func lockStore(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "fftq.lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("another server is using the store %s; stop it, or give another --store", dir)
	}
	return lock, err
}

// Store returns the folder that holds its streams.
func (s *Server) Store() string { return filepath.Dir(s.lock.Path()) }

// Stop closes every connection and waits until the store is written.
func (s *Server) Stop() {
	s.Shutdown()
	s.WaitForShutdown()
	_ = s.lock.Close() // the lock ends with the process at the latest
}

// logger passes the server's lines to zap, but makes a failure to start an error and not an exit.
type logger struct {
	*zap.SugaredLogger
	fatal       chan error
	storeFailed chan<- struct{}
}

// Errorf also watches for a failure of the store, which the server reports in no other way.
func (l *logger) Errorf(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	l.Error(line)
	if storeFailure.MatchString(line) {
		select {
		case l.storeFailed <- struct{}{}:
		default:
		}
	}
}

func (l *logger) Noticef(format string, args ...any) { l.SugaredLogger.Debugf(format, args...) }

// Debugf drops the server's debugging lines, except the one that says that a slow client was cut off.
func (l *logger) Debugf(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if strings.Contains(line, "connection closed: Slow Consumer") {
		l.Warnw("dropped a slow client, which has stopped reading or asks for more than its link carries", "cause", line)
	}
}

func (l *logger) Tracef(string, ...any) {}

func (l *logger) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
		l.Errorf(format, args...)
	}
}
