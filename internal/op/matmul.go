package op

import (
	"math"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/frames"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// matmul equals x @ matrix: y[j] = Σₖ x[k]·M[k, j].
var matmul = Operation{
	Name:    "matmul",
	Params:  []param.Use{matrix.Required()},
	After:   stepsOnBins,
	Shape:   matmulShape,
	Axes:    func(t *Task, _ float64) []Axis { return []Axis{Counting(Index, matrix.Of(t.Params).Shape[1])} },
	Work:    matmulWork,
	Merge:   always(Uncut),
	Program: matmulProgram,
}

var matrix = param.New[*sample.Array](param.Spec{
	Key: "matrix", Kind: param.NumPyMatrix, StandIn: []int{standInLength, standInLength},
	Group: productsGroup, Placeholder: "FILE", Help: "The matrix, [the input's length, columns]",
}, nil)

func matmulShape(t *Task) error {
	m, length := matrix.Of(t.Params), t.In[0]
	if len(m.Shape) != 2 || m.Shape[0] != length || m.Shape[1] == 0 {
		return badJob("the matrix has the shape %v; arrays of %d need [%d, columns], with one column or more", m.Shape, length, length)
	}
	t.setProduct(m, m.Shape[1])
	return nil
}

// matmulWork counts the real multiplications.
func matmulWork(t *Task) float64 {
	m := matrix.Of(t.Params)
	inComplex := t.Input.DType.IsComplex()
	in := m.Shape[0] * realsIn(inComplex)
	out := m.Shape[1] * realsIn(inComplex || m.DType.IsComplex())
	return float64(in) * float64(out)
}

// realsIn returns the real numbers in one element.
func realsIn(isComplex bool) int {
	if isComplex {
		return 2
	}
	return 1
}

func matmulProgram(t *Task, b *program.Builder) (program.Value, error) {
	b.Begin(t.Precision, t.In[0], frames.Grid{})
	x := b.Load(program.Input, device.Buffer{Shape: device.ShapeOf(t.In...), Complex: t.Input.DType.IsComplex()}, 0)
	return addMatMul(b, x, matrixFactor{array: matrix.Of(t.Params), key: matrix.Key}, true)
}

// matrixFactor is a matrix [in, out], or if it is transposed, a bank of filters [out, in].
type matrixFactor struct {
	array      *sample.Array
	key        string
	transposed bool
}

// matrixProduct is all that decides a product's constants.
type matrixProduct struct {
	matrix                program.Fingerprint
	precision             sample.Precision
	in, out               int // elements
	inStep, outStep       int // from one to the next in the matrix
	inComplex, outComplex bool
}

// addMatMul multiplies v by a matrix. isInput says that v is the job's input, which the host can then sum for the checksum.
func addMatMul(b *program.Builder, v program.Value, m matrixFactor, isInput bool) (program.Value, error) {
	from := b.Buffer(v.Ref)
	rows, columns := m.array.Shape[0], m.array.Shape[1]
	product := matrixProduct{
		matrix:     b.Constants.Fingerprint(m.array),
		precision:  b.Precision(),
		inComplex:  from.Complex,
		outComplex: from.Complex || m.array.DType.IsComplex(),
	}
	if m.transposed {
		product.in, product.inStep = columns, 1
		product.out, product.outStep = rows, columns
	} else {
		product.in, product.inStep = rows, columns
		product.out, product.outStep = columns, 1
	}
	c, err := program.Remember(b.Constants, product, func() (*linearConstants, int, error) { return product.constants(m) })
	if err != nil {
		return v, err
	}

	y := b.NewBuffer(device.ShapeOf(product.out), product.outComplex)
	b.Add(device.MatMul{Dst: y, Src: v.Ref, Matrix: c.factor})
	if isInput {
		c.checkWhole(b, from.Shape, y)
	} else {
		c.addChecksum(b, v.Ref, y)
	}
	v.Ref = y
	v.Scale *= c.scale
	return v, nil
}

// constants writes the product as one of real numbers, so that a device needs only
// that kind. A complex element a + bi becomes the block [[a, −b], [b, a]].
func (p matrixProduct) constants(factor matrixFactor) (*linearConstants, int, error) {
	m, err := newScaledArray(factor.array, factor.key)
	if err != nil {
		return nil, 0, err
	}
	inParts, outParts := realsIn(p.inComplex), realsIn(p.outComplex)
	width := p.in * inParts
	reals := make([]float64, p.out*outParts*width)
	inWeights := make([]float64, 2*p.in)
	outWeights := program.RandomPhases(p.out)
	var energy float64
	for k := range p.in {
		var weightRe, weightIm sample.KahanSum
		var rowEnergy float64
		for j := range p.out {
			v := m.at(k*p.inStep + j*p.outStep)
			corner := j*outParts*width + k*inParts
			reals[corner] = real(v)
			if p.outComplex {
				reals[corner+width] = imag(v)
			}
			if p.inComplex {
				reals[corner+1] = -imag(v)
				reals[corner+width+1] = real(v)
			}
			weighted := v * complex(outWeights[2*j], outWeights[2*j+1])
			weightRe.Add(real(weighted))
			weightIm.Add(imag(weighted))
			rowEnergy += real(v)*real(v) + imag(v)*imag(v)
		}
		inWeights[2*k], inWeights[2*k+1] = weightRe.Sum, weightIm.Sum
		energy += rowEnergy
	}
	return newLinearConstants(reals, p.precision, m.scale, inWeights, outWeights, math.Sqrt(energy))
}
