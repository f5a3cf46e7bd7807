package queue

import (
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
)

// The oldest versions of NATS that fftq supports, and is tested on.
const (
	oldestAlone   = "2.12.0" // .ci/tool builds it
	oldestCluster = "2.15.3" // on older ones, TestChaos has stalled
)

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

// VersionAdvice says what may go wrong on a server that works but is not supported. For any other it returns "".
func VersionAdvice(version string, isCluster bool) string {
	switch {
	case isCluster && isOlder(version, oldestCluster):
		return fmt.Sprintf("NATS %s is older than %s, the oldest that fftq supports in a cluster; upgrade it, or batches may stall for minutes", version, oldestCluster)
	case isOlder(version, oldestAlone):
		return fmt.Sprintf("NATS %s is older than %s, the oldest that fftq supports; upgrade it, or results may outlast their lifetimes", version, oldestAlone)
	}
	return ""
}
