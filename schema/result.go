package schema

// Status is the outcome of a job. Take any value other than OK as not good.
type Status string

// The outcomes.
const (
	OK      Status = "ok"
	Flagged Status = "flagged" // done, but some array's status is not ArrayOK
	Failed  Status = "failed"  // no output
)

// ArrayStatus is the outcome for one array. Take any value other than ArrayOK
// as not good.
type ArrayStatus uint8

// The outcomes for an array.
const (
	ArrayOK       ArrayStatus = 0
	OverTolerance ArrayStatus = 1
	NotFinite     ArrayStatus = 2 // NaN or Inf in the input
	Overflowed    ArrayStatus = 3 // the input is finite and the output is not
	Missing       ArrayStatus = 4 // some of the output was not computed; only `fftq collect --partial` gives this
)

func (s ArrayStatus) String() string {
	switch s {
	case ArrayOK:
		return "ok"
	case OverTolerance:
		return "error over tolerance"
	case NotFinite:
		return "NaN or Inf in the input"
	case Overflowed:
		return "the output overflowed, or divides by a bin that has no power"
	case Missing:
		return "not computed, in whole or in part"
	}
	return "unknown status"
}

// Metrics holds one value for each array, the batch counted in C order. A
// metric that was not measured is nil.
type Metrics struct {
	Status       []ArrayStatus
	RoundtripL2  []float64 // ‖back(forward(x)) − x‖₂ / ‖x‖₂
	RoundtripMax []float64 // the largest absolute difference in that round trip
	Checksum     []float64 // an estimate of the output's relative error
}

// Run says where and how a job was computed.
type Run struct {
	Worker      string
	Engine      string // "cuda" or "cpu"
	Device      string
	Attempt     int // how often the job has been delivered
	Launches    int
	MaxLaunchMS float64 // the longest launch, by the device's own clock
	ComputeMS   float64 // all launches together
}

// Result is the answer to a job. If Status is Failed it has an Error, and
// otherwise an Output and Metrics.
type Result struct {
	ID      string
	Meta    []byte
	Key     string // equal only for repeats of one stored job
	Status  Status
	Error   *Error
	Output  Array
	Metrics Metrics
	Run     Run
}
