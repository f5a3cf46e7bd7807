package device

// Step is one of the types in this file and in outputs.go. It leaves its sources
// as they were. Steps can be compared with ==.
type Step interface{ step() }

// Load reads an array of an input into Dst: converted, and cut or padded with
// zeros along each axis. It divides each row by a power of two, the row's scale,
// which brings it near enough to 1 for no later step to overflow or lose digits.
type Load struct {
	Dst   Ref
	Input int
	// HalfOf, if not 0, says that Dst is the half spectrum of real data whose
	// last axis has this length. The planes at DC and Nyquist are their own
	// mirror images, so they are replaced by their Hermitian parts.
	HalfOf int
}

// Frame is Load for a frame of Length samples. In double precision, it takes
// away the frame's trend and multiplies by the window. The rest of Dst is zeros.
type Frame struct {
	Dst     Ref
	Input   int
	Length  int
	Reflect bool // samples beyond an array's ends mirror those within; otherwise they are 0
	Trend   Trend
	Window  *Constant // Length doubles, or nil
}

// Trend is what Frame takes away.
type Trend int

// The trends.
const (
	NoTrend Trend = iota
	Mean
	Line // the least-squares line
)

// Transform is an FFT with no scaling. If Src is real, Dst is its half
// spectrum. If Dst is real, Src is its half spectrum.
type Transform struct {
	Dst, Src Ref
	Inverse  bool
}

// Multiply sets each complex element of Dst to that of Src times that of By.
type Multiply struct {
	Dst, Src Ref
	By       *Constant // in the program's precision
}

// Cross sets each element of Dst to conj(Left)·Right. The three buffers are complex, and have one axis.
type Cross struct {
	Dst, Left, Right Ref
	HalfOf           int // as in Pick
}

// MatMul takes Src and Dst as real numbers. It sets number i of Dst to the dot
// product of Src and row i of Matrix. Long sums lose no more digits than short ones.
type MatMul struct {
	Dst, Src Ref
	Matrix   *Constant // in the program's precision
}

// Resample is a polyphase filter. With p = i·Down + Offset, it sets element i of Dst to the dot product of
// row p mod Up of Phases and the Taps elements of Src from p div Up on. Dst and Src are both real, or both complex.
type Resample struct {
	Dst, Src               Ref
	Up, Down, Offset, Taps int
	Phases                 *Constant // real, [Up, Taps], in the program's precision
}

// Pick fills Dst with a Value of the elements of Src, from element First on along the last axis.
type Pick struct {
	Dst, Src Ref
	Value    Value
	// HalfOf, if not 0, says that Src is the half spectrum of real data of this
	// length. The power of a bin whose mirror image is left out is then doubled.
	HalfOf int
	Shift  bool // Src is first rotated by half along each axis, as by numpy.fft.fftshift
	First  int
}

// Value is a function of an element.
type Value int

// The values.
const (
	Same Value = iota
	Magnitude
	Power
	Phase
)

// Compare measures the Residual of Got times Scale against Want.
type Compare struct {
	Index     int
	Got, Want Ref
	Scale     float64
	HalfOf    int // as in Load; a bin whose mirror image is left out counts twice
}

// Checksum measures Σ weight·Out − Σ weight·In, in double precision. The weights
// are a complex double for each element. With no InWeights, In is not read.
type Checksum struct {
	Index                 int
	In, Out               Ref
	InWeights, OutWeights *Constant
}

// CrossChecksum measures Σ weight·conj(Left)·Right, in double precision. The buffers are both real, or both
// complex. It checks a Cross, a power or a magnitude, so a device shares no code between it and those.
type CrossChecksum struct {
	Index       int
	Left, Right Ref
	Weights     *Constant // a complex double for each element
}

func (Load) step()          {}
func (Frame) step()         {}
func (Transform) step()     {}
func (Multiply) step()      {}
func (Cross) step()         {}
func (MatMul) step()        {}
func (Resample) step()      {}
func (Pick) step()          {}
func (Compare) step()       {}
func (Checksum) step()      {}
func (CrossChecksum) step() {}
