// Package cli is the command line of fftq: its flags, and what it prints. Each
// command is a struct of flags, which kong fills in, with a Run method.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/fftq/fftq/internal/device/simd"
	"github.com/fftq/fftq/internal/output/atomicfile"
	"github.com/fftq/fftq/internal/output/logs"
	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/internal/version"
	"github.com/fftq/fftq/producer"
)

// Exit statuses.
const (
	exitFailed  = 1
	exitUsage   = 2
	exitFlagged = 3
)

// errFlagged gives the exit status exitFlagged. The command has written its output
// and listed the flagged arrays, so this error is not printed.
var errFlagged = errors.New("some arrays are flagged")

type commands struct {
	Demo    demoCommand    `cmd:"" help:"Send 23 arrays through an embedded server and a worker, and print their errors."`
	Run     runCommand     `cmd:"" help:"Work on files of signals on this machine, with an embedded server."`
	Submit  submitCommand  `cmd:"" help:"Send files of signals to a queue's workers, and write the output."`
	Collect collectCommand `cmd:"" help:"Write the output of a batch that was submitted with --detach."`
	Batches batchesCommand `cmd:"" help:"List the running and the detached batches."`
	Cancel  cancelCommand  `cmd:"" help:"Stop a batch, and remove its jobs and results."`
	Purge   purgeCommand   `cmd:"" help:"Remove a detached batch's jobs and results, or a whole queue's."`
	Results resultsCommand `cmd:"" help:"Print a queue's results as they come, one line of JSON each."`
	Worker  workerCommand  `cmd:"" help:"Work on a queue with this machine's GPUs, or its CPU."`
	Server  serverCommand  `cmd:"" help:"Run a NATS server with JetStream."`

	Status    statusCommand    `cmd:"" help:"Show the queues and their workers."`
	Dashboard dashboardCommand `cmd:"" help:"Serve a live web page that shows the batches, the workers and the queues."`
	Doctor    doctorCommand    `cmd:"" help:"Check this machine's GPUs, the server and a queue, and say what to do about each problem."`
	Local     localCommand     `cmd:"" hidden:"" help:"Run a private server and this machine's workers, for Python's fftq.local()."`

	Version  kong.VersionFlag `env:"-" help:"Print the version."`
	LogLevel string           `enum:",debug,info,warn,error" default:"" placeholder:"LEVEL" help:"debug, info, warn or error (default: info for worker and server, else warn)."`
}

// program is what every command's Run method receives.
type program struct {
	ctx    context.Context // ends at the first Ctrl-C or SIGTERM, or at --timeout
	stdout io.Writer
	stderr *console
	log    *zap.Logger
	files  atomicfile.Creator // of the outputs

	// autoShares is set when the command's own workers read its files directly,
	// through shares that the user did not name.
	autoShares bool
	// transport is the producer's. whyStored is set if the command has chosen it, and not its user.
	transport producer.Transport
	whyStored string
	// These are the producer's too.
	owner, label string
	priority     producer.Priority
	// onlyReads is set for a command that must not create its queue.
	onlyReads bool
}

// Main runs a command and returns its exit status.
func Main(args []string) int {
	unsetEmptyVariables()
	var flags commands
	flags.Run.Work.Job.addParams()
	flags.Submit.Work.Job.addParams()
	parser := kong.Must(&flags,
		kong.Name("fftq"),
		kong.Description("A job queue for batched FFTs, on NATS and cuFFT."),
		kong.Vars{"version": "fftq " + version.String()},
		operationVars(),
		kong.DefaultEnvars("FFTQ"),
		kong.WithHyphenPrefixedParameters(true),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 120}),
	)
	command, err := parse(parser, args)
	if err != nil {
		explainUsage(parser, command, err)
		return exitUsage
	}

	if err := simd.CheckVariable(); err != nil {
		fmt.Fprintf(os.Stderr, "fftq: %s\n", err)
		return exitUsage
	}

	ctx, stop := catchSignals()
	defer stop()
	stderr := &console{file: os.Stderr}
	err = command.Run(&program{
		ctx:    ctx,
		stdout: os.Stdout,
		stderr: stderr,
		log:    logs.New(stderr, logLevel(flags.LogLevel, command.Command())),
	})
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errFlagged):
		return exitFlagged
	case errors.Is(err, syscall.EPIPE) && errors.As(err, new(*fs.PathError)):
		return exitFailed // the reader closed the pipe, as `| head` does, which needs no message
	case errors.Is(err, queue.ErrDown):
		fmt.Fprintf(os.Stderr, "fftq: %s; start `fftq server`, or check --server and NATS_URL\n", report.Printable(err.Error()))
		return exitFailed
	default:
		fmt.Fprintf(os.Stderr, "fftq: %s\n", report.Printable(err.Error()))
		return exitFailed
	}
}

// catchSignals returns a context that ends at the first signal to stop. A second one ends the process at once.
func catchSignals() (context.Context, context.CancelFunc) {
	// By default, a write to a closed pipe ends the process and leaves its temporary files behind.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	stopSignals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // under nohup it must stay ignored
		stopSignals = append(stopSignals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// logLevel returns the level that --log-level names, or else the command's default.
func logLevel(flag, command string) zapcore.Level {
	switch {
	case flag != "":
		level, _ := zapcore.ParseLevel(flag) // kong has checked it
		return level
	case command == "worker" || command == "server":
		return zapcore.InfoLevel
	}
	return zapcore.WarnLevel
}

// unsetEmptyVariables makes an empty variable mean the default. Compose files
// and scripts pass an empty value for a variable that is not set.
func unsetEmptyVariables() {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if value == "" && (strings.HasPrefix(name, "FFTQ_") || name == "NATS_URL") {
			_ = os.Unsetenv(name) // it fails only for an invalid name
		}
	}
}

// note tells the user something about a file that does not stop the command.
func (p *program) note(name, text string) {
	fmt.Fprintln(p.stderr, report.Printable(fmt.Sprintf("fftq: note: %s: %s", displayName(name), text)))
}

func (p *program) notes(name string, texts []string) {
	for _, text := range texts {
		p.note(name, text)
	}
}

// printSummary prints a batch's summary. It returns errFlagged if any array is flagged.
func (p *program) printSummary(summary *report.Summary, asJSON bool) error {
	var err error
	if asJSON {
		err = summary.PrintJSON(p.stdout)
	} else {
		err = summary.Print(p.stdout)
	}
	if err != nil {
		return err
	}
	return flaggedError(summary.Flagged)
}

// flaggedError returns errFlagged if the count is above zero.
func flaggedError(flagged int) error {
	if flagged > 0 {
		return errFlagged
	}
	return nil
}

// displayName returns a file's name as messages give it.
func displayName(name string) string {
	if name == "-" {
		return "standard input"
	}
	return name
}

// fileError puts a file's name before an error about it.
func fileError(name string, err error) error { return fmt.Errorf("%s: %w", displayName(name), err) }
