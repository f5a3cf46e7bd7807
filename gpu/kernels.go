//go:build cuda

package gpu

import (
	_ "embed"
	"fmt"
	"math"
	"regexp"
	"slices"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/fftq/fftq/internal/sample"
)

//go:embed kernels.ptx
var kernelsPTX string

// These are as in kernels.cu.
const (
	elementsPerWarp = 256
	framesPerWarp   = 16 // in reduce
	tileSide        = 64 // in a matrix product
	warpsPerBlock   = 8
)

// typeCodes is enum Type in kernels.cu.
var typeCodes = []sample.DType{
	sample.Float32, sample.Float64, sample.Complex64, sample.Complex128,
	sample.Int8, sample.Int16, sample.Int32, sample.Int64,
	sample.Uint8, sample.Uint16, sample.Uint32, sample.Uint64, sample.Int24,
}

// typeCode returns a type as a kernel's argument.
func typeCode(t sample.DType) int {
	const complexInteger = 32
	if code := slices.Index(typeCodes, t); code >= 0 {
		return code
	}
	return complexInteger + slices.Index(typeCodes, t.Part())
}

const maxKernelArgs = 32

type kernels struct {
	module cu.Module
	byName map[string]cu.Function

	// Launch copies a kernel's arguments, so all calls share this memory for them. The card's mu guards it.
	args        [maxKernelArgs]int
	argPointers [maxKernelArgs]unsafe.Pointer
}

func loadKernels() (k kernels, err error) {
	k.module, err = cu.LoadData(kernelsPTX)
	if err != nil {
		return k, fmt.Errorf("loading the kernels, which need a Turing GPU or later and a driver for CUDA 12 or later: %w", err)
	}
	k.byName = map[string]cu.Function{}
	for _, entry := range regexp.MustCompile(`\.entry (\w+)`).FindAllStringSubmatch(kernelsPTX, -1) {
		name := entry[1]
		k.byName[name], err = k.module.Function(name)
		if err != nil {
			return k, fmt.Errorf("loading kernel %s: %w", name, err)
		}
	}
	return k, nil
}

// doubleArg passes a double as a kernel's argument.
func doubleArg(x float64) int { return int(math.Float64bits(x)) }

// boolArg passes a bool.
func boolArg(b bool) int {
	if b {
		return 1
	}
	return 0
}

func divideUp(n, by int) int { return (n + by - 1) / by }

// overRows queues a kernel over rows of so many points, which are its first two arguments. The caller holds mu.
func (g *card) overRows(name string, rows, points int, rest ...int) error {
	warps := rows * divideUp(points, elementsPerWarp)
	args := append(make([]int, 0, maxKernelArgs), rows, points)
	args = append(args, rest...)
	return g.kernel(name, divideUp(warps, warpsPerBlock), args...)
}

// kernel queues a kernel. The caller holds mu.
func (g *card) kernel(name string, blocks int, args ...int) error {
	k := &g.kernels
	for i, arg := range args {
		k.args[i] = arg
		k.argPointers[i] = unsafe.Pointer(&k.args[i])
	}
	return k.byName[name].Launch(blocks, 1, 1, 32*warpsPerBlock, 1, 1, 0, g.compute, k.argPointers[:len(args)])
}
