package schema

import (
	"cmp"
	"encoding/binary"
	"math"
	"time"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/wire"
)

var (
	jobKeys = []string{
		"v", "id", "op", "input", "rank", "n", "norm", "layout", "precision",
		"params", "verify", "tolerance", "keep", "allow_blob", "meta", "output", "inputs", "direct",
	}
	resultKeys = []string{"v", "id", "meta", "key", "status", "error", "output", "metrics", "run"}
)

// DecodeJob reads a job, which then shares memory with data. It checks the
// message's form; Validate checks its meaning. The job is never nil: beside an
// error, which is an *Error, it holds the ID, Meta and Keep if they could be read.
func DecodeJob(data []byte) (*Job, error) {
	o := readMessage(data, jobKeys)
	o.checkVersion()
	o.refuseUnknown()
	o.require("id", "input")
	j := &Job{Meta: o.meta(), Keep: o.keep(), ID: o.text("id")}
	if len(j.ID) > maxIDBytes {
		o.fail(BadJob, "id has %d bytes; at most %d are allowed", len(j.ID), maxIDBytes)
		j.ID = ""
	}
	j.Op = Op(o.name("op"))
	j.Norm = Norm(o.name("norm"))
	j.Precision = Precision(o.name("precision"))
	j.Verify = Verify(o.name("verify"))
	j.AllowBlob = o.flag("allow_blob")
	j.Direct = o.flag("direct")
	j.Input = o.array("input", true)
	j.Rank = o.integer("rank")
	if j.Rank == 0 && o.has("rank") {
		o.fail(BadJob, "rank is 0; use 1 to %d", maxRank)
	}
	if n := o.raw("n"); n != nil && n.Kind() != wire.List {
		j.N = []int{o.integer("n")}
	} else {
		j.N = o.lengths("n")
	}
	if o.has("layout") {
		l := o.child("layout", "stride", "dist")
		l.refuseUnknown()
		l.require("stride", "dist")
		j.Layout = &Layout{Stride: l.integer("stride"), Dist: l.integer("dist")}
	}
	if o.has("tolerance") {
		j.Tolerance = new(o.float("tolerance"))
	}
	if o.has("output") {
		j.Output = o.file("output", true)
	}
	if o.has("params") {
		j.Params = o.child("params", paramKeys...).params()
	}
	if o.has("inputs") {
		j.Inputs = o.child("inputs", op.InputNames()...).inputs()
	}
	return j, *o.err
}

// inputs returns nil if the map has none.
func (o *object) inputs() map[string]*Array {
	o.refuseUnknown()
	inputs := map[string]*Array{}
	for _, name := range o.known {
		if o.has(name) {
			inputs[name] = new(o.array(name, true))
		}
	}
	if len(inputs) == 0 {
		return nil
	}
	return inputs
}

// DecodeResult reads a result, which then shares memory with data. Unknown
// keys are ignored. The output and the metrics are as long as their shapes say.
func DecodeResult(data []byte) (*Result, error) {
	o := readMessage(data, resultKeys)
	o.checkVersion()
	o.require("status")
	run := o.child("run", "worker", "engine", "device", "attempt", "launches", "max_launch_ms", "compute_ms")
	r := &Result{
		ID: o.text("id"), Meta: o.meta(), Key: o.text("key"), Status: Status(o.text("status")),
		Run: Run{
			Worker: run.text("worker"), Engine: run.text("engine"), Device: run.text("device"),
			Attempt: run.integer("attempt"), Launches: run.integer("launches"),
			MaxLaunchMS: run.float("max_launch_ms"), ComputeMS: run.float("compute_ms"),
		},
	}
	switch r.Status {
	case Failed:
		o.require("error")
		e := o.child("error", "code", "message")
		r.Error = &Error{Code: Code(e.text("code")), Message: e.text("message")}
	case OK, Flagged:
		o.require("output", "metrics")
		r.Output = o.wholeArray("output")
		r.Metrics = o.child("metrics", "status", "roundtrip_l2", "roundtrip_max", "checksum").metrics()
	}
	if *o.err != nil {
		return nil, *o.err
	}
	return r, nil
}

func (o *object) checkVersion() {
	if v := o.integer("v"); o.has("v") && v != Version {
		o.fail(Unsupported, "v is %d; this fftq knows format version %d", v, Version)
	}
}

func (o *object) meta() []byte {
	meta := o.get("meta", wire.Map)
	if err := checkMeta(meta); err != nil {
		o.note(err)
		return nil
	}
	return meta
}

func (o *object) keep() time.Duration {
	seconds := o.float("keep")
	if seconds > 0 && seconds <= maxKeep.Seconds() {
		return time.Duration(math.Ceil(seconds)) * time.Second
	}
	if o.has("keep") {
		o.fail(BadJob, "keep is %v seconds; use 1 second to 100 years", seconds)
	}
	return 0
}

// array reads an array. strict refuses unknown keys, as a job must and a result must not.
func (o *object) array(key string, strict bool) Array {
	a := o.child(key, "dtype", "shape", "data", "blob", "file", "direct", "offset", "scale")
	if strict {
		a.refuseUnknown()
	}
	a.require("dtype", "shape")
	array := Array{DType: DType(a.text("dtype")), Shape: a.lengths("shape"), Offset: a.float("offset"), Scale: a.float("scale")}
	if array.Scale == 0 && a.has("scale") {
		a.fail(BadJob, "%sscale is 0; leave the key out for 1", a.prefix)
	}
	a.readLocation(&array, strict)
	return array
}

// wholeArray reads an array of a result, whose bytes must match its shape.
func (o *object) wholeArray(key string) Array {
	a := o.array(key, false)
	o.note(cmp.Or(a.checkForm(o.prefix+key), a.checkPacked(o.prefix+key)))
	return a
}

func (o *object) metrics() Metrics {
	o.require("status")
	status := o.wholeArray("status")
	if _, inline := status.location().(inMessage); status.DType != Uint8 || !inline {
		o.fail(BadJob, "metrics.status must be of uint8, and in the message")
	}
	m := Metrics{Status: make([]ArrayStatus, len(status.Data))}
	for i, s := range status.Data {
		m.Status[i] = ArrayStatus(s)
	}
	measured := func(key string) []float64 {
		if !o.has(key) {
			return nil
		}
		a := o.wholeArray(key)
		if a.DType != Float64 || len(a.Data) != 8*len(m.Status) {
			o.fail(BadJob, "metrics.%s must hold one float64 for each of the %d arrays", key, len(m.Status))
			return nil
		}
		values := make([]float64, len(m.Status))
		for i := range values {
			values[i] = math.Float64frombits(binary.LittleEndian.Uint64(a.Data[8*i:]))
		}
		return values
	}
	m.RoundtripL2, m.RoundtripMax, m.Checksum = measured("roundtrip_l2"), measured("roundtrip_max"), measured("checksum")
	return m
}
