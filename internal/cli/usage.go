package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/schema"
)

// parse reads the command line.
func parse(parser *kong.Kong, args []string) (*kong.Context, error) {
	args = withHelpAsFlag(args)
	command, err := parser.Parse(args)
	if failure, ok := errors.AsType[*kong.ParseError](err); ok {
		command = failure.Context
	}
	if command == nil {
		return nil, err
	}
	if missing := findMissingValue(command.Flags(), args); missing != nil {
		return command, missing
	}
	if misnamed := findSciPyName(command); misnamed != nil {
		return command, misnamed
	}
	return command, err
}

// operationOfFunction has the functions of scipy.signal whose operations have another name.
var operationOfFunction = map[schema.Op]schema.Op{
	"welch":         schema.PSD,
	"fftconvolve":   schema.Convolve,
	"oaconvolve":    schema.Convolve,
	"resample_poly": schema.Resample,
}

// findSciPyName refuses an --op that is SciPy's name for an operation, and gives fftq's.
func findSciPyName(command *kong.Context) error {
	for _, flag := range command.Flags() {
		given, _ := command.FlagValue(flag).(schema.Op)
		if name, isSciPys := operationOfFunction[given]; isSciPys {
			return fmt.Errorf("SciPy's %s is --op %s", given, name)
		}
	}
	return nil
}

// withHelpAsFlag reads `fftq help run` as `fftq run --help`, and `fftq version` as `fftq --version`.
func withHelpAsFlag(args []string) []string {
	if len(args) == 0 || (args[0] != "help" && args[0] != "version") {
		return args
	}
	return slices.Concat(args[1:], []string{"--" + args[0]})
}

// findMissingValue refuses a flag that needs a value, and is the last argument or stands before another flag.
// Values may begin with a hyphen, as -60 does, so kong would take "" or that other flag for the value.
func findMissingValue(flags []*kong.Flag, args []string) error {
	byName := map[string]*kong.Flag{}
	for _, flag := range flags {
		byName["--"+flag.Name] = flag
		if flag.Short != 0 {
			byName["-"+string(flag.Short)] = flag
		}
	}
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		flag := byName[args[i]]
		if flag == nil || flag.IsBool() {
			continue
		}
		if i+1 == len(args) || byName[args[i+1]] != nil {
			return fmt.Errorf("%s needs a value: %s %s", args[i], args[i], flag.FormatPlaceHolder())
		}
		i++ // pass over the value
	}
	return nil
}

// explainUsage prints what is wrong with the arguments. With no arguments at all, it prints the usage.
// The command is as much as was understood, and may be nil.
func explainUsage(parser *kong.Kong, command *kong.Context, err error) {
	commandName := "fftq"
	if command != nil {
		if len(command.Args) == 0 {
			parser.Stdout = os.Stderr
			_ = command.PrintUsage(false) // if standard error fails, there is nowhere to report it
			return
		}
		if selected := command.Selected(); selected != nil {
			commandName += " " + selected.Name
		}
	}
	fmt.Fprintf(os.Stderr, "fftq: %s\nSee `%s --help`.\n", report.Printable(err.Error()), commandName)
}
