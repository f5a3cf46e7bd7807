package e2e

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/output/report"
)

func TestDemo(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	p := m.run(0, "demo")
	p.await(p.stdout, "46 of 46 transforms passed")
	rows := regexp.MustCompile(`(?m)^ +\d+( +\d\.\de-(0[6-9]|1\d)){3}( +\d\.\de-1[5-9]){3}$`).FindAllString(p.stdout.String(), -1)
	if len(rows) != 23 || m.files() != "" {
		t.Errorf("got %d rows of small errors and the files %q, want 23 and none: %s", len(rows), m.files(), p)
	}
}

// A short command spends much of its time starting, and a package's variables can add to that unnoticed.
func TestPackagesAllocateLittleAtTheStart(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.setenv("GODEBUG=inittrace=1")
	trace := m.run(0, "--version").stderr.String()
	packages := regexp.MustCompile(`init (github.com/fftq/\S+) .* (\d+) bytes`).FindAllStringSubmatch(trace, -1)
	if len(packages) == 0 {
		t.Fatalf("no package of ours is in %s", trace)
	}
	for _, p := range packages {
		if bytes, _ := strconv.Atoi(p[2]); bytes > 1<<20 {
			t.Errorf("%s allocates %d bytes", p[1], bytes)
		}
	}
}

func TestTransforms(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		flags         string
		in            array
		op, norm, out string
		n             []int
	}{
		{"", noise("<c8", 5, 97), "fft", "", "<c8", []int{97}},
		{"--op ifft", noise("<c16", 2, 3, 60), "ifft", "", "<c16", []int{60}},
		{"--op rfft", noise("<f4", 33), "rfft", "", "<c8", []int{33}},
		{"--op irfft", noise("<c16", 4, 17), "irfft", "", "<f8", []int{32}},
		{"--op irfft --n 21 --norm forward", noise("<c8", 4, 17), "irfft", "forward", "<f4", []int{21}},
		{"--n 50 --norm ortho", noise("<f8", 3, 20), "fft", "ortho", "<c16", []int{50}},
		{"--op rfft --rank 2 --n 4,9", noise("<f8", 3, 6, 7), "rfft", "", "<c16", []int{4, 9}},
		{"--rank 3 --norm forward", noise("<c8", 2, 3, 4, 5), "fft", "forward", "<c8", []int{3, 4, 5}},
		{"--precision double", noise("<f4", 2, 64), "fft", "", "<c16", []int{64}},
		{"--precision single", noise("<c16", 2, 64), "fft", "", "<c8", []int{64}},
		{"--op fft", noise("<f8", 0, 8), "fft", "", "<c16", []int{8}},
	} {
		t.Run(fmt.Sprint(c.in.descr, c.in.shape, c.flags), func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.write("in.npy", c.in.npy())
			m.run(0, strings.Fields("run in.npy -o out.npy "+c.flags)...)
			m.checkOutput("out.npy", c.out, oracle(c.in, c.op, c.norm, c.n...))
		})
	}
}

// metrics returns the rows of a --metrics file, having checked its header and their order.
func (m *machine) metrics(name string, arrays int) [][]string {
	m.t.Helper()
	rows, err := csv.NewReader(strings.NewReader(string(m.read(name)))).ReadAll()
	must(m.t, err)
	if len(rows) != arrays+1 || strings.Join(rows[0], ",") != "array,status,roundtrip_l2,roundtrip_max,checksum" {
		m.t.Fatalf("got %d rows, want the header and %d:\n%.200s", len(rows), arrays, m.read(name))
	}
	for i, row := range rows[1:] {
		if row[0] != strconv.Itoa(i) {
			m.t.Fatalf("row %d is %v", i, row)
		}
	}
	return rows[1:]
}

func TestVerifyChoosesTheMetrics(t *testing.T) {
	t.Parallel()
	for verify, measured := range map[string][3]bool{
		"full": {true, true, true}, "roundtrip": {true, true, false}, "checksum": {false, false, true}, "off": {},
	} {
		t.Run(verify, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.write("in.npy", noise("<c8", 3, 100).npy())
			worst := m.run(0, "run", "in.npy", "--metrics", "m.csv", "--json", "--verify", verify).summary().Worst
			for i, name := range []string{"roundtrip_l2", "roundtrip_max", "checksum"} {
				var largest float64
				for _, row := range m.metrics("m.csv", 3) {
					v, err := strconv.ParseFloat(cmp.Or(row[2+i], "0"), 64)
					if err != nil || row[1] != "0" || (row[2+i] != "") != measured[i] || (v > 0 && v < 1e-5) != measured[i] {
						t.Errorf("got the row %q; %s measured: %v", row, name, measured[i])
					}
					largest = max(largest, v)
				}
				if got, ok := worst[name]; ok != measured[i] || got != largest {
					t.Errorf("the summary has %v; the largest %s in the table is %v", worst, name, largest)
				}
			}
		})
	}
}

func TestFlagsKeepTheirPlaceAcrossJobs(t *testing.T) {
	t.Parallel()
	m, in := newMachine(t), noise("<c8", 200, 64)
	in.values[7*64], in.values[150*64+3] = complex(math.NaN(), 0), complex(0, math.Inf(1))
	m.write("in.npy", in.npy())
	// The smallest stream cuts the batch into dozens of jobs.
	_, url := m.serve()
	s := m.run(3, "run", "in.npy", "-o", "out.npy", "--metrics", "m.csv", "--json", "--stream-bytes", "64KiB", "--server", url).summary()
	if want := []report.Flag{{Array: 7, Status: 2}, {Array: 150, Status: 2}}; s.Status != "flagged" || s.Flagged != 2 ||
		!slices.Equal(s.FirstFlagged, want) || s.Arrays != 200 || s.InputBytes != 200*64*8 || s.Output.File != "out.npy" || s.Launches < 20 {
		t.Errorf("got the summary %+v", s)
	}
	for i, row := range m.metrics("m.csv", 200) {
		if bad := i == 7 || i == 150; (row[1] == "2") != bad || (row[1] == "0") == bad || (row[4] == "NaN") != bad {
			t.Errorf("got the row %v", row)
		}
	}
	got, want := parseNPY(t, m.read("out.npy")), oracle(in, "fft", "", 64)
	for _, bad := range []int{7, 150} {
		clear(got.values[bad*64:][:64])
		clear(want.values[bad*64:][:64])
	}
	m.write("rest.npy", got.npy())
	m.checkOutput("rest.npy", "<c8", want)
}

func TestOverToleranceStillWritesTheOutput(t *testing.T) {
	t.Parallel()
	m, in := newMachine(t), noise("<c8", 12, 100)
	m.write("in.npy", in.npy())
	p := m.run(3, "run", "in.npy", "-o", "out.npy", "--tolerance", "1e-12")
	p.await(p.stdout, `(?s)arrays +12 in .*device .*CPU.*worst error +\d.*flagged +12\n +array 0: error over tolerance.*and 2 more`)
	m.checkOutput("out.npy", "<c8", oracle(in, "fft", "", 100))
}

func TestVariables(t *testing.T) {
	t.Parallel()
	m, in := newMachine(t), noise("<f8", 2, 16)
	m.write("in.npy", in.npy())
	m.setenv("FFTQ_OP=rfft", "FFTQ_OUTPUT=out.npy", "FFTQ_NORM=forward", "FFTQ_N=12")
	m.setenv("FFTQ_JSON=", "FFTQ_RANK=", "FFTQ_TOLERANCE=") // empty is as good as not set
	m.run(0, "run", "in.npy", "--norm", "ortho")
	m.checkOutput("out.npy", "<c16", oracle(in, "rfft", "ortho", 12))
}

func TestClosedOutputLeavesNoTemporaryFiles(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write("in.npy", noise("<f8", 2, 16).npy())
	reader, writer, err := os.Pipe()
	must(t, cmp.Or(err, reader.Close()))
	defer writer.Close()
	cmd := m.command("run", "in.npy", "--fs", "1", "--metrics", "m.csv", "--engine", "cpu")
	cmd.Stdout = writer
	if p := m.launch(cmd).wait(1); p.stderr.String() != "" || m.files() != "in.npy m.csv" {
		t.Errorf("got the files %q from %s", m.files(), p)
	}
}
