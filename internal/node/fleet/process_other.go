//go:build !linux

package fleet

import "syscall"

// dieWithParent does nothing on this system. The child still exits when its input closes.
func dieWithParent() *syscall.SysProcAttr { return nil }
