package param

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// withPrefix matches a number, an SI prefix and a unit. A small m is left out, since it could mean milli or mega.
var withPrefix = regexp.MustCompile(`^([-+]?(?:\d+\.?\d*|\.\d+)) ?([kKMG]?)(?i:hz|sps|s/s)?$`)

// ParseHertz reads a frequency or a sample rate, such as 48000, 2e6, 2.4M or 1090MHz.
func ParseHertz(text string) (float64, error) {
	number := text
	if match := withPrefix.FindStringSubmatch(text); match != nil {
		// With an exponent, 433.92M is rounded once. A product would be rounded twice.
		number = match[1] + map[string]string{"k": "e3", "K": "e3", "M": "e6", "G": "e9"}[match[2]]
	}
	hertz, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a frequency like 48000, 2e6, 250k, 2.4M or 1090MHz", text)
	}
	return hertz, nil
}

// Band is the frequencies from Low to High, in Hz. Either may be infinite.
type Band struct{ Low, High float64 }

// UnmarshalText reads LO:HI. An end that is left out has no limit.
func (b *Band) UnmarshalText(text []byte) error {
	low, high, hasColon := strings.Cut(string(text), ":")
	*b = Band{Low: math.Inf(-1), High: math.Inf(1)}
	var lowErr, highErr error
	if low != "" {
		b.Low, lowErr = ParseHertz(low)
	}
	if high != "" {
		b.High, highErr = ParseHertz(high)
	}
	if !hasColon || errors.Join(lowErr, highErr) != nil || !(b.Low < b.High) {
		return fmt.Errorf("%.40q is not a band like 20:20k or 433.8M:434M, with its lower end first", text)
	}
	return nil
}
