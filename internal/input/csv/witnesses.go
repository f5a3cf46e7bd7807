package csv

import (
	"fmt"
	"math"
	"regexp"
	"time"
)

// dateInAnyForm matches "03/05/2024" and "5-Mar-24".
var dateInAnyForm = regexp.MustCompile(`^\d+[-/. ]\w+[-/. ]\d+$`)

// A witness is a column beside the times that can show missing rows which the times hide.
type witness interface {
	// check is called for each row, after its time has been read. Its error says what it found.
	check(r row) error
}

// addWitnesses must be called once the axis has its spacing.
func (l *layout) addWitnesses() {
	a := l.axis
	if a.isIndex {
		return
	}
	// Fine times show every gap themselves, and a counter may jump for other reasons.
	even, isEven := a.spacing.(*evenSpacing)
	if !isEven || even.resolution > 0 {
		for _, c := range l.counters {
			t := l.trendOf(c)
			rising := t.steps[t.countSteps(math.Inf(-1), 1):]
			if len(rising) > 0 {
				l.witnesses = append(l.witnesses, &counter{column: c, step: rising[0], last: math.Inf(1)})
			}
		}
	}

	if a.column.index == 0 || a.dateColumn != nil {
		return
	}
	r := l.head.data[len(l.head.data)/2]
	before := l.columns[a.column.index-1]
	clock, ok := parseTimestamp(r.cell(a.column.index))
	if ok && isTimeOfDay(clock) && dateInAnyForm.MatchString(r.cell(before.index)) {
		l.witnesses = append(l.witnesses, &unreadDate{column: before, clock: &a.timestamps})
	}
}

// A counter numbers the rows. It may start again at any value, but must not skip one.
type counter struct {
	column     *column
	step, last float64
}

func (c *counter) check(r row) error {
	now, ok := parseNumber(r.cell(c.column.index))
	if !ok {
		now = math.Inf(1) // nothing is known of the next step either
	}
	if ok && now-c.last > maxStepRatio*c.step {
		return fmt.Errorf("row %d goes from %.15g to %.15g in %s, so rows are missing", r.line, c.last, now, c.column)
	}
	c.last = now
	return nil
}

// An unreadDate is a column of dates such as 03/05/2024, beside times of day.
// Whichever number is the month, the date may change only at midnight.
type unreadDate struct {
	column *column
	clock  *timestampReader

	last      string
	midnights time.Duration
}

func (d *unreadDate) check(r row) error {
	date := r.cell(d.column.index)
	if date == "" {
		return nil
	}
	if d.last != "" && date != d.last && d.clock.midnights == d.midnights {
		return fmt.Errorf("row %d goes from %s to %s in %s, but its time has not passed midnight; "+
			"if no day is missing, write the dates like 2024-01-31", r.line, quote(d.last), quote(date), d.column)
	}
	d.last = date
	d.midnights = d.clock.midnights
	return nil
}
