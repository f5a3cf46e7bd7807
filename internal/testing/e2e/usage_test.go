package e2e

import (
	"strings"
	"testing"
)

func TestCommonMistakes(t *testing.T) {
	t.Parallel()
	for args, says := range map[string]string{
		"run x.npy --plot":         "--plot needs a value: --plot FILE\nSee `fftq run --help`",
		"run x.npy -o":             "-o needs a value",
		"run x.npy --unit --db":    "--unit needs a value",
		"run x.npy --plot -o y":    "--plot needs a value",
		"run x.npy --fs":           "--fs needs a value",
		"run x.npy --token":        "--token needs a value",
		"run x.npy --op welch":     "SciPy's welch is --op psd",
		"run x.npy -o spectra.png": "give --plot spectra.png",
	} {
		t.Run(args, func(t *testing.T) {
			t.Parallel()
			newMachine(t).run(2, strings.Fields(args)...).says(says)
		})
	}
}

func TestValuesMayBeginWithAHyphen(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write("--plot", noise("<c8", 2, 16).npy())
	m.run(0, strings.Fields("run --format npy --db --db-floor -60 --unit=--db -o -y.npy -- --plot")...)
	if len(m.read("-y.npy")) == 0 {
		t.Error("the output is empty")
	}
}

func TestHelpAndVersionAsCommands(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	for args, prints := range map[string]string{"help": "Usage: fftq <command>", "help run": "Usage: fftq run", "version": `^fftq \S+`} {
		p := m.run(0, strings.Fields(args)...)
		p.await(p.stdout, prints)
	}
}
