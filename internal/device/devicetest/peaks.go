package devicetest

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/fftq/fftq/schema"
)

// definedPeaks returns the indexes of the peaks that a job keeps of one line. No two neighbours of a peak may be equal to it.
func definedPeaks(p *schema.Params, line []float64) (kept []int) {
	var found []int
	for i := 1; i < len(line)-1; i++ {
		if line[i] > max(line[i-1], line[i+1]) && line[i] >= *cmp.Or(p.Threshold, new(math.Inf(-1))) {
			found = append(found, i)
		}
	}
	slices.SortFunc(found, func(i, j int) int { return cmp.Compare(line[j], line[i]) })
	for _, i := range found {
		if !slices.ContainsFunc(kept, func(higher int) bool { return max(i-higher, higher-i) < p.Distance }) {
			kept = append(kept, i)
		}
	}
	if p.Peaks > 0 {
		return kept[:min(len(kept), p.Peaks)]
	}
	slices.Sort(kept)
	return kept
}

// definedTable returns the rows of a job's table, one after another. The job's values have that shape.
func definedTable(job *schema.Job, arrays int, shape []int) (table []float64) {
	length := shape[len(shape)-1]
	for array := range arrays {
		values := realParts(defined(job, array))
		for start := 0; start < len(values); start += length {
			for _, i := range definedPeaks(&job.Params, values[start:][:length]) {
				table = append(table, float64(array), float64(start+i), values[start+i])
			}
		}
	}
	return table
}

// randomPeaks works in double precision on complex noise, where rounding cannot change which of two values is higher.
func (s *suite) randomPeaks(t *testing.T) {
	r := seeded(57)
	var rows int
	for _, op := range []schema.Op{schema.FFT, schema.PSD, schema.Spectrogram, schema.STFT, schema.CSD, schema.Resample, schema.Correlate} {
		for range fewerUnderRace(10) {
			input := noiseArray(r, schema.Complex128, 2, 240)
			job := answerOn(r, op, input)
			if op == schema.Correlate {
				job = operationOn(r, op, input)
			}
			p := &job.Params
			p.Center = false // a mirrored frame has pairs of equal bins
			p.DB = oneIn(r, 2)
			if !givesRealValues(job) {
				p.Value = "magnitude"
			}
			p.Distance = pick(r, []int{0, 1, 3, 10})
			p.Peaks = pick(r, []int{0, 1, 5})
			if p.Peaks == 0 || oneIn(r, 2) {
				p.Threshold = new(mean(realParts(defined(job, 0))))
			}
			rows += s.checkPeaks(t, job)
		}
	}
	if rows == 0 {
		t.Error("no job had a peak")
	}
}

// checkPeaks compares a job's table with the definition, and returns its number of rows.
func (s *suite) checkPeaks(t *testing.T, job *schema.Job) int {
	t.Helper()
	output := statusesOn(t, s.engine, job, nil).Output
	sizes, _ := job.Sizes() // it has run
	got, want := realParts(elements(&output)), definedTable(job, sizes.Arrays, sizes.Out)
	isNear := func(a, b float64) bool { return math.Abs(a-b) <= 1e-9*math.Abs(b) }
	if output.DType != schema.Float64 || !slices.Equal(output.Shape, []int{len(want) / 3, 3}) || !slices.EqualFunc(got, want, isNear) {
		t.Fatalf("%s: the table is %s%v\n%.6g, want\n%.6g", describeParams(job), output.DType, output.Shape, got, want)
	}
	return output.Shape[0]
}
