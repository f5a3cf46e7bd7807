package csv

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
)

// timedTable returns a table whose row i has the time at(i), printed in the given format.
func timedTable(rows int, format string, at func(i float64) float64) string {
	var table strings.Builder
	table.WriteString("time,a\n")
	for i := range rows {
		fmt.Fprintf(&table, format+",%.6f\n", at(float64(i)), math.Sin(float64(i)))
	}
	return table.String()
}

// wantRate checks a table's rate to a tenth of a percent, and that some note has the given words.
func wantRate(t *testing.T, table, flags string, rate float64, words string) {
	t.Helper()
	info, _, err := read(t, table, flags)
	if err != nil || math.Abs(info.Rate-rate) > 1e-3*rate || !strings.Contains(fmt.Sprint(info.Notes), words) {
		t.Errorf("got %+v, %v; want %v Hz and a note with %q", info, err, rate, words)
	}
}

func TestRoundedTimes(t *testing.T) {
	for _, format := range []string{"%.4f", "%.5f", "%.6f", "%.6g", "%.4e"} {
		for _, rate := range []float64{8000, 44100, 48000} {
			wantRate(t, timedTable(9000, format, func(i float64) float64 { return i / rate }), "", rate, "")
		}
	}
}

func TestUnevenTimesBeyondTheHead(t *testing.T) {
	_, _, err := read(t, timedTable(9000, "%.5f", func(i float64) float64 { return (i + math.Floor(i/5000)) / 44100 }), "")
	wantError(t, err, "row 5002")
	_, _, err = read(t, timedTable(9000, "%.5f", func(i float64) float64 { return (i + max(0, i-5000)/10) / 100 }), "")
	wantError(t, err, "step has changed")
}

func TestGapsAreJudgedByTheDigitsOfTheTimes(t *testing.T) {
	for _, kept := range []float64{2, 3, 4, 9} {
		lacksRows := func(i float64) float64 { return (i + math.Floor(i/kept)) / 1000 }
		firstGap := fmt.Sprintf("row %v", kept+2)
		for _, format := range []string{"%.4f", "%.6f", "%.6e"} {
			_, _, err := read(t, timedTable(900, format, lacksRows), "")
			wantError(t, err, firstGap, "not evenly spaced")
		}

		// In whole milliseconds, the same times may be those of a lower rate, unless the header says otherwise.
		coarse := timedTable(900, "%.3f", lacksRows)
		wantRate(t, coarse, "", 1000*kept/(kept+1), "rounded too coarsely")
		_, _, err := read(t, "Sample Rate: 1 kHz\n"+coarse, "")
		wantError(t, err, "not evenly spaced")
	}
}

func TestAClockMayDriftALittle(t *testing.T) {
	drifting := func(by float64) string {
		return timedTable(6000, "%.6f", func(i float64) float64 { return (i + by*i*i/12000) / 100 })
	}
	wantRate(t, drifting(0.004), "", 99.8, "drift a little")
	_, _, err := read(t, drifting(0.05), "")
	wantError(t, err, "step has changed", "resample")
}

func TestTimestampsMayRepeatIfTheRateIsStated(t *testing.T) {
	packetTime := func(i float64) float64 { return math.Floor(i/10) * 0.043 }
	packets := timedTable(3000, "%.3f", packetTime)
	const rate = 10 / 0.043

	_, _, err := read(t, packets, "")
	wantError(t, err, "--fs")
	wantRate(t, fmt.Sprintf("Sample Rate = %.2f Hz\n%s", rate, packets), "", rate, "repeat")
	wantRate(t, packets, fmt.Sprint("--fs ", rate), 0, "repeat")
	_, _, err = read(t, packets, "--fs 500")
	wantError(t, err, "not the stated 500 Hz")

	lacksPackets := timedTable(3000, "%.3f", func(i float64) float64 { return packetTime(i + 20*math.Floor(i/2500)) })
	_, _, err = read(t, lacksPackets, fmt.Sprint("--fs ", rate))
	wantError(t, err, "row 2502", "rows are missing")
}

func TestTimesAfterAChannel(t *testing.T) {
	table := func(heading string, second func(i float64) float64) string {
		text := heading
		for i := range 3000 {
			text += fmt.Sprintf("%.4f,%.5f\n", math.Sin(float64(i)), second(float64(i)))
		}
		return text
	}
	even := func(i float64) float64 { return i / 500 }
	wantRate(t, table("", even), "", 500, "taken for the times")
	wantRate(t, table("a,position\n", even), "", 0, "--time-column 2")
	// A slow triangle rises evenly all through the head.
	wantRate(t, table("", func(i float64) float64 { return even(min(i, 5000-i)) }), "", 0, "")
}

func TestMissingRowsAmongRepeatedTimestamps(t *testing.T) {
	table := func(rows int, isMissing func(i int) bool) string {
		return tableOf("Sample Rate: 100 Hz\ntimestamp,v\n", rows, func(i int) string {
			if isMissing(i) {
				return ""
			}
			return stamp(i/100, time.DateTime) + "," + wave(i)
		})
	}
	wantRefusal(t, table(1000, func(i int) bool { return i%5 == 4 }), "", "about 80 Hz", "rows are missing")
	wantRefusal(t, table(3000, func(i int) bool { return i >= 1010 && i < 1090 }), "", "rows are missing")
	beginsWithinASecond := table(2950, func(i int) bool { return i < 70 })
	wantRate(t, beginsWithinASecond, "", 100, "missing rows would not show")
	wantRefusal(t, beginsWithinASecond, "--fs 105", "not the stated 105 Hz")

	lateAtRandom := timedTable(300, "%.3f", func(i float64) float64 {
		packet := math.Floor(i / 10)
		return packet/25 + 0.008*math.Sin(packet*packet)
	})
	wantShape(t, lateAtRandom, "--fs 250", 1, 300)
}

func TestACounterShowsGapsThatCoarseTimesHide(t *testing.T) {
	table := func(count func(i int) int) string {
		return tableOf("n,time,v\n", 400, func(i int) string { return fmt.Sprintf("%d,0.%03d,%s", count(i), i+i/4, wave(i)) })
	}
	wantRefusal(t, table(func(i int) int { return i + i/4 }), "", "row 6 goes from 3 to 5", "rows are missing")
	wantRate(t, table(func(i int) int { return i % 100 }), "", 801, "")
}

func TestAnAmbiguousDateChangesOnlyAtMidnight(t *testing.T) {
	table := func(gap int) string {
		return tableOf("Date,Time,v\n", 30, func(i int) string { return stamp(3600*i+gap*(i/20), "01/02/2006,15:04:05,") + wave(i) })
	}
	wantRate(t, table(0), "", 1.0/3600, "")
	wantRefusal(t, table(86400), "", "row 22", "03/07/2024")
}

func TestTimesWithTooFewDigits(t *testing.T) {
	at := func(rate float64) func(float64) float64 { return func(i float64) float64 { return i / rate } }
	wantRate(t, timedTable(3000, "%.3f", at(990)), "", 990, "too coarsely")
	wantRate(t, timedTable(3000, "%.3f", at(1010)), "", 1010, "too coarsely")
	wantRate(t, timedTable(9000, "%.4e", at(8000)), "", 8000, "too coarsely")
	wantRate(t, timedTable(9000, "%.4g", at(4800)), "", 4800, "too coarsely")

	// Gaps still show where the digits allow it.
	lacks := func(rows, from, rate float64) func(float64) float64 {
		return func(i float64) float64 { return (i + rows*math.Floor(i/from)) / rate }
	}
	wantRefusal(t, timedTable(9000, "%.4e", lacks(2, 8500, 8000)), "", "row 8502")
	wantRefusal(t, timedTable(11000, "%.4e", lacks(1, 10500, 1000)), "", "row 10502")
	wantRefusal(t, timedTable(11000, "%.3f", lacks(1, 10500, 1000)), "", "row 10502")
	wantRefusal(t, timedTable(11000, "%g", lacks(9, 10001, 1000)), "", "not evenly spaced")

	staircase := tableOf("temperature,v\n", 2000, func(i int) string { return fmt.Sprintf("%.1f,%s", 20+float64(i)/1000, wave(i)) })
	wantShape(t, staircase, "", 2, 2000)
}
