package report

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable escapes control characters, so that text from a file or a server cannot control the terminal.
func Printable(s string) string {
	var text strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			text.WriteRune(r)
		} else {
			text.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return text.String()
}
