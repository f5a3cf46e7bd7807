package compat

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// hangTimeout only turns a hang into a failure that shows the process's output.
const hangTimeout = 3 * time.Minute

// version is a source tree of fftq in which bin/fftq is built.
type version struct {
	name string // "today", or the first digits of a released commit
	root string
}

func (v version) path(name string) string { return filepath.Join(v.root, name) }

// forEachRelease runs a parallel subtest for each released commit.
func forEachRelease(t *testing.T, test func(t *testing.T, released, today version)) {
	t.Parallel()
	trees := filepath.SplitList(os.Getenv("FFTQ_TEST_RELEASES"))
	if len(trees) == 0 {
		const reason = "needs the released trees in FFTQ_TEST_RELEASES; run `make compat`"
		if os.Getenv("CI") == "true" {
			t.Fatal(reason)
		}
		t.Skip(reason)
	}
	today := version{name: "today", root: absolute(t, "../../..")}
	for _, tree := range trees {
		commit := strings.TrimPrefix(filepath.Base(tree), "release-")
		released := version{name: fmt.Sprintf("%.7s", commit), root: tree}
		t.Run(released.name, func(t *testing.T) {
			t.Parallel()
			test(t, released, today)
		})
	}
}

// shell runs one version's programs in a folder, with an environment of its own.
type shell struct {
	t       *testing.T
	version version
	dir     string
	env     []string
}

func newShell(t *testing.T, v version) shell {
	dir := t.TempDir()
	return shell{t: t, version: v, dir: dir, env: []string{
		"HOME=" + dir,
		"TMPDIR=" + dir,
		"PYTHONDONTWRITEBYTECODE=1",
		"OPENBLAS_NUM_THREADS=1",
		// Nothing can listen on port 0, so a command that is given no server reaches nobody's.
		"NATS_URL=nats://127.0.0.1:0",
		"FFTQ_LISTEN=127.0.0.1:0",
	}}
}

// with returns a shell that also has these NAME=value entries, which replace earlier ones.
func (s shell) with(entries ...string) shell {
	s.env = slices.Concat(s.env, entries)
	return s
}

// using returns a shell that runs another version's programs.
func (s shell) using(v version) shell {
	s.version = v
	return s
}

func (s shell) path(name string) string { return filepath.Join(s.dir, name) }

func (s shell) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = s.dir
	cmd.Env = s.env
	return cmd
}

// outcome is how a program ended.
type outcome struct {
	status         int
	stdout, stderr string
}

// try runs a program to its end, with any exit status.
func (s shell) try(program string, args ...string) outcome {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), hangTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := s.command(ctx, program, args...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		must(s.t, err)
	}
	if ctx.Err() != nil {
		s.t.Fatalf("%s: %s did not end:\n%s%s", s.version.name, commandLine(program, args), &stdout, &stderr)
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// expect runs a program to its end, and checks its exit status.
func (s shell) expect(status int, program string, args ...string) outcome {
	s.t.Helper()
	got := s.try(program, args...)
	if got.status != status {
		s.t.Fatalf("%s: %s exited with %d, not %d:\n%s%s",
			s.version.name, commandLine(program, args), got.status, status, got.stdout, got.stderr)
	}
	return got
}

func commandLine(program string, args []string) string {
	return "`" + filepath.Base(program) + " " + strings.Join(args, " ") + "`"
}

func (s shell) program() string { return s.version.path("bin/fftq") }

// fftq runs a command that must succeed, and returns its standard output.
func (s shell) fftq(args ...string) string {
	s.t.Helper()
	return s.expect(0, s.program(), args...).stdout
}

// python runs a script of testdata that must succeed, and returns its standard
// output. The script's `import fftq` gives the shell's version.
func (s shell) python(script string, args ...string) string {
	s.t.Helper()
	s = s.with("PYTHONPATH=" + s.version.path("python/src"))
	args = slices.Concat([]string{absolute(s.t, "testdata/"+script)}, args)
	return s.expect(0, os.Getenv("FFTQ_TEST_PYTHON"), args...).stdout
}

// service is an fftq command that runs until it is stopped, at the latest with its test.
type service struct {
	t     *testing.T
	name  string
	cmd   *exec.Cmd
	log   string // the file that gets its standard output and its standard error
	ended chan struct{}
}

func (s shell) start(args ...string) *service {
	s.t.Helper()
	log, err := os.Create(filepath.Join(s.t.TempDir(), "log"))
	must(s.t, err)
	defer log.Close()
	cmd := s.command(s.t.Context(), s.program(), args...)
	cmd.Stdout = log
	cmd.Stderr = log
	must(s.t, cmd.Start())
	name := s.version.name + ": " + commandLine(s.program(), args)
	started := &service{t: s.t, name: name, cmd: cmd, log: log.Name(), ended: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // stop looks at the exit status
		close(started.ended)
	}()
	s.t.Cleanup(func() { <-started.ended }) // the test's context has killed it by then
	return started
}

// serve starts a server, and returns a shell whose commands use it.
func (s shell) serve(args ...string) (shell, *service) {
	s.t.Helper()
	server := s.start(slices.Concat([]string{"server", "--store", "store"}, args)...)
	return s.with("NATS_URL=" + server.url()), server
}

// startWorker returns a worker that takes jobs.
func (s shell) startWorker(args ...string) *service {
	s.t.Helper()
	worker := s.start(slices.Concat([]string{"worker", "--engine", "cpu"}, args)...)
	worker.await("taking jobs")
	return worker
}

// url waits until a server listens, and returns its address.
func (s *service) url() string {
	s.t.Helper()
	return s.await(`"url": "(.*?)"`)[1]
}

func (s *service) output() string { return string(readFile(s.t, s.log)) }

// await waits until the output matches, and returns the match and its groups.
func (s *service) await(pattern string) []string {
	s.t.Helper()
	re := regexp.MustCompile(pattern)
	eventually(s.t, func() error {
		if re.MatchString(s.output()) {
			return nil
		}
		select {
		case <-s.ended:
			s.t.Fatalf("%s ended early:\n%s", s.name, s.output())
		default:
		}
		return fmt.Errorf("%s has not said %q:\n%s", s.name, pattern, s.output())
	})
	return re.FindStringSubmatch(s.output())
}

// stop asks the service to end, and checks that it ends well.
func (s *service) stop() {
	s.t.Helper()
	_ = s.cmd.Process.Signal(syscall.SIGTERM) // if it has ended, its exit status says why
	select {
	case <-s.ended:
	case <-time.After(hangTimeout):
		s.t.Fatalf("%s did not stop:\n%s", s.name, s.output())
	}
	if !s.cmd.ProcessState.Success() {
		s.t.Fatalf("%s ended with %v:\n%s", s.name, s.cmd.ProcessState, s.output())
	}
}

// eventually polls until check passes, for a change that no event announces.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.After(hangTimeout)
	poll := time.Tick(20 * time.Millisecond)
	for err := check(); err != nil; err = check() {
		select {
		case <-poll:
		case <-deadline:
			t.Fatal(err)
		}
	}
}

// checkKept reports each of a release's names that today lacks.
func checkKept(t *testing.T, kind string, released, today []string) {
	t.Helper()
	if len(released) == 0 {
		t.Fatalf("found no released %s, so there is nothing to compare", kind)
	}
	released = slices.Compact(slices.Sorted(slices.Values(released)))
	for _, name := range released {
		if !slices.Contains(today, name) {
			t.Errorf("a released %s is gone: %s", kind, name)
		}
	}
	logVerbose(t, "compared each released %s, %d in all:\n%s", kind, len(released), strings.Join(released, "\n"))
}

// logVerbose logs only under -v. A failed test prints its log, in which a long list would hide the failure.
func logVerbose(t *testing.T, format string, args ...any) {
	t.Helper()
	if testing.Verbose() {
		t.Logf(format, args...)
	}
}

func decodeJSON[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

func absolute(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	must(t, err)
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
