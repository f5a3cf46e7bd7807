package schema

import (
	"time"

	"github.com/fftq/fftq/internal/sample"
)

// Op is an operation.
type Op string

// The plain transforms. Each equals NumPy's function of the same name, or with
// a rank above 1 its n-dimensional form.
const (
	FFT   Op = "fft"
	IFFT  Op = "ifft"
	RFFT  Op = "rfft"
	IRFFT Op = "irfft"
)

// The operations that take Params, along the input's last axis. Convolve and Correlate also take a Rank of 2.
const (
	PSD         Op = "psd"         // scipy.signal.welch
	Spectrogram Op = "spectrogram" // scipy.signal.spectrogram, as [frames, bins]
	STFT        Op = "stft"        // the unscaled transform of each windowed frame, as [frames, bins]
	ISTFT       Op = "istft"       // the inverse of STFT, from [frames, bins]
	CSD         Op = "csd"         // scipy.signal.csd of a reference and each channel
	Coherence   Op = "coherence"   // scipy.signal.coherence of the same
	Transfer    Op = "transfer"    // their CSD over the reference's PSD
	Resample    Op = "resample"    // scipy.signal.resample_poly
	Hilbert     Op = "hilbert"     // scipy.signal.hilbert
	Convolve    Op = "convolve"    // scipy.signal.convolve
	Correlate   Op = "correlate"   // scipy.signal.correlate
	Matmul      Op = "matmul"      // x @ matrix
)

// Norm says which direction of a transform is scaled, as in NumPy.
type Norm string

// The norms.
const (
	Backward Norm = "backward"
	Ortho    Norm = "ortho"
	Forward  Norm = "forward"
)

// Precision is the floating-point width of the arithmetic and of the output.
type Precision string

// The precisions.
const (
	Single Precision = "single"
	Double Precision = "double"
)

// Real returns the type of a real number of this precision.
func (p Precision) Real() DType { return DType(sample.Precision(p).Real()) }

// Complex returns the type of a complex number of this precision.
func (p Precision) Complex() DType { return DType(sample.Precision(p).Complex()) }

// Verify chooses the checks that are made on every array.
type Verify string

// The levels of checking.
const (
	VerifyFull      Verify = "full"
	VerifyRoundtrip Verify = "roundtrip"
	VerifyChecksum  Verify = "checksum"
	VerifyOff       Verify = "off"
)

// Roundtrip reports whether the round trip is measured.
func (v Verify) Roundtrip() bool { return v != VerifyChecksum && v != VerifyOff }

// Checksum reports whether the checksum is measured.
func (v Verify) Checksum() bool { return v != VerifyRoundtrip && v != VerifyOff }

// Layout places the arrays of a [batch, length] input in its data, as
// cufftPlanMany does: element j of array b is element b*Dist + j*Stride.
type Layout struct {
	Stride int
	Dist   int
}

// DefaultKeep is how long an uncollected result is kept when a job does not say.
const DefaultKeep = 7 * 24 * time.Hour

// DefaultMaxJobBytes is the default bound on a job's input, padded input and output.
const DefaultMaxJobBytes = 1 << 30

const maxKeep = 100 * 365 * 24 * time.Hour

// Job is one message of work. A field's zero value stands for its default.
type Job struct {
	ID        string // up to 128 bytes, returned in the result
	Op        Op     // default FFT
	Input     Array
	Rank      int       // how many of the last axes are transformed, 1 (default) to 3
	N         []int     // the transform's lengths, one for each of those axes; default as NumPy
	Norm      Norm      // default Backward
	Layout    *Layout   // default packed
	Precision Precision // default the input's
	Params    Params
	Verify    Verify        // default VerifyFull
	Tolerance *float64      // default 8·ε·max(1, log₂ N)
	Keep      time.Duration // default DefaultKeep; rounded up to seconds
	AllowBlob bool          // an output too large for a message may come as a blob
	Output    *File         // where to write the output, which the result then only names
	Meta      []byte        // a msgpack map of up to 16 KiB, returned unchanged

	// Inputs are further signals that an operation reads, by name, such as CSD's "reference".
	// Their arrays are as long as Input's. Array i of Input goes with their array i mod their number.
	Inputs map[string]*Array
	// Direct says that the job's producer connects to the worker that takes the job. It sends
	// the inputs that are Direct over that connection, and takes the output. Package producer sets this by itself.
	Direct bool
}
