package csv

import (
	"fmt"
	"math"
	"slices"
)

// catchUpPackets is how many packets after a pause may show that it was only a delay.
const catchUpPackets = 32

// A packetSpacing checks timestamps that several rows share, because they tell when a packet of samples
// arrived. The stated rate says when each row was due. A packet may be late, but then the
// later ones catch up. After a lost packet they never do.
type packetSpacing struct {
	hz     float64
	advice string

	// In the column's unit.
	rowStep    float64
	packetStep float64

	// The longest step so far, and the least that the rows soon after it are behind the row before it.
	pauseFrom, pauseTo tick
	lagAfterPause      float64

	origin tick
	starts packetStarts
}

// packetStarts follows how far the first row of each packet lags behind the stated rate.
// The table may begin and end within a packet, so only these rows show the pace exactly.
type packetStarts struct {
	count       int
	first, last [3]float64 // the lags of the first and the last packets; one packet alone may have been delayed
	previous    float64
	changes     float64 // the sum of the sizes of the changes from one lag to the next
}

func (p *packetStarts) add(lag float64) {
	if p.count > 0 {
		p.changes += math.Abs(lag - p.previous)
	}
	if p.count < len(p.first) {
		p.first[p.count] = lag
	}
	p.last[p.count%len(p.last)] = lag
	p.previous = lag
	p.count++
}

// slip returns how much of the change in lag, from the first packets to the last, jitter does not explain.
func (p *packetStarts) slip() float64 {
	if p.count <= len(p.first) {
		return 0
	}
	jitter := 4 * p.changes / float64(p.count-1)
	return math.Abs(slices.Min(p.last[:])-slices.Min(p.first[:])) - jitter
}

func (l *layout) newPacketSpacing(t trend) *packetSpacing {
	hz := l.statedHz()
	unit := l.axis.unit
	if unit == 0 || l.axis.unitAssumed {
		unit = nearestPowerOfTen(1 / (hz * t.mean))
	}
	rising := t.steps[t.countSteps(math.Inf(-1), t.mean):]
	s := &packetSpacing{hz: hz, advice: l.gapAdvice(), rowStep: 1 / (hz * unit), packetStep: t.mean}
	if len(rising) > 0 {
		s.packetStep = rising[(len(rising)-1)/2]
	}
	return s
}

func (s *packetSpacing) pause() float64 { return s.pauseTo.time - s.pauseFrom.time }

// due returns the time that the rows from one tick to another take at the stated rate.
func (s *packetSpacing) due(from, to tick) float64 { return float64(to.index-from.index) * s.rowStep }

// lag returns how much later the second tick is than the stated rate has it.
func (s *packetSpacing) lag(from, to tick) float64 { return to.time - from.time - s.due(from, to) }

func (s *packetSpacing) step(from, to tick) error {
	step := to.time - from.time
	if step < -s.packetStep {
		return fmt.Errorf("row %d goes back from %s to %s; %s", to.line, quote(from.cell), quote(to.cell), s.advice)
	}
	if from.index == 0 {
		s.origin = from
	}
	if step > s.packetStep/2 {
		s.starts.add(s.lag(s.origin, to))
	}
	if step > s.pause() {
		s.pauseFrom = from
		s.pauseTo = to
		s.lagAfterPause = math.Inf(1)
	}
	if s.due(s.pauseFrom, to) <= s.pause()+catchUpPackets*s.packetStep {
		s.lagAfterPause = min(s.lagAfterPause, s.lag(s.pauseFrom, to))
	}
	return nil
}

func (s *packetSpacing) finish(first, last tick) (string, error) {
	isLongPause := s.pause() > maxStepRatio*s.packetStep
	if isLongPause && s.lagAfterPause > maxOffsetRatio*s.packetStep {
		return "", fmt.Errorf("row %d jumps from %s to %s, and the later rows do not catch up, so rows are missing at %.9g Hz; %s",
			s.pauseTo.line, quote(s.pauseFrom.cell), quote(s.pauseTo.cell), s.hz, s.advice)
	}
	due := s.due(first, last)
	slack := rateTolerance * due
	keepsPace := math.Abs(s.lag(first, last)) <= 2*s.packetStep+slack && s.starts.slip() <= 2*s.rowStep+slack
	if !keepsPace {
		meanHz := s.hz * (due + s.rowStep) / (last.time - first.time + s.packetStep)
		return "", fmt.Errorf("its times repeat, and up to row %d the rows come at about %.4g Hz, not the stated %.9g Hz; "+
			"if no row is missing, give the true rate with --fs; if rows are missing, %s", last.line, meanHz, s.hz, s.advice)
	}
	note := fmt.Sprintf("repeat, so the rows were taken as evenly spaced at the stated %.9g Hz, and a few missing rows would not show", s.hz)
	if isLongPause {
		note += fmt.Sprintf("; their longest pause, at row %d, was taken for a delay and not a gap", s.pauseTo.line)
	}
	return note, nil
}
