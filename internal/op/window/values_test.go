package window

import (
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func mustParse(t testing.TB, text string) Window {
	t.Helper()
	var w Window
	if err := w.UnmarshalText([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return w
}

// testdata/generate.py writes the table.
func TestValuesAreSciPys(t *testing.T) {
	table, err := os.ReadFile("testdata/scipy.txt")
	if err != nil {
		t.Fatal(err)
	}
	compared := map[string]bool{}
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		text, wanted := fields[0], fields[2:]
		length, _ := strconv.Atoi(fields[1])
		var w Window
		err := w.UnmarshalText([]byte(text))
		if err == nil {
			err = w.CheckLength(length)
		}
		if wanted[0] == "refused" {
			if err == nil {
				t.Errorf("%s of length %d is not refused", text, length)
			}
			continue
		}
		if err != nil {
			// SciPy ignores the parameters of one sample, but Check does not know the length.
			if length > 1 || !strings.HasPrefix(text, "exponential_symmetric,1.5") {
				t.Errorf("length %d: %v", length, err)
			}
			continue
		}

		compared[w.Name] = true
		values := w.Values(length)
		for j, i := range slices.Compact([]int{0, length / 5, length / 3, length / 2, length - 1}) {
			want, _ := strconv.ParseFloat(wanted[j], 64)
			if !(math.Abs(values[i]-want) <= 1e-12) {
				t.Errorf("%s of length %d has %v at %d; want %v", text, length, values[i], i, want)
			}
		}
	}
	for _, f := range families {
		if !compared[f.name] {
			t.Errorf("the table lacks %s", f.name)
		}
	}
}

// SciPy's own long windows are off by up to 5e-6, so testdata/exact.py computes these values with 50 digits.
func TestLongWindowsKeepTheirDigits(t *testing.T) {
	table, err := os.ReadFile("testdata/exact.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		text, wanted := fields[0], fields[2:]
		length, _ := strconv.Atoi(fields[1])
		values := mustParse(t, text).Values(length)
		for j, i := range []int{0, 1, length / 5, length / 3, length / 2} {
			want, _ := strconv.ParseFloat(wanted[j], 64)
			if !(math.Abs(values[i]-want) <= 1e-10) {
				t.Errorf("%s of length %d has %v at %d; want %v", text, length, values[i], i, want)
			}
		}
	}
}

func TestExtremeParametersGiveFiniteValues(t *testing.T) {
	for text := range strings.FieldsSeq(`
		kaiser,0 kaiser,700 kaiser_bessel_derived,0 kaiser_bessel_derived,700 tukey,0 tukey,5e-324
		gaussian,5e-324 gaussian,1e308 general_gaussian,1e308,1 general_gaussian,5e-324,5e-324
		exponential,,5e-324 exponential,,1e308 chebwin,0 chebwin,1e-9 chebwin,1000
		dpss,5e-324 dpss,0.999 dpss,499.999 taylor,1,0 taylor,100,0 taylor,100,1000 general_cosine,1e6,-1e6`) {
		w := mustParse(t, text)
		for _, symmetric := range []bool{false, true} {
			w.Symmetric = symmetric
			for _, length := range []int{1, 2, 3, 4, 5, 16, 17, 1000} {
				if w.CheckLength(length) != nil {
					continue
				}
				values := w.Values(length)
				notFinite := func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }
				if len(values) != length || slices.ContainsFunc(values, notFinite) {
					t.Errorf("%s of length %d is %.3g", w, length, values)
				}
			}
		}
	}
}

// BenchmarkMillion has the slowest parameters of the slowest windows.
func BenchmarkMillion(b *testing.B) {
	for text := range strings.FieldsSeq(`
		kaiser,700 kaiser_bessel_derived_symmetric,700 chebwin,100 dpss,4 dpss,499999 taylor,100 general_gaussian,1.5,1000`) {
		w := mustParse(b, text)
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				w.Values(1_000_000)
			}
		})
	}
}

func TestTaylorIsNotScaledByZero(t *testing.T) {
	low, high := 1.0, 3.0 // the middle of taylor,2 changes its sign between these levels
	for range 60 {
		sll := (low + high) / 2
		if cosineSeries(taylorFactors(2, sll), 0) < 0 {
			low = sll
		} else {
			high = sll
		}
	}
	w := Window{Name: "taylor", Parameter: 2, More: format(low)}
	expectRefusal(t, w.Check(), "taylor", "use a higher sll")
	mustParse(t, w.String()+",0")
}
