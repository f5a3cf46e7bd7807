package server

// After one failed write, NATS stores nothing more in that stream until it is restarted. This file does the restart.

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"go.uber.org/zap"
)

// storeFailure matches the lines with which NATS stops a stream, a Raft group or all of JetStream,
// and the one with which it refuses messages because it was started on a disk that was nearly full.
var storeFailure = regexp.MustCompile(`(?i)critical write error|resources, will be DISABLED|file resource limits exceeded for server`)

const (
	// trialBytes is the free space that counts as enough: two of the largest messages.
	trialBytes    = 16 << 20
	trialInterval = time.Second

	defaultRestartTimeout = 30 * time.Second
)

// ErrStuck means that a restart has not ended. The old server may still write to the store,
// so only a new process can take its place, and Stop must not be called.
var ErrStuck = errors.New("the restart is stuck")

// KeepStoring runs until ctx ends. Whenever the store has failed, it waits until the disk takes writes
// again, and restarts the server on the same address. Clients reconnect by themselves. o is what Start was given.
//
// It returns an error if the server does not come back within o.RestartTimeout. No other method may be called while it runs.
func (s *Server) KeepStoring(ctx context.Context, o Options) error {
	limit := s.storeLimit()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.storeFailed:
		}
		s.log.Error("cannot write to the store; free some space on its disk, and the server will recover by itself", zap.String("store", s.Store()))
		if !s.awaitSpace(ctx) {
			return nil
		}
		if err := s.restartInTime(o, limit); err != nil {
			return fmt.Errorf("restarting after a failed write: %w", err)
		}
		s.log.Info("recovered: the store takes writes again")
	}
}

// storeLimit returns a max_file_store under which all the streams can fill. NATS takes its default
// from the free space at its start, so after a restart on a nearly full disk it would refuse every message.
func (s *Server) storeLimit() int64 {
	info, err := s.Jsz(nil)
	if err != nil {
		return 0 // which leaves it to NATS
	}
	return max(info.Config.MaxStore, int64(info.ReservedStore))
}

// awaitSpace reports whether the disk took a trial write before ctx ended.
func (s *Server) awaitSpace(ctx context.Context) bool {
	ticker := time.NewTicker(trialInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return false
		case <-ticker.C:
		}
		if tryWrite(s.Store()) == nil {
			return true
		}
	}
}

// tryWrite writes a file and removes it. A count of free blocks would miss a quota, a lack of inodes and a read-only disk.
func tryWrite(dir string) error {
	file, err := os.Create(filepath.Join(dir, "fftq.trial"))
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.Reader, trialBytes) // a file system may compress zeros
	return errors.Join(err, file.Sync(), file.Close(), os.Remove(file.Name()))
}

// restartInTime returns ErrStuck if the restart takes too long. One after a full disk has been seen to hang; the cause is unknown.
func (s *Server) restartInTime(o Options, storeLimit int64) error {
	done := make(chan error, 1)
	go func() { done <- s.restart(o, storeLimit) }()
	select {
	case err := <-done:
		return err
	case <-time.After(cmp.Or(o.RestartTimeout, defaultRestartTimeout)):
		return ErrStuck
	}
}

// restart replaces the NATS server, and keeps the store locked meanwhile.
func (s *Server) restart(o Options, storeLimit int64) error {
	o.Store = s.Store()
	options, err := o.natsOptions()
	if err != nil {
		return err
	}
	if address, ok := s.Addr().(*net.TCPAddr); ok && options.Port == natsserver.RANDOM_PORT {
		options.Port = address.Port
	}
	if options.JetStreamMaxStore <= 0 {
		options.JetStreamMaxStore = storeLimit
	}
	inner, err := o.newNATSServer(options)
	if err != nil {
		return err
	}
	s.Shutdown()
	s.WaitForShutdown()
	return s.launch(inner)
}
