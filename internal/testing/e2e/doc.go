// Package e2e holds only tests, which use fftq as a user does: as processes,
// files, and a server on a free loopback port.
package e2e
