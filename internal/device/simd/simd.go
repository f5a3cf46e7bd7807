// Package simd chooses the vector instructions that the CPU's kernels use.
//
// The kernels are Go assembly, which the program in the folder gen writes. Run `make asm` after changing it.
package simd

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/cpu"
)

// Variable is the environment variable that caps the level.
const Variable = "FFTQ_SIMD"

// Level is a set of vector instructions. Each level includes those below it.
type Level int

// The levels.
const (
	Off    Level = iota // plain Go
	AVX2                // with FMA
	AVX512              // F, DQ and VL
)

// Setting returns the value of Variable that stands for the level.
func (l Level) Setting() string { return [...]string{"off", "avx2", "avx512"}[l] }

// String returns the level's name for people.
func (l Level) String() string { return [...]string{"no SIMD", "AVX2", "AVX-512"}[l] }

// Available returns the levels that this processor and its operating system support, from the lowest.
func Available() []Level {
	x86 := &cpu.X86
	if runtime.GOARCH != "amd64" || !x86.HasAVX2 || !x86.HasFMA {
		return []Level{Off}
	}
	if !x86.HasAVX512F || !x86.HasAVX512DQ || !x86.HasAVX512VL {
		return []Level{Off, AVX2}
	}
	return []Level{Off, AVX2, AVX512}
}

// Chosen returns the highest available level that Variable allows. A value
// that names no level counts as off; programs refuse it with CheckVariable.
func Chosen() Level {
	available := Available()
	allowed, _ := highestAllowed()
	return min(allowed, available[len(available)-1])
}

// CheckVariable returns an error if Variable is set, but names no level.
func CheckVariable() error {
	_, err := highestAllowed()
	return err
}

func highestAllowed() (Level, error) {
	setting := os.Getenv(Variable)
	if setting == "" {
		return AVX512, nil
	}
	for level := Off; level <= AVX512; level++ {
		if setting == level.Setting() {
			return level, nil
		}
	}
	return Off, fmt.Errorf("%s is %q; it can be off, avx2 or avx512", Variable, setting)
}
