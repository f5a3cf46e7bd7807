package queue_test

import (
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/transport/queue"
)

func TestGroupOf(t *testing.T) {
	goName, pythonName := strings.Repeat("A2", 13), strings.Repeat("0f", 16)
	for tag, want := range map[string]string{
		"attached." + goName + ".7": "attached." + goName,
		"detached.id":               "detached.id",
		"detached.id.3.4":           "detached.id",
		goName + ".12":              goName,
		pythonName + ".0":           pythonName,
		"lab.7":                     "lab.7",
		"attached":                  "attached",
	} {
		if got := queue.GroupOf(tag); got != want {
			t.Errorf("the group of %q is %q, want %q", tag, got, want)
		}
	}
}
