package direct

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// Off is the setting of a worker that does not listen.
const Off = "off"

// defaultListen keeps a worker's port from other machines, unless its user asks.
const defaultListen = "127.0.0.1:0"

// Address says where a worker listens, and what it tells producers.
type Address struct {
	Listen    string // host:port, or Off; "" is a free port on loopback
	Advertise string // host or host:port; "" is what it listens on
}

// Check refuses an address that cannot work.
func (a Address) Check() error {
	if a.Listen != "" && a.Listen != Off {
		if _, _, err := splitAddress(a.Listen); err != nil {
			return fmt.Errorf("--direct %q is not an address like :4230 or 10.0.0.5:4230, nor off", a.Listen)
		}
	}
	if a.Advertise == "" {
		return nil
	}
	if a.Listen == "" || a.Listen == Off {
		return errors.New("--direct-advertise needs --direct with the address to listen on, such as :4230")
	}
	host, _ := a.advertised()
	if _, err := netip.ParseAddr(host); err != nil && !hostName.MatchString(host) {
		return fmt.Errorf("--direct-advertise %q is not a host, with or without a port", a.Advertise)
	}
	return nil
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,253}$`)

func splitAddress(address string) (host string, port int, err error) {
	host, text, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, err
	}
	number, err := strconv.ParseUint(text, 10, 16)
	return host, int(number), err
}

// advertised returns the parts of Advertise. The port is 0 if it has none.
func (a Address) advertised() (host string, port int) {
	host, port, err := splitAddress(a.Advertise)
	if err != nil {
		return strings.Trim(a.Advertise, "[]"), 0
	}
	return host, port
}

// Nth returns the address of one of several workers on a machine, counted from 0. They take consecutive ports.
func (a Address) Nth(n int) Address {
	shift := func(address string) string {
		host, port, err := splitAddress(address)
		if err != nil || port == 0 {
			return address
		}
		return net.JoinHostPort(host, strconv.Itoa(port+n))
	}
	return Address{Listen: shift(a.Listen), Advertise: shift(a.Advertise)}
}

// forProducers returns the address that offers name. local is this machine's end of its connection to NATS.
func (a Address) forProducers(listening *net.TCPAddr, local string) string {
	host, port := a.advertised()
	switch {
	case host != "":
	case listening.IP.IsUnspecified():
		host = reachableHost(local)
	default:
		host = listening.IP.String()
	}
	return net.JoinHostPort(host, strconv.Itoa(cmp.Or(port, listening.Port)))
}

// reachableHost guesses at which of its addresses others reach this machine. The best guess
// is the one that reaches the server. If the server is on this machine too, it is the first with a network.
func reachableHost(local string) string {
	if towardsServer, err := netip.ParseAddrPort(local); err == nil && !towardsServer.Addr().IsLoopback() {
		return towardsServer.Addr().String()
	}
	addresses, _ := net.InterfaceAddrs() // with none, loopback is all that is left
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() {
			return network.IP.String()
		}
	}
	return "127.0.0.1"
}
