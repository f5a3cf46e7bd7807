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

// object is a JSON object.
type object = map[string]any

// ResultJSON returns a result as a value for encoding/json, with the keys of the wire format.
// Samples are a flat list in C order, a complex one as [re, im]. NaN and Inf are null.
func ResultJSON(tag string, r *schema.Result, withSamples bool) any {
	line := object{
		"tag":    tag,
		"v":      schema.Version,
		"id":     r.ID,
		"key":    r.Key,
		"status": r.Status,
		"run": object{
			"worker":        r.Run.Worker,
			"engine":        r.Run.Engine,
			"device":        r.Run.Device,
			"attempt":       r.Run.Attempt,
			"launches":      r.Run.Launches,
			"max_launch_ms": finiteOrNull(r.Run.MaxLaunchMS),
			"compute_ms":    finiteOrNull(r.Run.ComputeMS),
		},
	}
	if r.Meta != nil {
		line["meta"] = metaJSON(r.Meta)
	}
	if r.Error != nil {
		line["error"] = object{"code": r.Error.Code, "message": r.Error.Message}
	}
	hasOutput := r.Output.DType != ""
	if hasOutput {
		line["output"] = outputJSON(r.Output, withSamples)
		line["metrics"] = metricsJSON(&r.Metrics)
	}
	return line
}

func outputJSON(a schema.Array, withSamples bool) object {
	output := object{"dtype": a.DType, "shape": a.Shape}
	switch {
	case a.Blob != nil:
		output["blob"] = object{"id": a.Blob.ID, "bytes": a.Blob.Bytes, "chunk": a.Blob.Chunk}
	case a.File != nil:
		output["file"] = object{"share": a.File.Share, "path": a.File.Path, "offset": a.File.Offset, "bytes": a.File.Bytes}
	case withSamples:
		output["data"] = samplesJSON(a)
	}
	return output
}

func metricsJSON(m *schema.Metrics) object {
	metrics := object{"status": convertEach(m.Status, func(s schema.ArrayStatus) any { return int(s) })}
	for _, metric := range namedMetrics(m) {
		if metric.values != nil {
			metrics[metric.name] = convertEach(metric.values, finiteOrNull)
		}
	}
	return metrics
}

func convertEach[T any](values []T, convert func(T) any) []any {
	converted := make([]any, len(values))
	for i, v := range values {
		converted[i] = convert(v)
	}
	return converted
}

func finiteOrNull[T float32 | float64](v T) any {
	if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
		return nil
	}
	return v
}

func samplesJSON(a schema.Array) []any {
	var floats []any
	if a.DType == schema.Float32 || a.DType == schema.Complex64 {
		floats = floatsJSON[float32](a.Data, 4)
	} else {
		floats = floatsJSON[float64](a.Data, 8)
	}
	if !a.DType.IsComplex() {
		return floats
	}
	pairs := make([]any, len(floats)/2)
	for i := range pairs {
		pairs[i] = floats[2*i : 2*i+2]
	}
	return pairs
}

func floatsJSON[T float32 | float64](data []byte, floatBytes int) []any {
	values := make([]T, len(data)/floatBytes)
	_, _ = binary.Decode(data, binary.LittleEndian, values) // it fails only if data is too short
	return convertEach(values, finiteOrNull)
}

// metaJSON converts a job's meta from MessagePack. If JSON cannot hold it, as with
// a NaN or an extension type, it returns the bytes, which JSON writes in base64.
func metaJSON(meta []byte) any {
	decoder := msgpack.NewDecoder(bytes.NewReader(meta))
	decoder.SetMapDecoder(decodeObject)
	value, err := decoder.DecodeInterface()
	if err != nil {
		return meta
	}
	text, err := json.Marshal(value)
	if err != nil {
		return meta
	}
	return json.RawMessage(text)
}

// decodeObject decodes a MessagePack map, and turns its keys into strings, as JSON needs.
func decodeObject(decoder *msgpack.Decoder) (any, error) {
	count, err := decoder.DecodeMapLen()
	if err != nil {
		return nil, err
	}
	decoded := object{}
	for range count {
		key, err := decoder.DecodeInterface()
		if err != nil {
			return nil, err
		}
		value, err := decoder.DecodeInterface()
		if err != nil {
			return nil, err
		}
		decoded[fmt.Sprint(key)] = value
	}
	return decoded, nil
}
