//go:build cuda

package gpu

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fftq/fftq/internal/node/child"
	"github.com/fftq/fftq/internal/testing/natstest"
)

// TestMain lets this binary stand in for other programs, chosen by the name of the link that starts it.
func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case "fftq-cuda":
		os.Exit(child.Main(os.Args[1:], child.GPUs{Count: Count, Identify: Identify, Open: openForChild}))
	case "hog":
		os.Exit(hog(os.Args[1]))
	}
	os.Exit(m.Run())
}

// program returns a path under which this binary is the named program.
func program(t *testing.T, name string) string {
	t.Helper()
	self, err := os.Executable()
	natstest.Must(t, err)
	path := filepath.Join(t.TempDir(), name)
	natstest.Must(t, os.Symlink(self, path))
	return path
}
