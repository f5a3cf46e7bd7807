package schema

import (
	"reflect"

	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/window"
	"github.com/fftq/fftq/internal/wire"
)

// entries returns the keys that are not at their defaults.
func (p *Params) entries() entries {
	var m entries
	for spec, value := range p.scalars() {
		m.add(spec.Key, encodeParam(spec, value))
	}
	for key, a := range p.keyedArrays() {
		m.add(key, a.entries())
	}
	return m
}

// encodeParam rewrites the values that msgpack has no type for.
func encodeParam(spec *param.Spec, value any) any {
	if spec.Kind == param.Channel && value == AllChannels {
		return allChannelsName
	}
	switch v := value.(type) {
	case param.Band:
		return []float64{v.Low, v.High}
	case window.Window:
		return v.String()
	case param.Span:
		return entries{{"start", v.Start}, {"count", v.Count}}
	case param.Bins:
		if v.To == 0 {
			return []int{v.From}
		}
		return []int{v.From, v.To}
	}
	return value
}

func (o *object) params() Params {
	o.refuseUnknown()
	var p Params
	for _, f := range scalarFields {
		if !o.has(f.spec.Key) {
			continue
		}
		field := f.in(&p)
		param.SetField(field, paramReaders[f.spec.Kind](o, f.spec))
		// Unless its field is a pointer, a 0 would pass for the default.
		if field.IsZero() && (field.Kind() == reflect.Int || field.Kind() == reflect.Float64) {
			o.fail(BadJob, "%s%s is 0; leave the key out for its default", o.prefix, f.spec.Key)
		}
	}
	for _, f := range arrayFields {
		if o.has(f.spec.Key) {
			param.SetField(f.in(&p), new(o.array(f.spec.Key, true)))
		}
	}
	return p
}

// paramReaders has a reader for each kind of parameter that is not an array.
var paramReaders = map[param.Kind]func(*object, *param.Spec) any{
	param.Number:     readFloat,
	param.Hertz:      readFloat,
	param.Seconds:    readFloat,
	param.Text:       func(o *object, s *param.Spec) any { return o.name(s.Key) },
	param.Channel:    readChannel,
	param.HertzRange: readBand,
	param.Integer:    func(o *object, s *param.Spec) any { return o.integer(s.Key) },
	param.Count:      func(o *object, s *param.Spec) any { return o.integer(s.Key) },
	param.Flag:       func(o *object, s *param.Spec) any { return o.flag(s.Key) },
	param.Choice:     readChoice,
	param.WindowName: readWindow,
	param.FrameSpan:  readSpan,
	param.BinRange:   readBins,
}

func readChoice(o *object, s *param.Spec) any {
	if s.IfFalse != "" && o.raw(s.Key).Kind() == wire.Bool && !o.flag(s.Key) {
		return s.IfFalse
	}
	return o.name(s.Key)
}

func readWindow(o *object, s *param.Spec) any {
	var w Window
	o.note(w.UnmarshalText(o.bytes(s.Key, wire.String)))
	return w
}

func readSpan(o *object, s *param.Spec) any {
	span := o.child(s.Key, "start", "count")
	span.refuseUnknown()
	span.require("start", "count")
	return Span{Start: span.integer("start"), Count: span.integer("count")}
}

func readBins(o *object, s *param.Spec) any {
	ends := o.lengths(s.Key)
	switch {
	case len(ends) == 1:
		return Bins{From: ends[0]}
	case len(ends) == 2 && ends[1] > ends[0] && ends[1] > 0:
		return Bins{From: ends[0], To: ends[1]}
	}
	o.fail(BadJob, "%s%s is %v; use [from, to] with from below to, or [from]", o.prefix, s.Key, ends)
	return Bins{}
}

func readFloat(o *object, s *param.Spec) any { return o.float(s.Key) }

const allChannelsName = "all"

func readChannel(o *object, s *param.Spec) any {
	if o.raw(s.Key).Kind() == wire.String && o.text(s.Key) == allChannelsName {
		return AllChannels
	}
	channel := o.integer(s.Key)
	if channel < 0 {
		o.fail(BadJob, "%s%s is %d; channels count from 1", o.prefix, s.Key, channel)
	}
	return channel
}

func readBand(o *object, s *param.Spec) any {
	list := o.get(s.Key, wire.List)
	if list == nil {
		return Band{}
	}
	c := wire.NewCursor(list)
	if count, _, _ := c.Step(); count != 2 { // the list has been walked already
		o.fail(BadJob, "%s%s has %d numbers; use [low, high]", o.prefix, s.Key, count)
		return Band{}
	}
	low, _ := c.Next(1)
	high, _ := c.Next(1)
	return Band{Low: o.asFloat(s.Key, low), High: o.asFloat(s.Key, high)}
}
