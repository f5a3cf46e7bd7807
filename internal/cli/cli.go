// Package cli is the command line of fftq.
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

	"github.com/fftq/fftq/internal/output/logs"
	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/internal/version"
)

// Exit statuses.
const (
	exitFailed  = 1
	exitUsage   = 2
	exitFlagged = 3
)

// errFlagged ends a command whose output is written, and says which arrays are flagged.
var errFlagged = errors.New("some arrays are flagged")

type commands struct {
	Demo    demoCommand    `cmd:"" help:"Send 23 arrays through an embedded server and a worker, and print their errors."`
	Run     runCommand     `cmd:"" help:"Work on files of signals on this machine, with an embedded server."`
	Submit  submitCommand  `cmd:"" help:"Send files of signals to a queue's workers, and write the output."`
	Collect collectCommand `cmd:"" help:"Write the output of a batch that was submitted with --detach."`
	Purge   purgeCommand   `cmd:"" help:"Remove a detached batch's jobs and results, or a whole queue's."`
	Results resultsCommand `cmd:"" help:"Print a queue's results as they come, one line of JSON each."`
	Worker  workerCommand  `cmd:"" help:"Work on a queue with this machine's GPUs, or its CPU."`
	Server  serverCommand  `cmd:"" help:"Run a NATS server with JetStream."`

	Status statusCommand `cmd:"" help:"Show the queues and their workers."`
	Doctor doctorCommand `cmd:"" help:"Check this machine's GPUs, the server and a queue, and say what to do about each problem."`

	Version  kong.VersionFlag `env:"-" help:"Print the version."`
	LogLevel string           `enum:",debug,info,warn,error" default:"" placeholder:"LEVEL" help:"debug, info, warn or error (default: info for worker and server, else warn)."`
}

// program is what every command is given.
type program struct {
	ctx    context.Context // ends at the first Ctrl-C or SIGTERM
	stdout io.Writer
	stderr *console
	log    *zap.Logger

	sharesItself bool // its own workers read its files, though the user named no share
}

// Main runs a command and returns its exit status.
func Main(args []string) int {
	unsetEmptyVariables()
	var c commands
	parser := kong.Must(&c, kong.Name("fftq"), kong.Description("A job queue for batched FFTs, on NATS and cuFFT."),
		kong.Vars{"version": "fftq " + version.String()}, kong.DefaultEnvars("FFTQ"), kong.WithHyphenPrefixedParameters(true), kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 120}))
	command, err := parser.Parse(args)
	if err != nil {
		explainUsage(parser, args, err)
		return exitUsage
	}

	// By default a closed pipe ends the process on the spot, and its temporary files stay.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	stopping := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		stopping = append(stopping, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), stopping...)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	level := zapcore.WarnLevel
	if c.LogLevel != "" {
		level, _ = zapcore.ParseLevel(c.LogLevel) // it is one of the enum
	} else if name := command.Command(); name == "worker" || name == "server" {
		level = zapcore.InfoLevel
	}
	p := &program{ctx: ctx, stdout: os.Stdout, stderr: &console{file: os.Stderr}}
	p.log = logs.New(p.stderr, level)

	switch err := command.Run(p); {
	case err == nil:
		return 0
	case errors.Is(err, errFlagged):
		return exitFlagged
	case errors.Is(err, syscall.EPIPE) && errors.As(err, new(*fs.PathError)):
		return exitFailed // the reader has had enough, as with `| head`
	default:
		fmt.Fprintf(os.Stderr, "fftq: %s\n", report.Plain(err.Error()))
		return exitFailed
	}
}

// unsetEmptyVariables makes an empty variable mean the default, since that is
// what compose files and scripts pass on for one that is not set.
func unsetEmptyVariables() {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if value == "" && (strings.HasPrefix(name, "FFTQ_") || name == "NATS_URL") {
			_ = os.Unsetenv(name) // the name is valid
		}
	}
}

func explainUsage(parser *kong.Kong, args []string, err error) {
	help := "fftq"
	if failure, ok := errors.AsType[*kong.ParseError](err); ok && failure.Context != nil {
		if len(args) == 0 {
			parser.Stdout = os.Stderr
			_ = failure.Context.PrintUsage(false) // there is nowhere else to say it
			return
		}
		if command := failure.Context.Selected(); command != nil {
			help += " " + command.Name
		}
	}
	fmt.Fprintf(os.Stderr, "fftq: %s\nSee `%s --help`.\n", report.Plain(err.Error()), help)
}
