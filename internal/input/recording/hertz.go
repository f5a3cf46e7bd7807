package recording

import (
	"fmt"
	"regexp"
	"strconv"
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
