package compat

import (
	"fmt"
	"slices"
	"strings"
)

// batch is one case of testdata/batches.py, which also knows its answer.
type batch struct {
	Name   string
	Args   []string // its input file and its flags
	Cut    bool     // small streams make a client cut its signals into pieces
	Detach bool     // it is also tried as a detached batch
	State  string   // in a stored batch, how far the work has come
}

// makeBatches writes the input files of a set of batches into the shell's folder.
func makeBatches(s shell, set string) []batch {
	s.t.Helper()
	return decodeJSON[[]batch](s.t, s.python("batches.py", "make", set))
}

// checkOutputs compares each file, named LABEL.BATCH.EXT, with NumPy's or SciPy's answer for its batch.
func checkOutputs(s shell, set string, files []string) {
	s.t.Helper()
	s.python("batches.py", slices.Concat([]string{"check", set}, files)...)
}

// detach stores a batch, and returns its id.
func (s shell) detach(args ...string) string {
	s.t.Helper()
	return strings.TrimSpace(s.fftq(slices.Concat([]string{"submit", "--detach"}, args)...))
}

// summary is the part of submit's and collect's JSON that the tests read.
type summary struct {
	Arrays    int
	Ways      map[string]int
	WhyStored string `json:"why_stored"`
	Workers   []struct {
		Worker string
		Jobs   int
	}
}

func (s summary) jobs() int {
	total := 0
	for _, w := range s.Workers {
		total += w.Jobs
	}
	return total
}

// status is the part of the JSON of `fftq status` that the tests read.
type status struct {
	Queues []struct {
		Streams map[string]struct{ Messages int }
	}
	Workers []struct {
		Engine string
		Ready  bool
		Jobs   int
	}
}

func (s shell) status(args ...string) status {
	s.t.Helper()
	return decodeJSON[status](s.t, s.fftq(slices.Concat([]string{"status", "--json"}, args)...))
}

// awaitWorkers waits until `fftq status` shows so many CPU workers that are ready.
func awaitWorkers(s shell, count int) {
	s.t.Helper()
	eventually(s.t, func() error {
		workers := s.status().Workers
		ready := 0
		for _, w := range workers {
			if w.Ready && w.Engine == "cpu" {
				ready++
			}
		}
		if ready != count {
			return fmt.Errorf("%s: `fftq status` shows the workers %+v; want %d that are ready", s.version.name, workers, count)
		}
		return nil
	})
}

// awaitEmpty waits until the queues hold no job, result or blob.
func awaitEmpty(s shell) {
	s.t.Helper()
	eventually(s.t, func() error {
		for _, queue := range s.status().Queues {
			for kind, stream := range queue.Streams {
				if stream.Messages > 0 {
					return fmt.Errorf("%d messages are left in a stream of %s", stream.Messages, kind)
				}
			}
		}
		return nil
	})
}
