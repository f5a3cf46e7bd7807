package fleet

import "syscall"

// dieWithParent has the kernel kill a child when its parent exits. That also ends
// a frozen child, which cannot notice that its input has closed.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
