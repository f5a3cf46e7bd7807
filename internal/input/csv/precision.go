package csv

import (
	"math"
	"strconv"
)

// minSignificantDigits is the fewest digits to which a program may be expected to round its times.
const minSignificantDigits = 4

// A precision follows times that are written with a fixed number of significant digits, as %g and %e do.
// Such times lose a decimal at each power of ten.
type precision struct {
	mostDigits  int // of any cell so far
	finestPower int // of the last digit of any cell so far
}

// coarseDigit takes the next cell. If the times have lost decimals by then, it returns the value of their last digit. If not, it returns 0.
func (p *precision) coarseDigit(cell string) float64 {
	digits, lastPower := significantDigits(cell)
	if digits == 0 {
		return 0
	}
	p.mostDigits = max(p.mostDigits, digits)
	p.finestPower = min(p.finestPower, lastPower)
	power := lastPower + digits - p.mostDigits // %g leaves out zeros at the end
	if power <= p.finestPower || p.mostDigits < minSignificantDigits {
		return 0
	}
	return math.Pow10(power)
}

// significantDigits returns how many a number has, and the power of ten of the last: 3 and -4 for "0.0120".
func significantDigits(cell string) (digits, lastPower int) {
	inFraction := false
	for i, c := range []byte(cell) {
		switch {
		case c == '.' || c == ',':
			inFraction = true
		case c == 'e' || c == 'E':
			exponent, _ := strconv.Atoi(cell[i+1:])
			return digits, lastPower + exponent
		case c >= '0' && c <= '9':
			if c != '0' || digits > 0 {
				digits++
			}
			if inFraction {
				lastPower--
			}
		}
	}
	return digits, lastPower
}
