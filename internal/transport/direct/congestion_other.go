//go:build !linux

package direct

import "net"

func preferCubic(net.Conn) {}
