package split_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"testing"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/sample"
)

var update = flag.Bool("update", false, `rewrite each fixture's "want", which the Python client is held to as well`)

// fixture is one case in testdata. To add one, write its name and what is given, and run the test with -update.
type fixture[Given, Want any] struct {
	Name  string `json:"name"`
	Given Given  `json:"given"`
	Want  Want   `json:"want"`
}

func readFixtures[Given, Want any](t *testing.T, file string) []fixture[Given, Want] {
	path := filepath.Join("testdata", file)
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var cases []fixture[Given, Want]
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&cases); err != nil {
		t.Fatal(err)
	}
	if len(cases) == 0 {
		t.Fatalf("%s has no cases", path)
	}
	return cases
}

// checkFixtures compares what compute returns with each case of a file, or with -update rewrites the file.
func checkFixtures[Given, Want any](t *testing.T, file string, compute func(*testing.T, Given) Want) {
	cases := readFixtures[Given, Want](t, file)
	for i, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			got := compute(t, c.Given)
			if *update {
				cases[i].Want = got
			} else if !bytes.Equal(encode(t, got), encode(t, c.Want)) {
				t.Errorf("got %s\nwant %s", encode(t, got), encode(t, c.Want))
			}
		})
	}
	if *update && !t.Failed() {
		if err := os.WriteFile(filepath.Join("testdata", file), encode(t, cases), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

var (
	// deepBreak is a line break within a value that is nested four deep or more.
	deepBreak = regexp.MustCompile(`\n\t{5,}|\n\t{4}([\]}])`)
	// fieldObject is an object among the fields of a case's "given" or "want".
	fieldObject = regexp.MustCompile(`(?s)\n\t{3}"\w+": \{\n.*?\n\t{3}\}`)
	lineBreak   = regexp.MustCompile(`\n\t*`)
)

// encode returns JSON with one line for each object of a case and each job, so that a diff is short.
func encode(t *testing.T, value any) []byte {
	text, err := json.MarshalIndent(value, "", "\t")
	if err != nil {
		t.Fatal(err)
	}
	text = deepBreak.ReplaceAll(text, []byte("$1"))
	text = fieldObject.ReplaceAllFunc(text, func(object []byte) []byte {
		return append([]byte("\n\t\t\t"), lineBreak.ReplaceAll(object, nil)...)
	})
	return append(text, '\n')
}

// array is an array without its samples.
type array struct {
	DType sample.DType `json:"dtype"`
	Shape []int        `json:"shape"`
}

func (a array) form() sample.Array { return sample.Array{DType: a.DType, Shape: a.Shape} }

// batch is a job that holds a whole batch. Its keys are those of the wire format, but for ArrayParams.
type batch struct {
	Op          string           `json:"op"`
	Input       array            `json:"input"`
	Inputs      map[string]array `json:"inputs,omitempty"`
	Rank        int              `json:"rank,omitempty"`
	N           []int            `json:"n,omitempty"`
	Precision   sample.Precision `json:"precision,omitempty"`
	Verify      string           `json:"verify,omitempty"`
	Params      map[string]any   `json:"params,omitempty"`
	ArrayParams map[string]array `json:"array_params,omitempty"`
}

// paramValue gives a value of a case, or of a test, the type that its parameter has.
func paramValue(t *testing.T, name, key string, value any) any {
	t.Helper()
	use, ok := op.Find(name).Use(key)
	if !ok {
		t.Fatalf("%s takes no %s", name, key)
	}
	switch v := value.(type) {
	case float64:
		return reflect.ValueOf(v).Convert(use.Type()).Interface()
	case []any:
		low, high := v[0].(float64), v[1].(float64)
		if use.Kind == param.BinRange {
			return param.Bins{From: int(low), To: int(high)}
		}
		return param.Band{Low: low, High: high}
	}
	return value
}

func (b batch) task(t *testing.T) *op.Task {
	t.Helper()
	isFull := b.Verify == "" || b.Verify == "full"
	job := op.Job{
		Op:        b.Op,
		Input:     b.Input.form(),
		Inputs:    map[string]sample.Array{},
		Rank:      b.Rank,
		N:         b.N,
		Precision: b.Precision,
		Params:    param.Values{},
		Roundtrip: isFull || b.Verify == "roundtrip",
		Checksum:  isFull || b.Verify == "checksum",
	}
	for name, input := range b.Inputs {
		job.Inputs[name] = input.form()
	}
	for key, value := range b.Params {
		job.Params[key] = paramValue(t, b.Op, key, value)
	}
	for key, a := range b.ArrayParams {
		zeros := a.form()
		zeros.Data = make([]byte, sample.Product(a.DType.Size(), a.Shape...))
		job.Params[key] = &zeros
	}

	if err := job.Check(); err != nil {
		t.Fatalf("%+v: %v", b, err)
	}
	task, err := job.Resolve()
	if err != nil {
		t.Fatalf("%+v: %v", b, err)
	}
	return task
}
