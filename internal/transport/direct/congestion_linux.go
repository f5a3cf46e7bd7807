package direct

import (
	"net"

	"golang.org/x/sys/unix"
)

// preferCubic asks for Linux's usual congestion control, where the system's is another and the user may choose.
//
// A direct connection sends in bursts, one way and then the other. BBR misjudges the link at each
// burst, and then carries only three quarters of what a slow link can.
func preferCubic(conn net.Conn) {
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) { // any congestion control gets the samples across
		_ = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "cubic")
	})
}
