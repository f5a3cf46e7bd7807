package queue_test

import (
	"testing"

	"github.com/fftq/fftq/internal/transport/queue"
)

func TestVersionAdvice(t *testing.T) {
	for version, want := range map[string]struct{ alone, inCluster bool }{
		"2.11":        {true, true},
		"2.11.17":     {true, true},
		"2.12.0":      {false, true},
		"2.15.2-RC.1": {false, true},
		"2.15.3":      {},
		"2.100.1":     {},
		"3.0.0":       {},
		"":            {},
		"custom":      {},
	} {
		alone, inCluster := queue.VersionAdvice(version, false), queue.VersionAdvice(version, true)
		if (alone != "") != want.alone || (inCluster != "") != want.inCluster {
			t.Errorf("version %q: got %q alone, and %q in a cluster", version, alone, inCluster)
		}
	}
}
