package csv

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func read(t *testing.T, table, flags string) (*Info, []float64, error) {
	t.Helper()
	var o Options
	for flag := range slices.Chunk(strings.Fields(flags), 2) {
		switch value := flag[len(flag)-1]; flag[0] {
		case "--columns":
			o.Columns = strings.Split(value, ",")
		case "--time-column":
			o.TimeColumn = value
		case "--encoding":
			o.Encoding = value
		case "--fs":
			o.Rate, _ = strconv.ParseFloat(value, 64)
		case "--skip-rows":
			n, _ := strconv.Atoi(value)
			o.SkipRows = &n
		}
	}
	var samples bytes.Buffer
	info, err := Read(t.Context(), strings.NewReader(table), int64(len(table)), o, &samples)
	values := make([]float64, samples.Len()/8)
	return info, values, errors.Join(err, binary.Read(&samples, binary.LittleEndian, values))
}

func near(got, want float64) bool { return math.Abs(got-want) <= 1e-6*math.Abs(want) }

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

var readable = []struct {
	name, table, flags string
	want               string // the names, then the samples
	rate               float64
}{
	{"one column", "1\n-2.5\n\n.5", "", `[""] [1 -2.5 0.5]`, 0},
	{"two channels", "3,-1\n1,2\n2,0\n", "", `["" ""] [3 -1 1 2 2 0]`, 0},
	{"spreadsheet", "\uFEFFRun 5;;\r\n;;\r\nZeit;U;\r\nms;V;\r\n0;1,5;\r\n;;\r\n0,5;−2;\r\n", "", `["U"] [1.5 -2]`, 2000},
	{"UTF-16", "\xff\xfe1\x00\n\x002\x00", "", `[""] [1 2]`, 0},
	{"quoted", "\"t\",\"a, b\"\n\"0\",\"1,5\"\n\"0,1\",\"2\"\n", "", `["a, b"] [1.5 2]`, 10},
	{"spaces", "# Time (µs)  U (V)\n  0   7\n  2  -8 \n", "", `["U (V)"] [7 -8]`, 5e5},
	{"spaces and decimal commas", "3,5 1,5\n1,5 2,5\n", "", `["" ""] [3.5 1.5 1.5 2.5]`, 0},
	{"padded commas", "3 , 1\n1 , -2\n", "", `["" ""] [3 1 1 -2]`, 0},
	{"lone decimal commas", "U\n1,5\n2,05\n3\n", "", `["U"] [1.5 2.05 3]`, 0},
	{"pairs as one", "4,5\n2,5\n", "--columns 1 --time-column none", `[""] [4.5 2.5]`, 0},
	{"pairs as two", "4,5\n2,5\n", "--columns 1,2", `["" ""] [4 5 2 5]`, 0},
	{"named pairs", "a,b\n4,5\n2,5\n", "", `["a" "b"] [4 5 2 5]`, 0},
	{"no units", "a,b\n-,-\n3,1.5\n1,2\n", "", `["a" "b"] [3 1.5 1 2]`, 0},
	{"one unit", "Time,a\nms,\n0,1\n1,3\n", "", `["a"] [1 3]`, 1000},
	{"index", "1\t5\n2\t4\n3\t6\n", "", `[""] [5 4 6]`, 0},
	{"index and time", ",time_ms,a\n0,0,5\n1,4,4\n2,8,6\n", "", `["a"] [5 4 6]`, 250},
	{"time last", "a,Time [min]\n5,0\n4,1\n", "", `["a"] [5 4]`, 1.0 / 60},
	{"x is a channel", "x,y\n0.3,1\n0.1,2\n0.2,1\n", "", `["x" "y"] [0.3 1 0.1 2 0.2 1]`, 0},
	{"no time", "time,a\n0,5\n7,4\n", "--time-column none", `["time" "a"] [0 5 7 4]`, 0},
	{"chosen by name", "t,a (V),b\n0,1,2\n0.5,3,4\n", "--columns B,a", `["b" "a (V)"] [2 1 4 3]`, 2},
	{"skipped unit", "t (ms),a\n0,9\n1,1\n2,2\n", "--skip-rows 2", `["a"] [1 2]`, 1000},
	{"comments", "a,note\n1,ok\n2,\n3,\"two\nlines\"\n", "", `["a"] [1 2 3]`, 0},
	{"midnight", "23:59:59.5,1\n00:00:00.0,2\n00:00:00.5,3\n", "", `[""] [1 2 3]`, 2},
	{"whole seconds", "10:00:00,1\n10:00:02,2\n", "", `[""] [1 2]`, 0.5},
	{"summer time", "2024-03-31T01:59:59+01:00,1\n2024-03-31T03:00:00+02:00,2\n", "", `[""] [1 2]`, 1},
	{"date and time", "31.01.2024;12:00:00;1\n01.02.2024;12:00:00;2\n", "", `[""] [1 2]`, 1.0 / 86400},
	{"total", "a,b\n3,1\n1,2\n2,2\nTotal,5\n", "", `["a" "b"] [3 1 1 2 2 2]`, 0},
	{"CR alone", "t,a,\r0,1,\r1,2,\r", "", `["a"] [1 2]`, 1},
	{"Windows-1252", "Time (\xb5s),\xb0C\n0,1\n1,3\n", "--encoding windows-1252", `["°C"] [1 3]`, 1e6},
	{"UTF-16 with no mark", "1\x00\n\x002\x00", "--encoding utf-16le", `[""] [1 2]`, 0},
	{"names that begin with digits", "t,3V3,5 V\n0,1,2\n1,3,1\n", "", `["3V3" "5 V"] [1 2 3 1]`, 1},
	{"a time for each channel", "X_Value,a,X_Value,b\n0,1,0,2\n0.5,3,0.5,1\n1,2,1,2\n", "", `["a" "b"] [1 2 3 1 2 2]`, 2},
	{"a bad column that is not asked for", "t,a,b\n0,1,2\n1,3,x\n2,2,\n", "--columns a", `["a"] [1 3 2]`, 1},
	{"an open quote that is not asked for", "t,b,a\n0,1,2\n1,\"12 inch,3\n2,2,1\n", "--columns a", `["a"] [2 3 1]`, 1},
	{"a cell of two lines that is not asked for", "a,b\n1,\"two\n\"\n3,\"x\ny\"\n2,z\n", "--columns a", `["a"] [1 3 2]`, 0},
	{"a mark in the first row", "event,a\nstart,5\n,1\n,3\n", "", `["a"] [5 1 3]`, 0},
	{"a column with units in its cells", "a,b\n3,1 V\n1,2 V\n", "", `["a"] [3 1]`, 0},
	{"an unknown unit with a rate", "Time (ticks),a\n0,1\n1,3\n", "--fs 50", `["a"] [1 3]`, 0},
	{"a rate with a prefix", "Sample Rate: 8 kHz\n1\n3\n2\n", "", `[""] [1 3 2]`, 8000},
	{"a rate with thousands", "Sampling frequency,\"44,100\"\na\n1.5\n3\n2\n", "", `["a"] [1.5 3 2]`, 44100},
	{"a step with its unit", "Sample Interval (ms);0,5\n\na;b\n1,5;1\n3;2\n2;0\n", "", `["a" "b"] [1.5 1 3 2 2 0]`, 2000},
	{"a step of the other axis", "Y Increment: 0.5\nch1\n1\n3\n2\n", "", `["ch1"] [1 3 2]`, 0},
	{"two rates", "Sample Rate: 8 kHz\nSample Interval: 1 ms\n1\n3\n2\n", "", `[""] [1 3 2]`, 0},
	{"a rate in skipped rows", "fs=250\n9\n1\n3\n", "--skip-rows 2", `[""] [1 3]`, 250},
}

func TestReadable(t *testing.T) {
	for _, c := range readable {
		t.Run(c.name, func(t *testing.T) {
			info, values, err := read(t, c.table, c.flags)
			if err != nil {
				t.Fatal(err)
			}
			if got := fmt.Sprintf("%q %v", info.Channels, values); got != c.want || !near(info.Rate, c.rate) {
				t.Errorf("got %s at %v Hz, want %s at %v Hz", got, info.Rate, c.want, c.rate)
			}
		})
	}
}

var refused = []struct{ name, table, flags, cause, remedy string }{
	{"empty", "", "", "no row", "--skip-rows"},
	{"one row", "1,2,3,4\n", "", "only row 1", "column"},
	{"gap", "t,a\n0,1\n\n0.1,1\n0.2,1\n0.4,1\n", "", "row 6", "--time-column none"},
	{"gap without names", "0,1\n0.1,1\n0.3,1\n0.4,1\n", "", "row 3", "--time-column none"},
	{"gap in an index", "n,a\n1,1\n2,1\n3,1\n5,1\n", "", "row 5", "--time-column none"},
	{"repeated time", "time,a\n0,1\n0,1\n", "", "row 3", "--time-column none"},
	{"bad cell", "a;b\n3;2\n1;x\n2;2\n", "", "row 3", "--columns"},
	{"bad first cell", "a\nN/A\n1\n2\n", "", "row 2", "--skip-rows"},
	{"short first row", "a,b\n1.5\n3,4.5\n2,1\n1,1\n", "", "row 2", "--skip-rows"},
	{"NaN", "1\nNaN\n", "", "row 2", "finite"},
	{"total within the data", "a,b\n3,1\n1,2\n2,2\nTotal,5\n1,1\n", "", "row 5", "--columns"},
	{"open quote", "1,a\n2,\"b\n3,c\n", "", "row 2", "--columns"},
	{"open quote in a chosen column", "a,b\n1,5\n2,\"4\n3,6\n", "--columns b", "row 3", "mend"},
	{"pairs", "4,5\n2,5\n", "", "decimal comma", "--columns"},
	{"mixed marks", "a\tb\n9.5\t1\n1,234\t1\n", "", "row 3", "mixed"},
	{"thousands", "a\tb\n999\t1\n1,234\t1\n", "", "row 3", "thousands"},
	{"units in cells", "t,a\n0,1 V\n1,2 V\n", "", "row 2", "--columns"},
	{"times that differ", "time,a,time,b\n0,1,0,2\n1,3,2,1\n2,2,4,2\n", "", "differ", "--time-column 3 --columns 4"},
	{"unknown encoding", "1\n2\n", "--encoding klingon", "klingon", "windows-1252"},
	{"UTF-16 with no mark", "1\x00\n\x002\x00", "", "not UTF-8", "--encoding"},
	{"ramp", "f,a\n10,1\n20,1\n30,1\n", "", "column 1", "--time-column"},
	{"unknown unit", "Time (ticks),a\n0,1\n1,1\n", "", "unit", "--fs"},
	{"Latin-1 unit", "Time (\xb5s),a\n0,1\n1,1\n", "", "not UTF-8", "--encoding"},
	{"scaled unit", "Time (1e-3 s),a\n0,1\n1,1\n", "", "unit", "--fs"},
	{"unit out of line", "time in ms volts\n0 1\n0.5 1\n1 2\n", "", "row 1", "--fs"},
	{"epoch milliseconds", "time,a\n1700000000000,1\n1700000000010,1\n", "", "unit", "--fs"},
	{"day or month", "01/02/2024,1.5\n01/03/2024,2.5\n", "", "row 1", "--columns"},
	{"no such column", "a,b\n2,1\n1,1\n", "--columns c", `"c"`, `"b"`},
	{"all skipped", "1\n", "--skip-rows 5", "no rows", "--skip-rows"},
}

func TestRefused(t *testing.T) {
	for _, c := range refused {
		t.Run(c.name, func(t *testing.T) {
			_, _, err := read(t, c.table, c.flags)
			wantError(t, err, c.cause, c.remedy)
		})
	}
}

func TestLimits(t *testing.T) {
	_, _, err := read(t, "1\n"+strings.Repeat("1", 2*maxLine), "")
	wantError(t, err, "row 2", "longer")
	_, _, err = read(t, strings.Repeat("1,", maxColumns+1), "")
	wantError(t, err, "row 1", "limit")
}

func TestCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Read(ctx, strings.NewReader("1\n"), 2, Options{}, io.Discard); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range readable {
		f.Add(c.table, c.flags)
	}
	for _, c := range refused {
		f.Add(c.table, c.flags)
	}
	f.Fuzz(func(t *testing.T, table, flags string) {
		info, values, err := read(t, table, flags)
		if err == nil && (len(values) == 0 || len(values) != info.Rows*len(info.Channels) || !(info.Rate >= 0) || math.IsInf(info.Rate, 0)) {
			t.Errorf("got %+v with %d values", info, len(values))
		}
	})
}

func BenchmarkRead(b *testing.B) {
	table := timedTable(1e6, "%.6f", func(i float64) float64 { return i / 48000 })
	b.SetBytes(int64(len(table)))
	for b.Loop() {
		if _, err := Read(b.Context(), strings.NewReader(table), int64(len(table)), Options{}, io.Discard); err != nil {
			b.Fatal(err)
		}
	}
}
