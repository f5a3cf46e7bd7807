package devicetest

import (
	"math"
	"math/bits"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/fftq/fftq/schema"
)

// oracle computes what NumPy would for a valid job, in double precision.
type oracle struct {
	job               *schema.Job
	batch, in, n, out []int
	arrays            int
	outType           schema.DType
	epsilon, smallest float64 // of the job's precision
	dfts              map[int]func([]complex128)
}

func newOracle(job *schema.Job) *oracle {
	shape := job.Input.Shape
	split := len(shape) - max(job.Rank, 1)
	o := &oracle{job: job, batch: shape[:split], in: shape[split:], n: job.N, dfts: map[int]func([]complex128){}}
	o.arrays = points(o.batch)
	last := len(o.in) - 1
	if o.n == nil {
		o.n = slices.Clone(o.in)
		if job.Op == schema.IRFFT {
			o.n[last] = 2 * (o.in[last] - 1)
		}
	}
	narrow := []schema.DType{schema.Float32, schema.Complex64, schema.Int8, schema.Uint8, schema.Int16, schema.Uint16,
		schema.Int24, schema.CInt8, schema.CUint8, schema.CInt16, schema.CUint16}
	precision := schema.Double
	o.epsilon, o.smallest = 0x1p-52, 0x1p-1022
	if job.Precision == schema.Single || job.Precision == "" && slices.Contains(narrow, job.Input.DType) {
		precision = schema.Single
		o.epsilon, o.smallest = 0x1p-23, 0x1p-126
	}
	o.out = slices.Clone(o.n)
	o.outType = precision.Complex()
	switch job.Op {
	case schema.RFFT:
		o.out[last] = o.n[last]/2 + 1
	case schema.IRFFT:
		o.outType = precision.Real()
	}
	return o
}

func (o *oracle) tolerance() float64 {
	return 8 * o.epsilon * max(1, math.Log2(float64(points(o.n))))
}

// errorOf returns the relative error of one array of the output.
func (o *oracle) errorOf(output schema.Array, array int) float64 {
	x := o.read(array)
	var peak float64
	for _, v := range x {
		peak = max(peak, math.Abs(real(v)), math.Abs(imag(v)))
	}
	// Working near 1 keeps the oracle itself from overflowing.
	_, exponent := math.Frexp(peak)
	shrink := math.Ldexp(1, -min(max(exponent, -1020), 1020))
	x = times(x, shrink)

	n := float64(points(o.n))
	least := n * math.Sqrt(n) * o.smallest * shrink
	// irfft can cancel its whole input, and leave only the oracle's own rounding.
	least = max(least, norm(x)*math.Sqrt(n)*o.scale()*0x1p-52/o.epsilon/2)

	want := o.transform(x)
	size := norm(want)
	for i := range want {
		got := element(output, array*len(want)+i)
		want[i] -= complex(real(got)*shrink, imag(got)*shrink)
	}
	return norm(want) / max(size, least)
}

func norm(x []complex128) float64 {
	var sum float64
	for _, v := range x {
		sum += real(v)*real(v) + imag(v)*imag(v)
	}
	return math.Sqrt(sum)
}

// read returns one input array, cut or padded to what the transform reads.
func (o *oracle) read(array int) []complex128 {
	x := make([]complex128, points(o.in))
	stride, dist := 1, len(x)
	if l := o.job.Layout; l != nil {
		stride, dist = l.Stride, l.Dist
	}
	for j := range x {
		x[j] = element(o.job.Input, array*dist+j*stride)
	}
	return resize(x, o.in, inputShape(o.job.Op, o.n))
}

func resize(x []complex128, from, to []int) []complex128 {
	y := make([]complex128, points(to))
	if len(to) == 1 {
		copy(y, x)
		return y
	}
	have, want := points(from[1:]), points(to[1:])
	for i := range min(from[0], to[0]) {
		copy(y[i*want:], resize(x[i*have:(i+1)*have], from[1:], to[1:]))
	}
	return y
}

func (o *oracle) inverse() bool { return o.job.Op == schema.IFFT || o.job.Op == schema.IRFFT }

func (o *oracle) scale() float64 {
	n := float64(points(o.n))
	forward, backward := 1.0, 1/n
	switch o.job.Norm {
	case schema.Ortho:
		forward, backward = 1/math.Sqrt(n), 1/math.Sqrt(n)
	case schema.Forward:
		forward, backward = 1/n, 1
	}
	if o.inverse() {
		return backward
	}
	return forward
}

// transform takes what read returns.
func (o *oracle) transform(x []complex128) []complex128 {
	x = resize(x, inputShape(o.job.Op, o.n), o.n)
	if length := o.n[len(o.n)-1]; o.job.Op == schema.IRFFT {
		// A bin and its missing mirror image add up to twice the bin's real part.
		for i := range x {
			if k := i % length; k > 0 && 2*k < length {
				x[i] *= 2
			}
		}
	}
	if o.inverse() {
		conjugate(x)
	}
	for axis := range o.n {
		o.along(x, o.n[axis], points(o.n[axis+1:]))
	}
	if o.inverse() {
		conjugate(x)
	}
	if o.job.Op == schema.IRFFT {
		for i, v := range x {
			x[i] = complex(real(v), 0)
		}
	}
	return times(resize(x, o.n, o.out), o.scale())
}

func conjugate(x []complex128) {
	for i, v := range x {
		x[i] = cmplx.Conj(v)
	}
}

// along transforms every line of one axis.
func (o *oracle) along(x []complex128, length, stride int) {
	if o.dfts[length] == nil {
		o.dfts[length] = newDFT(length)
	}
	dft := o.dfts[length]
	line := make([]complex128, length)
	for ; len(x) > 0; x = x[length*stride:] {
		for first := range stride {
			for j := range line {
				line[j] = x[first+j*stride]
			}
			dft(line)
			for j, v := range line {
				x[first+j*stride] = v
			}
		}
	}
}

// root returns exp(2πi·k/n).
func root(k, n int) complex128 {
	k %= n
	if 2*k > n {
		k -= n
	}
	return cmplx.Rect(1, 2*math.Pi*float64(k)/float64(n))
}

// newDFT returns a forward transform in place. gonum is quadratic and loses
// digits on primes, so other lengths become a convolution at a power of two.
func newDFT(n int) func([]complex128) {
	if n&(n-1) == 0 {
		plan := fourier.NewCmplxFFT(n)
		return func(x []complex128) { plan.Coefficients(x, x) }
	}
	size := 1 << bits.Len(uint(2*n))
	plan := fourier.NewCmplxFFT(size)
	chirp, kernel, work := make([]complex128, n), make([]complex128, size), make([]complex128, size)
	for j := range chirp {
		kernel[j] = root(j*j, 2*n)
		kernel[(size-j)%size] = kernel[j]
		chirp[j] = cmplx.Conj(kernel[j])
	}
	kernel = times(plan.Coefficients(nil, kernel), 1/float64(size))
	return func(x []complex128) {
		clear(work)
		for j, v := range x {
			work[j] = v * chirp[j]
		}
		for k, v := range plan.Coefficients(work, work) {
			work[k] = v * kernel[k]
		}
		plan.Sequence(work, work)
		for k := range x {
			x[k] = work[k] * chirp[k]
		}
	}
}
