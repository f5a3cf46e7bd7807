//go:build cuda

// Command fftq-cuda is one worker on one GPU. `fftq worker` starts it.
package main

import (
	"os"

	"github.com/fftq/fftq/gpu"
	"github.com/fftq/fftq/internal/node/child"
)

func main() {
	os.Exit(child.Main(os.Args[1:], child.GPUs{Count: gpu.Count, Identify: gpu.Identify, Open: gpu.Open}))
}
