package peaks_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/op/peaks"
)

var anyHeight = math.Inf(-1)

// naive follows the description of scipy.signal.find_peaks. Of two equal peaks, it prefers the earlier.
func naive(x []float64, rule peaks.Rule) (kept []peaks.Peak) {
	var found []peaks.Peak
	for first := 1; first < len(x); first++ {
		last := first
		for last+1 < len(x) && x[last+1] == x[first] && x[first-1] < x[first] {
			last++
		}
		if last+1 < len(x) && x[first-1] < x[first] && x[last+1] < x[first] && x[first] >= rule.Threshold {
			found = append(found, peaks.Peak{Index: (first + last) / 2, Value: x[first]})
		}
	}
	slices.SortStableFunc(found, func(a, b peaks.Peak) int { return cmp.Compare(b.Value, a.Value) })

	isShaded := make([]bool, len(x))
	for _, p := range found {
		if isShaded[p.Index] {
			continue
		}
		kept = append(kept, p)
		for i := max(0, p.Index-rule.Distance+1); i < min(len(x), p.Index+rule.Distance); i++ {
			isShaded[i] = true
		}
	}
	if rule.Count > 0 {
		return kept[:min(len(kept), rule.Count)]
	}
	slices.SortFunc(kept, func(a, b peaks.Peak) int { return a.Index - b.Index })
	return kept
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// randomCase has plateaus, equal peaks and NaNs. On a slope, the fate of each peak hangs on that of the next.
// The longest signal has more peaks than a finder holds at once.
func randomCase(r *rand.Rand) ([]float64, peaks.Rule) {
	x := make([]float64, pick(r, 1, 2, 3, 10, 60, 60, 400, 400, 9000))
	levels, slope := pick(r, 2, 4, 1<<20), pick(r, 0, 0, 1, -1)
	repeats, nans := pick(r, 0, 0, 0.5, 0.95), pick(r, 0, 0, 0, 0.05)
	for i := range x {
		x[i] = float64(r.IntN(levels) + slope*i/2)
		if r.Float64() < nans {
			x[i] = math.NaN()
		}
		if i > 0 && r.Float64() < repeats {
			x[i] = x[i-1]
		}
	}
	return x, peaks.Rule{
		Threshold: pick(r, anyHeight, anyHeight, 1, float64(levels/2), 0.998*float64(levels)),
		Distance:  pick(r, 0, 1, 2, 3, 7, 50, 5000),
		Count:     pick(r, 0, 0, 1, 3, 1500),
	}
}

func randomCuts(r *rand.Rand, x []float64) (pieces [][]float64) {
	longest := pick(r, 1, 3, 20, len(x))
	for len(x) > 0 {
		length := min(len(x), 1+r.IntN(longest))
		pieces = append(pieces, x[:length])
		x = x[length:]
	}
	return pieces
}

// The indexes are those that SciPy gives.
func TestKnownPeaks(t *testing.T) {
	x := []float64{9, 1, 3, 3, 3, 3, 0, 5, 4, 6, 2, 2, 7, 1, 8, 8}
	for _, c := range []struct {
		rule peaks.Rule
		want []int
	}{
		{peaks.Rule{Threshold: anyHeight}, []int{3, 7, 9, 12}},
		{peaks.Rule{Threshold: 6}, []int{9, 12}},
		{peaks.Rule{Threshold: anyHeight, Distance: 3}, []int{3, 9, 12}},
		{peaks.Rule{Threshold: anyHeight, Distance: 4}, []int{3, 7, 12}},
		{peaks.Rule{Threshold: anyHeight, Distance: 4, Count: 2}, []int{12, 7}},
		{peaks.Rule{Threshold: 7.5}, nil},
	} {
		var want []peaks.Peak
		for _, i := range c.want {
			want = append(want, peaks.Peak{Index: i, Value: x[i]})
		}
		if got, oracle := peaks.Find(x, c.rule), naive(x, c.rule); !slices.Equal(got, want) || !slices.Equal(oracle, want) {
			t.Errorf("%+v: got %v, and the oracle %v; want %v", c.rule, got, oracle, want)
		}
	}
}

func TestFindAgreesWithNaive(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for i := range 300 {
		x, rule := randomCase(r)
		want := naive(x, rule)
		singles := make([]float32, len(x))
		for j, v := range x {
			singles[j] = float32(v)
		}
		if got := peaks.Find(x, rule); !slices.Equal(got, want) || !slices.Equal(peaks.Find(singles, rule), want) {
			t.Fatalf("case %d, %+v: got %v, want %v", i, rule, got, want)
		}
	}
}

// A finder takes pieces as their values, or as their candidates. Peaks that are taken early keep their order.
func TestPiecesGiveThePeaksOfTheWhole(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	for i := range 300 {
		x, rule := randomCase(r)
		scanner, joiner := peaks.NewFinder(rule), peaks.NewFinder(rule)
		var scanned, joined []peaks.Peak
		for _, piece := range randomCuts(r, x) {
			peaks.Scan(scanner, piece)
			scanned = append(scanned, scanner.Take()...)
			if err := joiner.Append(peaks.Candidates(piece, rule), len(piece)); err != nil {
				t.Fatal(err)
			}
			joined = append(joined, joiner.Take()...)
		}
		for name, got := range map[string][]peaks.Peak{"scanned": append(scanned, scanner.Finish()...), "joined": append(joined, joiner.Finish()...)} {
			slices.SortFunc(got, rule.Compare)
			if want := naive(x, rule); !slices.Equal(got, want) {
				t.Fatalf("case %d, %+v: the %s pieces give %v, want %v", i, rule, name, got, want)
			}
		}
	}
}

// Scan passes over blocks of low values. A lone peak is found wherever it lies in them, and in the pieces.
func TestALonePeakIsFoundEverywhere(t *testing.T) {
	rule := peaks.Rule{Threshold: 10}
	for at := 1; at < 1099; at++ {
		x := make([]float64, 1100)
		for i := range x {
			x[i] = float64(i % 3)
		}
		x[at] = 10
		joiner := peaks.NewFinder(rule)
		for piece := range slices.Chunk(x, 768) {
			if err := joiner.Append(peaks.Candidates(piece, rule), len(piece)); err != nil {
				t.Fatal(err)
			}
		}
		want := []peaks.Peak{{Index: at, Value: 10}}
		if whole, joined := peaks.Find(x, rule), joiner.Finish(); !slices.Equal(whole, want) || !slices.Equal(joined, want) {
			t.Fatalf("got %v, and in pieces %v; want %v", whole, joined, want)
		}
	}
}

func BenchmarkThreshold(b *testing.B) {
	r := rand.New(rand.NewPCG(4, 0))
	x := make([]float32, 1<<21)
	for i := range x {
		x[i] = r.Float32()
	}
	b.SetBytes(int64(4 * len(x)))
	for b.Loop() {
		peaks.Find(x, peaks.Rule{Threshold: 2})
	}
}

func TestCandidatesAreFew(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 0))
	x := make([]float64, 100_000)
	for i := range x {
		x[i] = r.Float64()
	}
	if got := len(peaks.Candidates(x, peaks.Rule{Count: 5})); got != peaks.EdgeEntries+5 {
		t.Errorf("the 5 highest need %d candidates", got)
	}
	if got := len(peaks.Candidates(x, peaks.Rule{Count: 5, Distance: 100})); got > 500 {
		t.Errorf("the 5 highest that are 100 apart need %d candidates", got)
	}
}

func TestDamagedCandidatesAreRefused(t *testing.T) {
	rule := peaks.Rule{Threshold: anyHeight}
	candidates := peaks.Candidates([]float64{0, 1, 0, 2, 0}, rule)
	slices.Reverse(candidates[peaks.EdgeEntries:])
	for _, damaged := range [][]peaks.Peak{candidates, candidates[:peaks.EdgeEntries-1]} {
		if peaks.NewFinder(rule).Append(damaged, 5) == nil {
			t.Errorf("%v were taken", damaged)
		}
	}
}

func TestTableSurvivesItsBytes(t *testing.T) {
	first, second := peaks.Peak{Index: 3, Value: 0.5}, peaks.Peak{Index: 1 << 40, Value: -7}
	table := peaks.TableOf(peaks.Table{}.With(0, 0, first).With(2, 10, first, second).Bytes())
	want := []peaks.Peak{{Index: 13, Value: 0.5}, {Index: 1<<40 + 10, Value: -7}}
	if !slices.Equal(table.Shape(), []int{3, 3}) || table.Of(1) != nil || !slices.Equal(table.Of(2), want) {
		t.Errorf("the table is %v", table)
	}
}
