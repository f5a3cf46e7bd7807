package csv

import (
	"fmt"
	"math"
	"testing"
	"time"
)

func TestImperfectTimesAfterAChannel(t *testing.T) {
	table := func(heading, format string, at func(i float64) float64) string {
		return tableOf(heading, 3000, func(i int) string { return wave(i) + fmt.Sprintf(format, at(float64(i))) })
	}
	jitters := func(i float64) float64 { return i/100 + 0.0015*math.Sin(i*i) }
	for _, heading := range []string{"", "a,ts\n", "a,uptime\n"} {
		wantRate(t, table(heading, ",%.4f", jitters), "", 100, "taken for the times")
	}
	wantRate(t, table("a,distance\n", ",%.4f", jitters), "", 0, "--time-column 2")
	wantRate(t, table("", ",%.3f", func(i float64) float64 { return i / 1500 }), "", 1500, "taken for the times")

	repeatsOnce := table("", ",%.2f", func(i float64) float64 { return (i - min(1, math.Floor(i/500))) / 100 })
	wantRefusal(t, repeatsOnce, "", "row 501")
	wantRate(t, repeatsOnce, "--columns 1", 0, "--time-column 2")
	saturates := table("", ",%.2f", func(i float64) float64 { return min(i, 2500) / 100 })
	wantRate(t, saturates, "", 0, "--time-column 2")
}

func TestEachChannelHasItsOwnTimes(t *testing.T) {
	pairs := func(heading string, secondRate float64) string {
		return tableOf(heading, 50, func(i int) string {
			return fmt.Sprintf("%v,%s,%v,%[2]s", float64(i)/100, wave(i), float64(i)/secondRate)
		})
	}
	wantRefusal(t, pairs("", 200), "", "--time-column 3 --columns 4")
	wantRefusal(t, pairs("", 200), "--columns 4,2", "--time-column 3 --columns 4")
	wantShape(t, pairs("", 200), "--columns 2,4 --time-column 1", 2, 50)
	wantRate(t, pairs("", 200), "--columns 4", 200, "")
	wantShape(t, pairs("", 200), "--columns 2,3,4", 3, 50)
	wantShape(t, pairs("", 1), "", 3, 50) // the third column counts the rows
	wantShape(t, pairs("t1,a,t2,b\n", 100), "--time-column 1", 2, 50)

	stamps := func(secondStep int) string {
		return tableOf("time,a,time,b\n", 50, func(i int) string {
			return fmt.Sprintf("%s,%s,%s,%[2]s", stamp(i, time.DateTime), wave(i), stamp(i*secondStep, time.DateTime))
		})
	}
	wantRate(t, stamps(1), "", 1, "agree")
	wantRefusal(t, stamps(2), "", "--time-column 3 --columns 4")
	wantRate(t, stamps(2), "--time-column 3 --columns 4", 0.5, "")
}

func TestANamedTimeColumnWinsOverAnIndex(t *testing.T) {
	table := tableOf(",time,x\n", 50, func(i int) string { return fmt.Sprintf("%d,%v,%s", 2*i, float64(i)/100, wave(i)) })
	for _, flags := range []string{"", "--time-column time"} {
		wantRate(t, table, flags, 100, "counts the rows")
		wantShape(t, table, flags, 1, 50)
	}
}
