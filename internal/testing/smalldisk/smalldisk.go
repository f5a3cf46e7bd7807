// Package smalldisk gives a test a real file system that it can fill, with no need for root.
package smalldisk

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Disk is a tmpfs that lasts as long as its test.
type Disk struct {
	// Dir is its root, for any process of this user. Do not resolve its links: it leads into another mount namespace.
	Dir string

	t testing.TB
}

// New mounts a disk of so many bytes. It skips the test on a system that has no user namespaces.
func New(t testing.TB, bytes int) *Disk {
	t.Helper()
	// The shell keeps the namespace until its input is closed.
	const script = `mount -t tmpfs -o "size=$1" fftq "$2" && echo mounted && read -r _`
	mountPoint := t.TempDir()
	holder := exec.Command("unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, "sh", fmt.Sprint(bytes), mountPoint)
	var complaint strings.Builder
	holder.Stderr = &complaint
	input, inputErr := holder.StdinPipe()
	output, outputErr := holder.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, holder.Start()); err != nil {
		t.Skipf("needs unshare, to mount a small disk: %v", err)
	}
	if !bufio.NewScanner(output).Scan() {
		err := holder.Wait()
		t.Skipf("needs a user namespace, to mount a small disk: %v: %s", err, &complaint)
	}
	t.Cleanup(func() {
		_ = input.Close()
		_ = holder.Wait() // read fails at the end of its input
	})
	return &Disk{Dir: fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, mountPoint), t: t}
}

func (d *Disk) filler() string { return filepath.Join(d.Dir, "filler") }

// Fill takes all the free space, except so many bytes.
func (d *Disk) Fill(except int64) {
	d.t.Helper()
	file, err := os.OpenFile(d.filler(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		d.t.Fatal(err)
	}
	defer file.Close()
	block := make([]byte, 1<<20)
	for err == nil {
		_, err = file.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatal(err)
	}
	info, err := file.Stat()
	if err == nil {
		err = file.Truncate(max(0, info.Size()-except))
	}
	if err != nil {
		d.t.Fatal(err)
	}
}

// Free gives back what Fill has taken.
func (d *Disk) Free() {
	d.t.Helper()
	if err := os.Remove(d.filler()); err != nil {
		d.t.Fatal(err)
	}
}
