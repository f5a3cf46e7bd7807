package report

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/fftq/fftq/schema"
)

type object = map[string]any

// ResultJSON returns a result as a value for encoding/json, with the wire's keys.
// Samples are a flat list in C order, a complex one as [re, im]. NaN and Inf are null.
func ResultJSON(tag string, r *schema.Result, withSamples bool) any {
	line := object{
		"tag": tag, "v": schema.Version, "id": r.ID, "key": r.Key, "status": r.Status,
		"run": object{
			"worker": r.Run.Worker, "engine": r.Run.Engine, "device": r.Run.Device, "attempt": r.Run.Attempt,
			"launches": r.Run.Launches, "max_launch_ms": number(r.Run.MaxLaunchMS), "compute_ms": number(r.Run.ComputeMS),
		},
	}
	if r.Meta != nil {
		line["meta"] = metaJSON(r.Meta)
	}
	if r.Error != nil {
		line["error"] = object{"code": r.Error.Code, "message": r.Error.Message}
	}
	if r.Output.DType == "" {
		return line
	}
	output := object{"dtype": r.Output.DType, "shape": r.Output.Shape}
	if b := r.Output.Blob; b != nil {
		output["blob"] = object{"id": b.ID, "bytes": b.Bytes, "chunk": b.Chunk}
	} else if f := r.Output.File; f != nil {
		output["file"] = object{"share": f.Share, "path": f.Path, "offset": f.Offset, "bytes": f.Bytes}
	} else if withSamples {
		output["data"] = samples(r.Output)
	}
	line["output"], line["metrics"] = output, metricsJSON(&r.Metrics)
	return line
}

func metricsJSON(m *schema.Metrics) object {
	metrics := object{"status": list(m.Status, func(s schema.ArrayStatus) any { return int(s) })}
	for _, c := range columns(m) {
		if c.values != nil {
			metrics[c.name] = list(c.values, number)
		}
	}
	return metrics
}

func list[T any](values []T, convert func(T) any) []any {
	converted := make([]any, len(values))
	for i, v := range values {
		converted[i] = convert(v)
	}
	return converted
}

func number[T float32 | float64](v T) any {
	if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
		return nil
	}
	return v
}

func samples(a schema.Array) []any {
	var parts []any
	if a.DType == schema.Float32 || a.DType == schema.Complex64 {
		parts = reals[float32](a.Data, 4)
	} else {
		parts = reals[float64](a.Data, 8)
	}
	if !a.DType.IsComplex() {
		return parts
	}
	pairs := make([]any, len(parts)/2)
	for i := range pairs {
		pairs[i] = parts[2*i : 2*i+2]
	}
	return pairs
}

func reals[T float32 | float64](data []byte, size int) []any {
	values := make([]T, len(data)/size)
	_, _ = binary.Decode(data, binary.LittleEndian, values) // data is long enough
	return list(values, number)
}

// metaJSON gives a meta that JSON cannot hold, such as one with a NaN or an extension, as its bytes in base64.
func metaJSON(meta []byte) any {
	dec := msgpack.NewDecoder(bytes.NewReader(meta))
	dec.SetMapDecoder(func(d *msgpack.Decoder) (any, error) {
		count, err := d.DecodeMapLen()
		m := object{}
		for ; err == nil && count > 0; count-- {
			var key any
			if key, err = d.DecodeInterface(); err == nil {
				m[fmt.Sprint(key)], err = d.DecodeInterface()
			}
		}
		return m, err
	})
	v, err := dec.DecodeInterface()
	if err != nil {
		return meta
	}
	text, err := json.Marshal(v)
	if err != nil {
		return meta
	}
	return json.RawMessage(text)
}
