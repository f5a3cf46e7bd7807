// Package devicetest is the one suite that every device passes. It drives a
// device through the engine, and with programs of its own, and compares the answers
// with an oracle that shares no code with either. It reads no files, so a test binary can run it anywhere.
package devicetest

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/schema"
)

var (
	ops        = []schema.Op{schema.FFT, schema.IFFT, schema.RFFT, schema.IRFFT}
	precisions = []schema.Precision{schema.Single, schema.Double}
	norms      = []schema.Norm{schema.Backward, schema.Ortho, schema.Forward}
	levels     = []schema.Verify{schema.VerifyFull, schema.VerifyRoundtrip, schema.VerifyChecksum, schema.VerifyOff}
)

// Run tests the device, and leaves it open.
func Run(t *testing.T, d device.Device) {
	s := &suite{device: d, host: cpu.New(), worst: map[string]record{}}
	defer s.host.Close()
	s.engine = engine.New(d, s.host, engine.Options{})

	t.Run("KnownValues", s.knownValues)
	t.Run("KnownFaults", s.knownFaults)
	t.Run("Random", s.random)
	t.Run("LongArrays", s.longArrays)
	t.Run("InputTypes", s.inputTypes)
	t.Run("EmptyArraysArePadded", s.emptyArrays)
	t.Run("Neighbours", s.neighbours)
	t.Run("ImaginaryEdgeBins", s.imaginaryEdgeBins)
	t.Run("PlainSignalsPass", s.plainSignals)
	t.Run("AntiHermitianInputPasses", s.antiHermitian)
	t.Run("EndsOfTheRangePass", s.endsOfTheRange)
	t.Run("Overflow", s.overflow)
	t.Run("OneLargeArray", s.oneLargeArray)
	t.Run("ManyLaunches", s.manyLaunches)
	t.Run("ConcurrentJobs", s.concurrentJobs)
	t.Run("ChecksCanFail", s.checksCanFail)
	t.Run("TransientFaultIsHealed", s.transientFault)

	t.Run("KnownSpectraAndProducts", s.knownOperations)
	t.Run("RandomOperations", s.randomOperations)
	t.Run("LongOperations", s.longOperations)
	t.Run("OperationsOnPlainSignalsPass", s.plainOperations)
	t.Run("OperationsKeepArraysApart", s.operationNeighbours)
	t.Run("OperationChecksCanFail", s.operationChecksCanFail)

	t.Run("KnownCSD", s.knownCSD)
	t.Run("RandomCSD", s.randomCSD)
	t.Run("CSDPairsArraysWithReferences", s.csdReferences)
	t.Run("CSDInManyLaunches", s.csdInManyLaunches)
	t.Run("CSDOfPieces", s.csdOfPieces)
	t.Run("CSDFlagsNaN", s.csdFlagsNaN)
	t.Run("CSDOfLoudAndQuietChannels", s.csdOfLoudAndQuietChannels)
	t.Run("CSDOfPlainSignalsPasses", s.csdOfPlainSignals)
	t.Run("CSDChecksCanFail", s.csdChecksCanFail)

	t.Run("RandomAnswers", s.randomAnswers)
	t.Run("LongAnswers", s.longAnswers)
	t.Run("AllPairs", s.allPairs)
	t.Run("TonesAreMeasured", s.tonesAreMeasured)
	t.Run("ISTFTUndoesSTFT", s.istftUndoesSTFT)
	t.Run("RandomPeaks", s.randomPeaks)
	t.Run("AnswersOnHardSignalsPass", s.answersOnHardSignalsPass)
	t.Run("ValuesJustUnderTheFloorPass", s.valuesJustUnderTheFloorPass)
	t.Run("AnswersKeepArraysApart", s.answersKeepArraysApart)
	t.Run("RatiosOutOfRangeAreFlagged", s.ratiosOutOfRangeAreFlagged)
	t.Run("FramingChecksCanFail", s.framingChecksCanFail)
	t.Run("ValueChecksCanFail", s.valueChecksCanFail)
	t.Run("AverageChecksCanFail", s.averageChecksCanFail)
	t.Run("WrongGroupsAreCaught", s.wrongGroupsAreCaught)
	t.Run("SignalChecksCanFail", s.signalChecksCanFail)

	t.Run("SeveralInputsAndOutputs", s.severalInputsAndOutputs)
	t.Run("FlagsNameTheirInputAndRow", s.flagsNameTheirInputAndRow)
	t.Run("ManyChecksumsAndComparisons", s.manyChecks)
	t.Run("Reduce", s.reduce)
	t.Run("ReducePowers", s.reducePowers)
	t.Run("OverlapAdd", s.overlapAdd)

	for _, measure := range []string{"error", "roundtrip_l2", "checksum"} {
		t.Logf("worst %s: %.3f of the tolerance, for %s", measure, s.worst[measure].ratio, s.worst[measure].job)
	}
}

type suite struct {
	device, host device.Device
	engine       *engine.Engine

	mu    sync.Mutex
	worst map[string]record
}

// record is the job that came nearest to its tolerance.
type record struct {
	ratio float64
	job   string
}

// statuses lists the arrays of a job that are not to be ArrayOK.
type statuses map[int]schema.ArrayStatus

// check runs the job and compares every array with the oracle.
func (s *suite) check(t *testing.T, job *schema.Job) *schema.Result {
	t.Helper()
	return s.checkOn(t, s.engine, job, nil)
}

// checkOn expects the given statuses, and the oracle's answer for all other arrays.
func (s *suite) checkOn(t *testing.T, e *engine.Engine, job *schema.Job, bad statuses) *schema.Result {
	t.Helper()
	o := newOracle(job)
	result := s.run(t, e, o, bad)
	for array := range o.arrays {
		if bad[array] == schema.ArrayOK && !t.Failed() {
			s.within(t, o, array, "error", o.errorOf(result.Output, array))
		}
	}
	return result
}

// run checks everything about a result but its output's values. It does not
// end the test, so any goroutine may call it.
func (s *suite) run(t *testing.T, e *engine.Engine, o *oracle, bad statuses) *schema.Result {
	t.Helper()
	job := o.job
	name := describe(job)
	// An output that is left unwritten must not pass as zeros.
	dirty := slices.Repeat([]byte{0x55}, o.arrays*points(o.out)*o.outType.Size())
	result, err := e.Run(t.Context(), job, dirty)
	if err != nil {
		t.Errorf("%s: %v", name, err)
		return &schema.Result{}
	}
	if got, want := result.Run.Engine, s.device.Info().Engine; got != want {
		t.Errorf("%s ran on %q, want %q", name, got, want)
	}
	out, m := result.Output, result.Metrics
	shape := slices.Concat(o.batch, o.out)
	if out.DType != o.outType || !slices.Equal(out.Shape, shape) || len(out.Data) != len(dirty) {
		t.Errorf("%s: output is %s%v in %d bytes, want %s%v", name, out.DType, out.Shape, len(out.Data), o.outType, shape)
		return result
	}
	roundtrip := job.Verify != schema.VerifyChecksum && job.Verify != schema.VerifyOff
	checksum := job.Verify != schema.VerifyRoundtrip && job.Verify != schema.VerifyOff
	isComplete := func(metric []float64, measured bool) bool {
		return (metric != nil) == measured && (!measured || len(metric) == o.arrays)
	}
	if len(m.Status) != o.arrays || !isComplete(m.RoundtripL2, roundtrip) || !isComplete(m.RoundtripMax, roundtrip) || !isComplete(m.Checksum, checksum) {
		t.Errorf("%s: wrong metrics for %d arrays: %+v", name, o.arrays, m)
		return result
	}
	for array, status := range m.Status {
		if status != bad[array] {
			t.Errorf("%s: array %d is %q, want %q (%s)", name, array, status, bad[array], metricsOf(m, array))
			return result
		}
		if status == schema.ArrayOK && roundtrip {
			s.within(t, o, array, "roundtrip_l2", m.RoundtripL2[array])
		}
		if status == schema.ArrayOK && checksum {
			s.within(t, o, array, "checksum", m.Checksum[array])
		}
	}
	if len(bad) == 0 && result.Status != schema.OK || len(bad) > 0 && result.Status != schema.Flagged {
		t.Errorf("%s: status is %q with %d bad arrays", name, result.Status, len(bad))
	}
	return result
}

func (s *suite) within(t *testing.T, o *oracle, array int, measure string, value float64) {
	t.Helper()
	ratio := value / o.tolerance()
	if !(ratio <= 1) {
		t.Errorf("%s: array %d has %s %.3g, over the tolerance of %.3g", describe(o.job), array, measure, value, o.tolerance())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if ratio > s.worst[measure].ratio {
		s.worst[measure] = record{ratio, describe(o.job)}
	}
}

func describe(j *schema.Job) string {
	return fmt.Sprintf("{%s %s %s%v rank %d n %v layout %v %s %s %s}",
		j.ID, j.Op, j.Input.DType, j.Input.Shape, j.Rank, j.N, j.Layout, j.Norm, j.Precision, j.Verify)
}

func metricsOf(m schema.Metrics, array int) (text string) {
	if m.RoundtripL2 != nil {
		text = fmt.Sprintf("roundtrip_l2 %.3g ", m.RoundtripL2[array])
	}
	if m.Checksum != nil {
		text += fmt.Sprintf("checksum %.3g", m.Checksum[array])
	}
	return text
}
