// Command gen writes the vector kernels as Go assembly, with avo.
//
//	gen ROOT
//
// ROOT is the top folder of the repository. Each kernel is described once, and is
// written for AVX2 and AVX-512, in single and double precision. A package gets a file of
// assembly for each instruction set, and a Go file with the declarations and tables.
//
// The Go code that calls a kernel says what it computes, and checks all lengths first.
package main

import (
	"fmt"
	"os"
	"path/filepath"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: gen ROOT")
		os.Exit(2)
	}
	packages := map[string]func(*file){
		"internal/device/fft":     transformKernels,
		"internal/device/kernels": stepKernels,
		"internal/engine/verify":  hostKernels,
	}
	for folder, kernels := range packages {
		if err := writePackage(filepath.Join(os.Args[1], folder), kernels); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", folder, err)
			os.Exit(1)
		}
	}
}
