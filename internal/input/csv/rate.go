package csv

import (
	"cmp"
	"math"
)

// rateTolerance is how far apart two rates may be and still agree, as a fraction.
const rateTolerance = 0.01

func ratesAgree(a, b float64) bool { return isRate(a) && isRate(b) && math.Abs(a/b-1) <= rateTolerance }

func isRate(hz float64) bool { return hz > 0 && isFinite(hz) }

// statedHz returns the rate that the user or else the header states, or 0.
func (l *layout) statedHz() float64 { return cmp.Or(l.userRate, l.headerRate.hz) }

// chooseRate returns the table's own rate, or 0, and notes where the rate in use comes from.
func (l *layout) chooseRate() float64 {
	header := l.headerRate
	timesHz := l.rateOfTimes()
	ownHz := cmp.Or(timesHz, header.hz)
	switch {
	case l.userRate > 0:
		// The caller says that it replaces the table's own.
	case timesHz > 0:
		if l.axis.unitAssumed && !ratesAgree(timesHz, header.hz) {
			l.note("%s was taken as time in seconds", l.axis.column)
		}
		if header.hz > 0 && !ratesAgree(timesHz, header.hz) {
			l.note("%s gives %.9g Hz, but the times in %s give %.9g Hz, which is used; --fs overrides both",
				header.source, header.hz, l.axis.column, timesHz)
		}
	case header.hz > 0:
		l.note("the sample rate, %.9g Hz, was taken from %s", header.hz, header.source)
	case header.doubt != "":
		l.note("%s", header.doubt)
	}
	return ownHz
}

// rateOfTimes returns the rate that the time column gives. It returns 0 if there is none, or the header's is better.
func (l *layout) rateOfTimes() float64 {
	a := l.axis
	if a == nil {
		return 0
	}
	even, ok := a.spacing.(*evenSpacing)
	hz := a.rate()
	if !ok || hz == 0 {
		return 0
	}
	headerHz := l.headerRate.hz
	if headerHz == 0 {
		return hz
	}

	// Coarse times give the rate only roughly.
	roughness := even.resolution / (a.last.time - a.first.time)
	if even.resolution > 0 && math.Abs(hz/headerHz-1) <= roughness {
		return 0
	}
	// The header may show that times with no unit count rows, milliseconds or the like.
	if a.unitAssumed && !ratesAgree(hz, headerHz) {
		for _, stepsOf := range []float64{1, headerHz / 1e3, headerHz / 1e6, headerHz / 1e9} {
			if ratesAgree(hz, stepsOf) {
				return 0
			}
		}
	}
	return hz
}
