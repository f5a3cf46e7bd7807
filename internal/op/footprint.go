package op

import (
	"math/bits"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
)

// Footprint bounds the sizes in a task's stages without writing them, since that would allocate their constants.
// A test in package engine holds every operation to it.
type Footprint struct {
	Row        device.Buffer // the largest buffer of a row
	Transforms bool          // whether a row is transformed
	Rows       int           // in one array
	Buffers    int           // how many like Row a program has

	ConstantBytes int  // windows, factors and the checksums' weights, with what making them leaves behind
	NeedsWeights  bool // whether making those takes a complex transform of Row's shape, in double precision
	ArrayBytes    int  // what each array holds beside its output: sums, interim values, and padded rows
	HostStepBytes int  // what the host's steps need, which take one array at a time
}

const doubleBytes, complexDoubleBytes = 8, 16

// Footprint returns the task's footprint.
func (t *Task) Footprint() Footprint {
	var f Footprint
	switch {
	case matrix.In(t.Params):
		f = t.matrixFootprint()
	case kernelTaps.In(t.Params):
		f = t.convolutionFootprint()
	case t.N == nil:
		f = t.resampleFootprint()
	default:
		f = t.transformFootprint()
	}
	f.ArrayBytes += 2 * t.InterimBytes // a sum grows by copying
	f.HostStepBytes += t.InterimBytes
	t.addFootprintAfter(&f)
	return f
}

// weightBytes returns the size of a complex double for each element of a row.
func (f *Footprint) weightBytes() int { return complexDoubleBytes * f.Row.Shape.Points() }

// windowBytes bounds what making a window takes. Those of Slepian and Chebyshev need many arrays of their length.
func (t *Task) windowBytes(length int) int {
	arrays := 4
	if name := WindowName.Of(t.Params).Name; name == "dpss" || name == "chebwin" {
		arrays = 16
	}
	return sample.Product(arrays*doubleBytes, length)
}

func (t *Task) transformFootprint() Footprint {
	isComplex := t.Input.DType.IsComplex() || t.OutType.IsComplex() || t.ownType.IsComplex()
	if t.Op.IsTransform && (t.Op.RealInput || !t.ownType.IsComplex()) {
		isComplex = false
	}
	f := Footprint{Row: device.Buffer{Shape: device.ShapeOf(t.N...), Complex: isComplex}, Transforms: true, Rows: max(1, t.Grid.Count)}
	if t.Op.IsTransform {
		f.Buffers = 3 // the input, the output and the round trip
		f.NeedsWeights = t.Checksum
		if t.Checksum {
			f.ConstantBytes = 5 * f.weightBytes() / 2
		}
		return f
	}

	inputs := 1 + len(t.Paired)
	f.Buffers = 5 * inputs
	f.NeedsWeights = true
	f.ConstantBytes = (5 + 2*inputs) * f.weightBytes()
	if t.Op.Takes(FrameLength.Key) {
		f.ConstantBytes += t.windowBytes(FrameLength.Of(t.Params))
	}
	if t.Op.ReadsFrames {
		f.Rows = t.In[0]
		f.ArrayBytes = 2 * t.OutBytes()
	}
	if t.Merge.Averages() {
		// The launches' terms are added in a tree, and one may wait at each level.
		termBytes := doubleBytes * t.ownBins * inputs * inputs
		levels := bits.Len(uint(f.Rows))
		f.ArrayBytes = (levels + 2) * termBytes
		f.HostStepBytes = (levels + 2) * termBytes
	}
	return f
}

func (t *Task) convolutionFootprint() Footprint {
	f := Footprint{Row: device.Buffer{Complex: t.ownType.IsComplex()}, Transforms: true, Rows: 1, Buffers: 5, NeedsWeights: true}
	if t.Rank == 2 {
		f.Row.Shape = device.ShapeOf(t.N...)
		f.ArrayBytes = t.N[0] * t.ownBins * t.OutType.Size()
	} else {
		blocks, points := blocksOf(t.Grid)
		f.Row.Shape = device.ShapeOf(points)
		f.Rows = blocks.Count
		f.ArrayBytes = blocks.Count * blocks.Hop * t.OutType.Size()
	}
	f.ConstantBytes = 9 * f.weightBytes()
	return f
}

func (t *Task) resampleFootprint() Footprint {
	filter := polyphaseOf(t)
	blocks := resampleBlocks(t, filter)
	outputs := blocks.Hop / filter.down * filter.up
	f := Footprint{Row: device.Buffer{Shape: device.ShapeOf(max(blocks.Length, outputs)), Complex: t.ownType.IsComplex()}, Rows: blocks.Count, Buffers: 4}
	f.ConstantBytes = 6*f.weightBytes() + t.windowBytes(filter.length+filter.up)
	f.ArrayBytes = sample.Product(t.ownType.Size(), blocks.Count, outputs)
	if tune.In(t.Params) {
		f.HostStepBytes = 2 * f.ArrayBytes
	}
	return f
}

func (t *Task) matrixFootprint() Footprint {
	f := Footprint{Row: device.Buffer{Shape: device.ShapeOf(max(t.In[0], t.ownBins)), Complex: t.ownType.IsComplex()}, Rows: 1, Buffers: 2}
	f.ConstantBytes = 3*f.weightBytes() + factorBytes(int(matmulWork(t)))
	return f
}

// factorBytes returns the memory for a matrix of so many real numbers, which is made in double precision and then rounded.
func factorBytes(reals int) int { return sample.Product(doubleBytes*3/2, reals) }

// addFootprintAfter adds the steps after the operation. Each has a buffer, and weights for its input and its output.
func (t *Task) addFootprintAfter(f *Footprint) {
	p := t.Params
	multiplies := filters.In(p) || Bands.In(p)
	for _, isTaken := range []bool{t.takesValue(p), shift.Of(p) || bins.In(p), db.Of(p), multiplies} {
		if isTaken {
			f.Buffers += 2
			f.ConstantBytes += 2 * f.weightBytes()
		}
	}
	if multiplies {
		count, parts := *t.lastLength(), realsIn(t.OutType.IsComplex())
		f.ConstantBytes += factorBytes(sample.Product(count, t.ownBins+8, parts*parts+1))
		f.Buffers += divideUp(2*count, f.Row.Shape.Points())
	}
	if t.Peaks != nil {
		const growth = 4 // a slice that is appended to leaves its earlier copies behind
		f.ArrayBytes += growth * t.MaxResultBytes()
		f.HostStepBytes += growth * doubleBytes * *t.lastLength()
	}
}
