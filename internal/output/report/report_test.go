package report

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/output/peaktable"
	"github.com/fftq/fftq/schema"
)

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"H100 «ε» 'a'":   "H100 «ε» 'a'",
		"a\x1b[2J\r\nb":  `a\x1b[2J\r\nb`,
		"\u009b\u202eab": `\u009b\u202eab`,
		"a\x9b":          "a\ufffd",
	} {
		if got := Printable(text); got != want {
			t.Errorf("Printable(%q) = %q, want %q", text, got, want)
		}
	}
}

func checkJSON(t *testing.T, r *schema.Result, wants ...string) {
	t.Helper()
	text, err := json.Marshal(ResultJSON("tag", r, true))
	for _, want := range wants {
		if err != nil || !strings.Contains(string(text), want) {
			t.Errorf("got %s, %v; want it to hold %s", text, err, want)
		}
	}
}

func TestMeta(t *testing.T) {
	checkJSON(t, &schema.Result{Meta: []byte("\x81\x07\x81\xa1a\x92\x01\xc3")}, `"meta":{"7":{"a":[1,true]}}`)
	const withNaN = "\x81\xa1a\xca\x7f\xc0\x00\x00"
	const withExtension = "\x81\xa1a\xd4\x05\x00"
	for _, meta := range []string{withNaN, withExtension} {
		checkJSON(t, &schema.Result{Meta: []byte(meta)}, `"meta":"`+base64.StdEncoding.EncodeToString([]byte(meta))+`"`)
	}
}

func TestNumbersThatJSONCannotHoldAreNull(t *testing.T) {
	checkJSON(t, &schema.Result{
		Output:  schema.Array{DType: schema.Float32, Shape: []int{1, 2}, Data: []byte("\x00\x00\x80\x7f\x00\x00\xc0\x3f")},
		Metrics: schema.Metrics{Status: []schema.ArrayStatus{schema.Overflowed}, Checksum: []float64{math.NaN()}},
	}, `"data":[null,1.5]`, `"metrics":{"checksum":[null],"status":[3]}`)
}

func TestPeaksAreAlignedAndStayText(t *testing.T) {
	table := &peaktable.Table{HasUnit: true, Rows: []peaktable.Row{
		{File: "é\x1b[2J", Channel: "1", Time: peaktable.Number(math.NaN()), Frequency: 433920000.5, Value: 0.12345678, Unit: "g\n"},
	}}
	const want = `file      channel  time  frequency    value     unit
é\x1b[2J  1        -     433920000.5  0.123457  g\n

`
	var got strings.Builder
	if err := PrintPeaks(&got, table); err != nil || got.String() != want {
		t.Errorf("got %q, %v; want %q", got.String(), err, want)
	}
}
