// Transform times the CPU device's forward transform alone, for bench/cpu.py.
//
//	transform real|complex single|double POINTS INPUT OUTPUT
//
// INPUT holds packed arrays. Each line of standard input is a number of sweeps
// over them, and is answered with the processor seconds that one sweep took. At
// the end of the input, the spectra go to OUTPUT.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/fft"
)

var errUsage = errors.New("usage: transform real|complex single|double POINTS INPUT OUTPUT")

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 5 {
		return errUsage
	}
	kind, precision := args[0], args[1]
	input, output := args[3], args[4]
	if kind != "real" && kind != "complex" {
		return errUsage
	}
	points, err := strconv.Atoi(args[2])
	if err != nil || points < 1 {
		return errUsage
	}
	switch precision {
	case "single":
		return serve[float32](kind == "real", points, input, output)
	case "double":
		return serve[float64](kind == "real", points, input, output)
	}
	return errUsage
}

type plan[T fft.Float] interface {
	Forward(dst, src, scratch []T)
	ScratchLen() int
}

// planFor also returns how many numbers an array and its spectrum hold.
func planFor[T fft.Float](isReal bool, points int) (p plan[T], in, out int) {
	if isReal {
		return fft.NewReal[T]([]int{points}), points, 2 * (points/2 + 1)
	}
	return fft.NewComplex[T]([]int{points}), 2 * points, 2 * points
}

func serve[T fft.Float](isReal bool, points int, input, output string) error {
	data, err := os.ReadFile(input)
	if err != nil {
		return err
	}
	p, in, out := planFor[T](isReal, points)
	src := device.View[T](data)
	arrays := len(src) / in
	dst := make([]T, arrays*out)
	scratch := make([]T, p.ScratchLen())

	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		sweeps, err := strconv.Atoi(lines.Text())
		if err != nil || sweeps < 1 {
			return fmt.Errorf("read %q; give a number of sweeps", lines.Text())
		}
		start := processorTime()
		for range sweeps {
			for i := range arrays {
				p.Forward(dst[i*out:], src[i*in:], scratch)
			}
		}
		fmt.Println((processorTime() - start).Seconds() / float64(sweeps))
	}
	return errors.Join(lines.Err(), os.WriteFile(output, device.Bytes(dst), 0o600))
}

// processorTime leaves out the time that other processes have the core.
func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
