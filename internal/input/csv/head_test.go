package csv

import (
	"fmt"
	"testing"
)

func TestNamesThatAreNumbers(t *testing.T) {
	three := func(i int) string { return wave(i) + "," + wave(i+1) + "," + wave(i+2) }
	wantShape(t, tableOf("0,1,2\n", 20, three), "", 3, 20)
	wantShape(t, tableOf("0,1,2\n", 20, three), "--skip-rows 0", 3, 21)
	wantShape(t, tableOf("Sample Rate: 1 kHz\n101,102,103\n", 20, three), "", 3, 20)
	wantShape(t, tableOf("a,b,c\n0,1,2\n", 20, three), "", 3, 21)

	// A lone 0 may be the name that pandas gives a series, or the start of a sine.
	wantRate(t, tableOf("0\n", 20, wave), "", 0, "--skip-rows 1")
	wantShape(t, tableOf("0\n", 20, wave), "--skip-rows 1", 1, 20)
}

func TestTheLastSettingIsNotASample(t *testing.T) {
	table := tableOf("BlockSize,20\nHUnit,s\nDisplayPointNo.,1\n", 20, func(i int) string { return "," + wave(i) })
	wantShape(t, table, "", 1, 20)
}

func TestSegments(t *testing.T) {
	table := func(at func(i int) string) string {
		return tableOf("", 60, func(i int) string {
			line := at(i) + "\t" + wave(i) + "\t" + wave(i+1)
			if i%20 == 0 {
				return fmt.Sprintf("Channels\t2\nX0\t%d\t%[1]d\n***End_of_Header***\nX_Value\tx1\tx2\n%s", i, line)
			}
			return line
		})
	}
	continuous := table(func(i int) string { return fmt.Sprintf("0.%02d0", i) })
	wantShape(t, continuous, "", 2, 60)
	wantRate(t, continuous, "", 100, "first at row 25")
	wantRefusal(t, table(func(i int) string { return fmt.Sprintf("0.%02d0", i%20) }), "", "row 29", "each segment")
	wantRefusal(t, table(func(int) string { return "" }), "--columns x1", "row 25", "repeats the header")
	wantRefusal(t, "t,a,b\n0,1,5\n1,3,4\nt,b,a\n2,6,2\n3,5,1\n", "", "row 4")
}
