package fleet

import "syscall"

// dieWithParent also ends a child that is frozen, and so cannot see its input close.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
