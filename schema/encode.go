package schema

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/vmihailenco/msgpack/v5"
)

// AppendJob appends the job's encoding to dst, leaving out keys at their defaults. The input's data comes last.
func AppendJob(dst []byte, j *Job) []byte {
	var m entries
	m.add("v", Version)
	m.add("id", j.ID)
	m.addIf(len(j.Meta) > 0, "meta", msgpack.RawMessage(j.Meta))
	m.addIf(j.Keep != 0, "keep", int(math.Ceil(j.Keep.Seconds())))
	m.addIf(j.Op != "", "op", string(j.Op))
	m.addIf(j.Rank != 0, "rank", j.Rank)
	m.addIf(j.N != nil, "n", j.N)
	m.addIf(j.Norm != "", "norm", string(j.Norm))
	if j.Layout != nil {
		m.add("layout", entries{{"stride", j.Layout.Stride}, {"dist", j.Layout.Dist}})
	}
	m.addIf(j.Precision != "", "precision", string(j.Precision))
	m.addIf(j.Verify != "", "verify", string(j.Verify))
	m.addIf(j.Tolerance != nil, "tolerance", j.Tolerance)
	m.addIf(j.AllowBlob, "allow_blob", true)
	m.addIf(j.Direct, "direct", true)
	if params := j.Params.entries(); params != nil {
		m.add("params", params)
	}
	if j.Output != nil {
		m.add("output", j.Output.encoded())
	}
	var inputs entries
	for name, input := range j.otherInputs() {
		inputs.add(name, input.entries())
	}
	m.addIf(inputs != nil, "inputs", inputs)
	m.add("input", j.Input.entries())
	return m.appendTo(dst)
}

// AppendResult appends the result's encoding to dst. The output's data comes last.
func AppendResult(dst []byte, r *Result) []byte {
	var m entries
	m.add("v", Version)
	m.add("id", r.ID)
	m.addIf(len(r.Meta) > 0, "meta", msgpack.RawMessage(r.Meta))
	m.add("key", r.Key)
	m.add("status", string(r.Status))
	m.add("run", entries{
		{"worker", r.Run.Worker}, {"engine", r.Run.Engine}, {"device", r.Run.Device},
		{"attempt", r.Run.Attempt}, {"launches", r.Run.Launches},
		{"max_launch_ms", r.Run.MaxLaunchMS}, {"compute_ms", r.Run.ComputeMS},
	})
	if r.Error != nil {
		m.add("error", entries{{"code", string(r.Error.Code)}, {"message", r.Error.Message}})
	} else {
		m.add("metrics", r.Metrics.entries())
		m.add("output", r.Output.entries())
	}
	return m.appendTo(dst)
}

func (a *Array) entries() entries {
	// The library would write a nil slice as nil, which means absent.
	m := entries{{"dtype", string(a.DType)}, {"shape", append([]int{}, a.Shape...)}}
	m.addIf(a.Offset != 0, "offset", a.Offset)
	m.addIf(a.Scale != 0, "scale", a.Scale)
	m.add(a.location().key(), a.location().encoded())
	return m
}

func (m *Metrics) entries() entries {
	shape := []int{len(m.Status)}
	status := make([]byte, len(m.Status))
	for i, s := range m.Status {
		status[i] = byte(s)
	}
	all := entries{{"status", (&Array{DType: Uint8, Shape: shape, Data: status}).entries()}}
	measured := func(key string, values []float64) {
		if values != nil {
			data, _ := binary.Append(nil, binary.LittleEndian, values) // float64 has a fixed size
			all.add(key, (&Array{DType: Float64, Shape: shape, Data: data}).entries())
		}
	}
	measured("roundtrip_l2", m.RoundtripL2)
	measured("roundtrip_max", m.RoundtripMax)
	measured("checksum", m.Checksum)
	return all
}

// entries is a msgpack map whose keys keep their order.
type entries []entry

type entry struct {
	key   string
	value any
}

func (m *entries) add(key string, value any) { *m = append(*m, entry{key, value}) }

func (m *entries) addIf(present bool, key string, value any) {
	if present {
		m.add(key, value)
	}
}

func (m entries) appendTo(dst []byte) []byte {
	buf := bytes.NewBuffer(dst)
	enc := msgpack.GetEncoder()
	defer msgpack.PutEncoder(enc)
	enc.Reset(buf)
	enc.UseCompactInts(true)
	_ = m.EncodeMsgpack(enc) // a bytes.Buffer takes every write, and the values are of plain types
	return buf.Bytes()
}

func (m entries) EncodeMsgpack(enc *msgpack.Encoder) error {
	if err := enc.EncodeMapLen(len(m)); err != nil {
		return err
	}
	for _, e := range m {
		if err := enc.EncodeString(e.key); err != nil {
			return err
		}
		if err := enc.Encode(e.value); err != nil {
			return err
		}
	}
	return nil
}
