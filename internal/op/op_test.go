package op_test

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/schema"
)

func TestEveryOperationDeclaresEverything(t *testing.T) {
	for _, o := range op.All() {
		for field, value := range reflect.ValueOf(*o).Fields() {
			if field.Type.Kind() == reflect.Func && value.IsNil() {
				t.Errorf("%s has no %s", o.Name, field.Name)
			}
		}
		if op.Find(o.Name) != o {
			t.Errorf("two operations are named %s", o.Name)
		}
		for _, input := range o.Paired {
			if !o.Takes(input.Channel.Key) {
				t.Errorf("%s does not take %s, which picks its input %s", o.Name, input.Channel.Key, input.Name)
			}
		}
	}
}

func TestUnknownOperationIsNoOther(t *testing.T) {
	if found := op.Find("dct"); found != nil {
		t.Errorf("dct is taken for %s", found.Name)
	}
}

func TestEveryParameterHasOneFieldInSchema(t *testing.T) {
	var declared, fields []string
	for _, spec := range op.Params() {
		declared = append(declared, spec.Key)
	}
	for field := range reflect.TypeFor[schema.Params]().Fields() {
		fields = append(fields, param.KeyOf(field))
	}
	slices.Sort(declared)
	slices.Sort(fields)
	if !slices.Equal(declared, fields) {
		t.Errorf("the table has %v, and schema.Params has %v", declared, fields)
	}
}

// examples has a value of each kind of parameter. A Choice gets its last choice.
var examples = map[param.Kind]any{
	param.Number:      2.5,
	param.Hertz:       48e3,
	param.Seconds:     0.1,
	param.Channel:     param.AllChannels,
	param.Text:        "mel,80",
	param.HertzRange:  param.Band{Low: math.Inf(-1), High: 2.5},
	param.Integer:     0,
	param.Count:       3,
	param.Flag:        true,
	param.WindowName:  schema.Window{Name: "hamming"},
	param.FrameSpan:   param.Span{Start: -1, Count: 2},
	param.BinRange:    param.Bins{From: 1, To: 4},
	param.Signal:      &schema.Array{DType: schema.Int8, Shape: []int{2}, Data: []byte{1, 2}},
	param.NumPyMatrix: &schema.Array{DType: schema.Int8, Shape: []int{1, 2}, Data: []byte{1, 2}},
}

func TestEveryParameterSurvivesTheWire(t *testing.T) {
	for _, spec := range op.Params() {
		value := examples[spec.Kind]
		if spec.Kind == param.Choice {
			value = spec.Choices[len(spec.Choices)-1]
		}
		sent := &schema.Job{ID: "job", Input: schema.Array{DType: schema.Int8, Shape: []int{1}, Data: []byte{1}}}
		param.SetField(param.Field(&sent.Params, spec.Key), value)

		received, err := schema.DecodeJob(schema.AppendJob(nil, sent))
		if err != nil || reflect.ValueOf(received.Params).IsZero() || !reflect.DeepEqual(received.Params, sent.Params) {
			t.Errorf("%s: sent %+v, and received %+v, %v", spec.Key, sent.Params, received.Params, err)
		}
	}
}
