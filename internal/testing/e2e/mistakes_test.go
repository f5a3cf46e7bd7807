package e2e

import (
	"strings"
	"testing"
)

func TestFailureLeavesOutputsAlone(t *testing.T) {
	t.Parallel()
	good := noise("<c8", 4, 32).npy()
	for name, c := range map[string]struct {
		file       []byte
		args, says string
	}{
		"missing":          {good, "other.npy", "other.npy: no such file"},
		"a folder":         {good, ".", "need a folder"},
		"text":             {[]byte("these are not samples\n"), "in.npy", `in.npy: .*\.npy`},
		"cut short":        {good[:len(good)-1], "in.npy", "in.npy: .*1023"},
		"complex for rfft": {good, "in.npy --op rfft", "rfft needs real input"},
		"too few axes":     {good, "in.npy --rank 3", "rank 3 needs at least 3"},
		"no such channel":  {good, "in.npy --op csd --reference 99", "reference is 99; .* has the channels 1 to"},
		"over the limit":   {good, "in.npy --max-job-bytes 100", "fftq: in.npy: too_large: .*--max-job-bytes"},
		"no output folder": {good, "in.npy --metrics none/m.csv", "cannot write none/m.csv"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.write("in.npy", c.file)
			m.write("old.npy", []byte("older"))
			p := m.run(1, strings.Fields("run -o old.npy --metrics new.csv "+c.args)...).says(c.says)
			if m.files() != "in.npy old.npy" || string(m.read("old.npy")) != "older" || p.stdout.String() != "" {
				t.Errorf("got the files %q, and %.20q in the older output, from %s", m.files(), m.read("old.npy"), p)
			}
		})
	}
}

func TestWrongUsage(t *testing.T) {
	t.Parallel()
	for args, says := range map[string]string{
		"":                                    `(?s)Usage: fftq.*demo.*server`,
		"transform":                           "(?s)transform.*`fftq --help`",
		"run":                                 "(?s)<file>.*`fftq run --help`",
		"run x.npy --op dct":                  "--op must be one of",
		"run x.npy --rank 2 --n 8":            "rank 2 needs 2",
		"run x.npy --tolerance=-1":            "0 or more",
		"run x.npy -o x.txt":                  `\.npy`,
		"submit x.npy --queue A.B":            "queue's name",
		"worker --engine cpu --device 0":      "cannot go with --engine cpu",
		"worker --launch-budget 5":            "not a time like",
		"worker --stream-bytes 1KiB":          "at least 64 KiB",
		"submit x.npy --detach -o y.npy":      "give -o.* to `fftq collect`",
		"collect abc":                         "needs -o",
		"run x.npy --op psd --window hanning": "use boxcar, hann",
		"run x.npy --op psd --nperseg 8 --noverlap 8":        "must be below nperseg",
		"run x.npy --nperseg 8":                              "fft takes no nperseg",
		"run x.npy --op psd --bins 9:3":                      "not a range of bins",
		"run x.npy --value phase --db":                       "db needs the value magnitude or power",
		"run x.npy --op convolve":                            "needs --kernel",
		"run x.npy --op matmul --matrix m.csv":               "--matrix takes a NumPy file",
		"run x.npy --op csd --average max":                   "average cannot be max",
		"run x.npy --op csd --reference 0":                   "--reference: .* 1 or more",
		"run x.npy --op psd --reference 2":                   "psd takes no reference",
		"run x.npy --every 1s":                               "needs --op psd",
		"run x.npy y.npy --plot p.png":                       "give -o DIR",
		"worker --queue a --queue a":                         "given twice",
		"worker --share lab=nowhere":                         "share lab: .*nowhere",
		"worker --direct 4230":                               "not an address like :4230",
		"worker --direct 127.0.0.1:70000":                    "not an address like :4230",
		"worker --direct-advertise localhost":                "needs --direct",
		"worker --direct 127.0.0.1:0 --direct-advertise a/b": "is not a host",
		"submit x.npy --transport direct":                    "--transport must be one of",
		"results --take a.>":                                 "the tag",
	} {
		t.Run(args, func(t *testing.T) {
			t.Parallel()
			if p := newMachine(t).run(2, strings.Fields(args)...).says(says); p.stdout.String() != "" {
				t.Errorf("want nothing on stdout from %s", p)
			}
		})
	}
}

func TestSecondServerLeavesAStoreAlone(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	first := m.start("server", "--listen", "127.0.0.1:0").says("listening")
	m.run(1, "server", "--listen", "127.0.0.1:0").says("another server is using the store")
	first.terminate().wait(0)
	m.start("server", "--listen", "127.0.0.1:0").says("listening")
}

func TestImpossibleStreamsNameTheirFlag(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	m.run(1, "worker", "--replicas", "3").says("--replicas 3 needs a cluster")
	m.run(1, "worker", "--stream-bytes", "1PiB").says("smaller --stream-bytes")
	m.run(1, "demo", "--stream-bytes", "1PiB").says("smaller --stream-bytes")
}
