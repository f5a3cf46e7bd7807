package csv

import (
	"fmt"
	"testing"
)

func TestUnitsOfTime(t *testing.T) {
	timed := func(heading string) string {
		return tableOf(heading, 20, func(i int) string { return fmt.Sprintf("%v,%s", float64(i)/2, wave(i)) })
	}
	wantRate(t, timed("Millisekunden,U\n"), "", 2000, "")
	wantRate(t, timed("timems,U\n"), "", 2000, "")
	wantRate(t, timed("Horizontal Units,ms\nSample Interval,0.5\nTIME,CH1\n"), "", 2000, "taken from row 1")
	wantRate(t, timed("X Unit,ms\nY Unit,V\nX,Y\n"), "", 2000, "taken from row 1")
	wantRate(t, timed("Horizontal Units,us\nSecond,Volt\n"), "", 2, "")
	wantRate(t, tableOf("Horizontal Units,ms\nSample Interval,0.5\nCH1\n", 20, wave), "", 2000, "from row 1")
	wantRate(t, tableOf("X_Unit_Label\tms\nDelta_X\t0.5\na\n", 20, wave), "", 2000, "from row 1")
}

func TestThousandsDoNotChangeTheRate(t *testing.T) {
	table := func(heading, format string) string {
		return tableOf(heading, 20, func(i int) string { return fmt.Sprintf(format, 10*i, i%3) })
	}
	wantRefusal(t, table("Zeit [ms];U\n", "1.%03d;%d"), "", `row 21 has "1.190"`, "--fs 100 for thousands")
	wantRefusal(t, table("Time (ms)\tU\n", "1,%03d\t%d"), "", "--fs 100 for thousands")
	wantShape(t, table("Zeit [ms];U\n", "1.%03d;%d"), "--fs 100", 1, 20)
	wantRate(t, table("Time (ms),U\n", "1.%03d,%d"), "", 1e5, "")
	wantRate(t, table("Zeit [s];U\n", "1,%03d;%d"), "", 100, "read with decimals")

	wantRate(t, "Abtastrate;44.100 Hz\nA;B\n5;2\n1;3\n2;1\n", "", 0, "give --fs")
	wantRate(t, "Sample Rate,250.000 Hz\nA,B\n5,2\n1,3\n2,1\n", "", 250, "")
}
