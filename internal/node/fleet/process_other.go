//go:build !linux

package fleet

import "syscall"

// dieWithParent adds nothing here: the child exits when its input closes.
func dieWithParent() *syscall.SysProcAttr { return nil }
