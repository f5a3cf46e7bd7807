package server

import (
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

func TestRestartThatHangsIsGivenUp(t *testing.T) {
	// A log that blocks makes the shutdown hang.
	stopping, release := make(chan struct{}), make(chan struct{})
	noteStopping := sync.OnceFunc(func() { close(stopping) })
	core := zapcore.NewCore(zapcore.NewJSONEncoder(zapcore.EncoderConfig{}), zapcore.AddSync(io.Discard), zap.DebugLevel)
	started := make(chan struct{}, 2)
	log := zap.New(core, zap.Hooks(func(entry zapcore.Entry) error {
		if strings.Contains(entry.Message, "Server Exiting") {
			noteStopping()
			<-release
		}
		if strings.Contains(entry.Message, "Server is ready") {
			started <- struct{}{}
		}
		return nil
	}))
	o := Options{Listen: "127.0.0.1:0", Store: t.TempDir(), Log: log, RestartTimeout: 50 * time.Millisecond}
	s, err := Start(o)
	if err != nil {
		t.Fatal(err)
	}
	<-started

	s.Errorf("Critical write error: no space left on device")
	if err := s.KeepStoring(t.Context(), o); !errors.Is(err, ErrStuck) {
		t.Errorf("got %v", err)
	}

	<-stopping
	close(release)
	<-started
	s.Stop()
}
