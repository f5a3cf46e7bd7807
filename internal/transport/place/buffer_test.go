package place_test

import (
	"bytes"
	"testing"

	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/schema"
)

func TestMessageIsBuiltAroundSamplesOnlyWhenItCanBe(t *testing.T) {
	samples := []byte{1, 2, 3, 4}
	for _, c := range []struct {
		name     string
		headroom int
		inBuffer bool
		wantCopy bool
	}{
		{"in the buffer", 1024, true, false},
		{"too little headroom", 8, true, true},
		{"elsewhere", 1024, false, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			buffer := place.Buffer{Memory: make([]byte, c.headroom+len(samples)), Headroom: c.headroom}
			array := schema.Array{DType: schema.Int8, Shape: []int{1, 4}, Data: samples}
			if c.inBuffer {
				copy(buffer.Samples(), samples)
				array.Data = buffer.Samples()
			}
			check := func(decoded []byte) {
				t.Helper()
				if !bytes.Equal(decoded, samples) {
					t.Fatalf("the message holds %v, want %v", decoded, samples)
				}
				if copied := &decoded[0] != &buffer.Samples()[0]; copied != c.wantCopy {
					t.Errorf("the samples were copied: %v", copied)
				}
			}

			job, err := schema.DecodeJob(buffer.EncodeJob(schema.Job{ID: "job", Input: array}))
			if err != nil {
				t.Fatal(err)
			}
			check(job.Input.Data)

			metrics := schema.Metrics{Status: []schema.ArrayStatus{schema.ArrayOK}}
			result, err := schema.DecodeResult(buffer.EncodeResult(schema.Result{Status: schema.OK, Output: array, Metrics: metrics}))
			if err != nil {
				t.Fatal(err)
			}
			check(result.Output.Data)
		})
	}
}
