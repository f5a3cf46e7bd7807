package compat

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const exitUsage = 2

func TestFlags(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today version) {
		commands := commandsOf(newShell(t, released))
		checkKept(t, "command", commands, commandsOf(newShell(t, today)))
		for _, command := range commands {
			t.Run(command, func(t *testing.T) {
				t.Parallel()
				before := newShell(t, released)
				after := newShell(t, today)
				flags := flagsOf(before, command)
				checkKept(t, "flag", spellings(command, flags), spellings(command, flagsOf(after, command)))
				for _, f := range flags {
					if f.takesValue {
						checkChoices(before, after, command, f.name)
					}
				}
			})
		}
	})
}

// commandsOf reads the commands from the program's help.
func commandsOf(s shell) []string {
	_, list, _ := strings.Cut(s.fftq("--help"), "\nCommands:\n")
	var commands []string
	for _, match := range regexp.MustCompile(`(?m)^  (\S+)`).FindAllStringSubmatch(list, -1) {
		commands = append(commands, match[1])
	}
	return commands
}

// flagEntry is one flag in a command's help.
type flagEntry struct {
	name       string // with its dashes
	short      string // empty if it has no short form
	takesValue bool
	text       string // the whole entry, which ends with the flag's variables
}

// The help of a flag is indented further, so a flag that it mentions does not match.
var flagHeading = regexp.MustCompile(`(?m)^  (?:(-\w), |    )?(--[\w-]+)(=?)`)

// flagsOf reads a command's flags from its help.
func flagsOf(s shell, command string) []flagEntry {
	help := s.fftq(command, "--help")
	headings := flagHeading.FindAllStringSubmatch(help, -1)
	texts := flagHeading.Split(help, -1)[1:]
	var flags []flagEntry
	for i, heading := range headings {
		flags = append(flags, flagEntry{name: heading[2], short: heading[1], takesValue: heading[3] != "", text: texts[i]})
	}
	return flags
}

// spellings lists every way of giving the flags.
func spellings(command string, flags []flagEntry) []string {
	variable := regexp.MustCompile(`\$[A-Z][A-Z0-9_]+`)
	var all []string
	for _, f := range flags {
		long := "fftq " + command + " " + f.name
		if f.takesValue {
			long += "=VALUE"
		}
		all = append(all, long)
		if f.short != "" {
			all = append(all, long+" as "+f.short)
		}
		for _, name := range variable.FindAllString(f.text, -1) {
			all = append(all, long+" as "+name)
		}
	}
	return all
}

// noChoice is a value that no flag with a fixed set of choices takes, whether they are numbers or names.
const noChoice = "7777"

// checkChoices learns a flag's choices from the release's refusal of a wrong
// one, and checks that today's program takes each of them.
func checkChoices(released, today shell, command, flag string) {
	t := released.t
	var unnamed string // today's last refusal that did not name the wrong value
	for _, operation := range operationsToTry(command) {
		try := func(s shell, value string) outcome {
			return parseOnly(s, command, append(slices.Clone(operation), flag+"="+value))
		}
		releasedRefusal := try(released, noChoice).stderr
		choices := choicesIn(releasedRefusal)
		if len(choices) == 0 {
			continue
		}
		refusal := try(today, noChoice).stderr
		if !strings.Contains(refusal, noChoice) {
			unnamed = cmp.Or(refusal, "it is not refused")
			continue // today's program may look at the value only beside another operation
		}
		var checked []string
		for _, choice := range choices {
			before := try(released, choice)
			if before.stderr == strings.ReplaceAll(releasedRefusal, noChoice, choice) {
				continue // it is a word of the sentence, and no choice
			}
			checked = append(checked, choice)
			after := try(today, choice)
			refusedAlike := after.stderr == strings.ReplaceAll(refusal, noChoice, choice)
			if refusedAlike || after.status == exitUsage && before.status != exitUsage {
				t.Errorf("a released choice is gone: fftq %s %s=%s gives %s", command, flag, choice, after.stderr)
			}
		}
		logVerbose(t, "compared the choices of %s: %q", flag, checked)
		return
	}
	if unnamed != "" {
		t.Errorf("fftq %s %s no longer names a wrong value, so its choices cannot be checked: %s", command, flag, unnamed)
	}
}

func takesFiles(command string) bool { return command == "run" || command == "submit" }

// operationsToTry returns sets of flags. Some flags' values are looked at only beside an operation that takes them.
func operationsToTry(command string) [][]string {
	if !takesFiles(command) {
		return [][]string{nil}
	}
	return [][]string{nil, {"--op=psd"}, {"--op=convolve", "--kernel=missing.npy"}}
}

// parseOnly runs a command so that it checks its flags, and then fails before it starts or connects to anything.
func parseOnly(s shell, command string, flags []string) outcome {
	args := slices.Concat([]string{command}, flags)
	if takesFiles(command) {
		return s.try(s.program(), append(args, "missing.npy")...)
	}
	// These credentials are wrong in two ways, so that no one flag can mend them.
	return s.with("FFTQ_PASSWORD=p", "FFTQ_TOKEN=t", "FFTQ_TLS_KEY=k").try(s.program(), args...)
}

var (
	quotedChoices = regexp.MustCompile(`must be one of "(.*)" but got "` + noChoice + `"`)
	listedChoices = regexp.MustCompile(`"` + noChoice + `"; use (.*)`)
	// numberPlaceholder matches the end of a choice like kaiser,BETA.
	numberPlaceholder = regexp.MustCompile(`,[A-Z]+$`)
)

// choicesIn returns the words of a refusal that may be choices.
func choicesIn(refusal string) []string {
	if match := quotedChoices.FindStringSubmatch(refusal); match != nil {
		return strings.Split(match[1], `","`)
	}
	match := listedChoices.FindStringSubmatch(refusal)
	if match == nil {
		return nil
	}
	var choices []string
	for word := range strings.FieldsSeq(match[1]) {
		if strings.HasPrefix(word, "_") {
			continue // it is a suffix of the choices
		}
		word = strings.TrimSuffix(word, ",")
		choices = append(choices, numberPlaceholder.ReplaceAllString(word, ",0.5"))
	}
	return choices
}
