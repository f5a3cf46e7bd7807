// Command transform times the CPU device's forward transform alone, for bench/cpu.py.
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
	"github.com/fftq/fftq/internal/device/simd"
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
	if args[0] != "real" && args[0] != "complex" {
		return errUsage
	}
	isReal := args[0] == "real"
	points, err := strconv.Atoi(args[2])
	if err != nil || points < 1 {
		return errUsage
	}
	inputPath := args[3]
	outputPath := args[4]
	switch args[1] {
	case "single":
		return timeSweeps[float32](isReal, points, inputPath, outputPath)
	case "double":
		return timeSweeps[float64](isReal, points, inputPath, outputPath)
	}
	return errUsage
}

type plan[T fft.Float] interface {
	Forward(dst, src, scratch []T)
	ScratchLen() int
}

// planFor returns a plan, and how many real numbers an array and its spectrum hold.
func planFor[T fft.Float](isReal bool, points int) (p plan[T], inLen, outLen int) {
	if isReal {
		return fft.NewReal[T]([]int{points}, simd.Chosen()), points, 2 * (points/2 + 1)
	}
	return fft.NewComplex[T]([]int{points}, simd.Chosen()), 2 * points, 2 * points
}

// timeSweeps answers each line of standard input, and then writes the spectra.
func timeSweeps[T fft.Float](isReal bool, points int, inputPath, outputPath string) error {
	data, err := os.ReadFile(inputPath)
	if err != nil {
		return err
	}
	p, inLen, outLen := planFor[T](isReal, points)
	// FFTW is given aligned arrays too.
	src := simd.Aligned[T](len(device.View[T](data)))
	copy(src, device.View[T](data))
	arrays := len(src) / inLen
	dst := simd.Aligned[T](arrays * outLen)
	scratch := simd.Aligned[T](p.ScratchLen())

	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		sweeps, err := strconv.Atoi(lines.Text())
		if err != nil || sweeps < 1 {
			return fmt.Errorf("read %q; give a number of sweeps", lines.Text())
		}
		start := processorTime()
		for range sweeps {
			for i := range arrays {
				p.Forward(dst[i*outLen:], src[i*inLen:], scratch)
			}
		}
		fmt.Println((processorTime() - start).Seconds() / float64(sweeps))
	}
	return errors.Join(lines.Err(), os.WriteFile(outputPath, device.Bytes(dst), 0o600))
}

// processorTime returns the CPU time of this process. Unlike the wall clock, it stops while other processes have the core.
func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
