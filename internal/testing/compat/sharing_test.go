package compat

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

type listedBatch struct{ ID, Op, State string }

// awaitOneBatch waits until `fftq batches` lists one batch, and returns it with the command's notes.
func (s shell) awaitOneBatch() (b listedBatch, notes string) {
	s.t.Helper()
	eventually(s.t, func() error {
		got := s.expect(0, s.program(), "batches", "--json")
		if strings.Count(got.stdout, "\n") != 1 {
			return fmt.Errorf("`fftq batches` lists %q", got.stdout)
		}
		b, notes = decodeJSON[listedBatch](s.t, got.stdout), got.stderr
		return nil
	})
	return b, notes
}

// newSharedSite returns a site with one version's permissions, and a small input for its queue.
func newSharedSite(t *testing.T, permissions, today version) (s *site, submit []string) {
	s = &site{clients: today, restricted: true, shell: newShell(t, today)}
	s.serveWithPermissions(permissions)
	writeFile(t, s.shell.path("in.csv"), "1\n2\n3\n4\n")
	return s, []string{"submit", "in.csv", "--op", "rfft"}
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("want %q in:\n%s", want, got)
	}
}

func TestBatchesUnderReleasedPermissions(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today version) {
		s, submit := newSharedSite(t, released, today)
		s.as("worker").startWorker("--queue", smallQueue).stop()
		user := s.producer(smallQueue)

		id := strings.TrimSpace(user.fftq(append(submit, "--detach")...))
		b, notes := user.awaitOneBatch()
		if b.ID != id || b.Op != "rfft" {
			t.Errorf("got %+v", b)
		}
		wantText(t, notes, "lacks the permissions for FFT_BATCHES_")
		wantText(t, user.expect(0, user.program(), "cancel", id).stderr, "lacks the permissions")

		waiting := user.start(append(submit, "--priority", "high")...)
		b, _ = user.awaitOneBatch()
		wantText(t, user.expect(1, user.program(), "cancel", b.ID).stderr, "was not cancelled")
		s.as("worker").startWorker("--queue", smallQueue)
		waiting.await("flagged +0")
	})
}

func TestBatchesWithReleasedWorkers(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today version) {
		s, submit := newSharedSite(t, today, today)
		s.as("worker").using(released).startWorker("--queue", smallQueue)
		user := s.producer(smallQueue)
		id := strings.TrimSpace(user.fftq(append(submit, "--detach")...))
		_, notes := user.awaitOneBatch()
		wantText(t, notes, "workers are too old")
		wantText(t, user.expect(0, user.program(), "cancel", id).stderr, "workers are too old")
		wantText(t, user.fftq("doctor"), "workers are too old")

		// An upgraded worker answers the roll call, and must not hide the old one.
		s.as("worker").startWorker("--queue", smallQueue)
		operator := s.as("operator")
		eventually(t, func() error {
			notes := operator.expect(0, operator.program(), "batches", "--queue", smallQueue).stderr
			if !regexp.MustCompile("the workers on .* are too old").MatchString(notes) {
				return fmt.Errorf("`fftq batches` notes %q", notes)
			}
			return nil
		})
	})
}

func TestCancellingAReleasedClient(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today version) {
		s, submit := newSharedSite(t, today, today)
		s.as("worker").startWorker("--queue", smallQueue).stop()
		user := s.producer(smallQueue)
		waiting := user.using(released).start(submit...)
		b, _ := user.awaitOneBatch()
		if b.Op != "rfft" || b.State != "waiting" {
			t.Errorf("got %+v", b)
		}
		user.fftq("cancel", b.ID)
		s.as("worker").startWorker("--queue", smallQueue)
		waiting.await("cancelled by " + smallQueue)
	})
}
