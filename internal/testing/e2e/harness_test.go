package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/cli"
	"github.com/fftq/fftq/internal/output/report"
)

// patience only turns a hang into a failure that shows the process's output.
const patience = 2 * time.Minute

// TestMain lets this binary stand in for both programs and for a cluster's server,
// by the name that it is called by. So -race covers them, and the test cache sees their code.
func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case "fftq":
		os.Exit(cli.Main(os.Args[1:]))
	case "fftq-cuda":
		os.Exit(fakeCUDA(os.Args[1:]))
	case "nats-server":
		os.Exit(natsServer(os.Args[2]))
	}
	os.Exit(m.Run())
}

// machine is a folder to run commands in, and their whole environment.
type machine struct {
	t   *testing.T
	dir string
	bin string // the only folder on PATH
	env []string
}

func newMachine(t *testing.T) *machine {
	m := &machine{t: t, dir: t.TempDir(), bin: t.TempDir()}
	m.env = []string{
		"PATH=" + m.bin, "HOME=" + m.dir, "TMPDIR=" + m.dir, "GOCOVERDIR=" + m.bin,
		"GORACE=halt_on_error=1 atexit_sleep_ms=0",
		// Nothing can listen on port 0, so a command that is given no server reaches nobody's.
		"NATS_URL=nats://127.0.0.1:0",
	}
	return m
}

// setenv takes NAME=value entries, which replace earlier ones.
func (m *machine) setenv(entries ...string) { m.env = append(m.env, entries...) }

func (m *machine) path(name string) string { return filepath.Join(m.dir, name) }

func (m *machine) write(name string, data []byte) {
	m.t.Helper()
	must(m.t, os.WriteFile(m.path(name), data, 0o600))
}

func (m *machine) read(name string) []byte {
	m.t.Helper()
	data, err := os.ReadFile(m.path(name))
	must(m.t, err)
	return data
}

// files lists the folder, hidden and temporary files included.
func (m *machine) files() string {
	m.t.Helper()
	entries, err := os.ReadDir(m.dir)
	must(m.t, err)
	var names []string
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return strings.Join(names, " ")
}

// serve starts a server, and points the machine's later commands at it.
func (m *machine) serve() (server *process, url string) {
	m.t.Helper()
	server = m.start("server", "--listen", "127.0.0.1:0", "--store", m.t.TempDir())
	url = server.await(server.stderr, `"url": "(.*?)"`)[1]
	m.setenv("NATS_URL=" + url)
	return server, url
}

// worker returns a worker that takes jobs.
func (m *machine) worker(args ...string) *process {
	m.t.Helper()
	p := m.start(append([]string{"worker"}, args...)...)
	p.await(p.stderr, "taking jobs")
	return p
}

// run runs fftq to its end, and checks its exit status.
func (m *machine) run(status int, args ...string) *process {
	m.t.Helper()
	return m.start(args...).wait(status)
}

func (m *machine) start(args ...string) *process {
	m.t.Helper()
	return m.launch(m.command(args...))
}

func (m *machine) command(args ...string) *exec.Cmd {
	return &exec.Cmd{Path: self(m.t), Args: append([]string{"fftq"}, args...)}
}

// launch starts any program, which is killed if it outlives the test.
func (m *machine) launch(cmd *exec.Cmd) *process {
	m.t.Helper()
	p := &process{t: m.t, cmd: cmd, stdout: newOutput(), stderr: newOutput(), ended: make(chan struct{})}
	cmd.Dir, cmd.Env, cmd.Stderr = m.dir, m.env, p.stderr
	if cmd.Stdout == nil {
		cmd.Stdout = p.stdout
	}
	must(m.t, cmd.Start())
	go func() {
		_ = cmd.Wait() // wait looks at the exit status
		close(p.ended)
	}()
	m.t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended
		<-p.ended
		if strings.Contains(p.stderr.String(), "DATA RACE") {
			m.t.Errorf("a data race in %s", p)
		}
	})
	return p
}

type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr *output
	ended          chan struct{}
}

func (p *process) String() string {
	return fmt.Sprintf("%q\nstdout:\n%s\nstderr:\n%s", p.cmd.Args, p.stdout, p.stderr)
}

// await waits until the output matches, and returns the match and its groups.
func (p *process) await(o *output, pattern string) []string {
	p.t.Helper()
	re, deadline := regexp.MustCompile(pattern), time.After(patience)
	for last := false; ; {
		if match := re.FindStringSubmatch(o.String()); match != nil {
			return match
		}
		if last {
			p.t.Fatalf("no %q from %s", pattern, p)
		}
		select {
		case <-o.grown:
		case <-p.ended:
			last = true
		case <-deadline:
			last = true
		}
	}
}

func (p *process) wait(status int) *process {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.t.Fatalf("still running: %s", p)
	}
	if p.cmd.ProcessState.ExitCode() != status {
		p.t.Fatalf("got %v, want exit status %d from %s", p.cmd.ProcessState, status, p)
	}
	return p
}

func (p *process) terminate() *process {
	p.t.Helper()
	return p.signal(syscall.SIGTERM)
}

func (p *process) signal(sig os.Signal) *process {
	p.t.Helper()
	if err := p.cmd.Process.Signal(sig); err != nil {
		p.t.Fatalf("%v: %s", err, p)
	}
	if sig == syscall.SIGSTOP { // on a busy machine its threads go on for a while
		var status syscall.WaitStatus
		if _, err := syscall.Wait4(p.cmd.Process.Pid, &status, syscall.WUNTRACED, nil); err != nil || !status.Stopped() {
			p.t.Fatalf("it did not stop (%v): %s", err, p)
		}
	}
	return p
}

// says waits for each pattern on standard error.
func (p *process) says(patterns ...string) *process {
	p.t.Helper()
	for _, pattern := range patterns {
		p.await(p.stderr, pattern)
	}
	return p
}

// summary reads what --json printed, which must be all of standard output.
func (p *process) summary() (s report.Summary) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.stdout.String()), &s); err != nil {
		p.t.Fatalf("%v: %s", err, p)
	}
	return s
}

// wantAllBy checks that the summary counts every byte of the input under one way.
func (p *process) wantAllBy(way string) {
	p.t.Helper()
	if s := p.summary(); len(s.Ways) != 1 || s.Ways[way] != s.InputBytes {
		p.t.Errorf("want all samples to go the way %q, from %s", way, p)
	}
}

// output collects a stream, and wakes the one test that waits on it.
type output struct {
	mu    sync.Mutex
	text  strings.Builder
	grown chan struct{}
}

func newOutput() *output { return &output{grown: make(chan struct{}, 1)} }

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	select {
	case o.grown <- struct{}{}:
	default:
	}
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func self(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	must(t, err)
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
