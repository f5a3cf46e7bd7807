package queue

import (
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
)

// oldestSupported is the oldest NATS on which fftq keeps all its promises. .ci/tool builds it for the tests.
const oldestSupported = "2.12.0"

// isOlder reports whether a server's version is before another. One in an unknown form gets the benefit of the doubt.
func isOlder(version, than string) bool {
	numbers := parseVersion(version)
	return numbers != nil && slices.Compare(numbers, parseVersion(than)) < 0
}

func parseVersion(version string) []int {
	var major, minor, patch int
	if count, _ := fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch); count < 2 { // the patch may be missing
		return nil
	}
	return []int{major, minor, patch}
}

// CheckServer refuses a server that is too old to work at all.
func CheckServer(conn *nats.Conn) error {
	version := conn.ConnectedServerVersion()
	if version == "" {
		return nats.ErrDisconnected
	}
	if isOlder(version, "2.11.0") {
		return fmt.Errorf("the NATS server is version %s; fftq needs 2.11 or later, for message lifetimes", version)
	}
	return nil
}

// VersionAdvice says what goes wrong on a server that works but is not supported. For any other it returns "".
func VersionAdvice(version string) string {
	if !isOlder(version, oldestSupported) {
		return ""
	}
	return fmt.Sprintf("NATS %s is older than %s, the oldest that fftq supports; upgrade it, because a cluster of that version stalls for 30 s whenever a stream is full",
		version, oldestSupported)
}
