package compat

import (
	"strings"
	"testing"
)

// TestFallbackToStored has today's producer meet what a site that is partly upgraded still has of a release.
func TestFallbackToStored(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today version) {
		for name, c := range map[string]struct {
			permissions version
			workers     []version
			why         string // "" if that depends on which worker takes a job
		}{
			"released workers":                       {today, []version{released}, "too old for direct transfers"},
			"released permissions":                   {released, []version{today}, "may not receive workers' offers"},
			"mixed workers":                          {today, []version{released, today}, ""},
			"mixed workers and released permissions": {released, []version{released, today}, "may not receive workers' offers"},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				s := &site{clients: today, restricted: true, shell: newShell(t, today)}
				s.serveWithPermissions(c.permissions)
				for _, v := range c.workers {
					s.as("worker").using(v).startWorker("--queue", largeQueue)
				}
				makeBatches(s.shell, "live")
				producer := s.producer(largeQueue)
				const output = "fallback.blobs.npy"
				got := decodeJSON[summary](t, producer.fftq("submit", "large.npy", "-o", output, "--json"))
				checkOutputs(s.shell, "live", []string{output})
				if c.why == "" {
					return
				}
				if got.Ways["direct"] != 0 || !strings.Contains(got.WhyStored, c.why) {
					t.Errorf("the samples went %v because %q; want them stored because %q", got.Ways, got.WhyStored, c.why)
				}
				findings := producer.fftq("doctor")
				if !strings.Contains(findings, "small jobs for queue "+largeQueue+" are stored") || !strings.Contains(findings, c.why) {
					t.Errorf("`fftq doctor` does not warn of both ways:\n%s", findings)
				}
			})
		}
	})
}
