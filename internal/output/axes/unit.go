package axes

import "strings"

// ValueUnit returns the unit of the output's values, such as g, g²/Hz or dB re 1 g.
// It is "" if the samples have no Unit, or if the values are a plain ratio.
func (o *Output) ValueUnit() string {
	p := &o.Sizes.Params
	switch isRatio := o.Task.Quantity.IsRatio; {
	case o.Unit == "":
		return ""
	case p.Value == "phase":
		return "rad"
	case isRatio && p.DB:
		return "dB"
	case isRatio:
		return ""
	case p.DB:
		return "dB re 1 " + o.linearUnit()
	}
	return o.linearUnit()
}

func (o *Output) linearUnit() string {
	p := &o.Sizes.Params
	if !o.Task.Quantity.IsPower && p.Value != "power" {
		return o.Unit
	}
	squared := o.Unit + "²"
	if strings.ContainsAny(o.Unit, "/*·^²³ ") {
		squared = "(" + o.Unit + ")²"
	}
	// Filters and mel bands only weight a density. Other bands integrate it.
	integrates := p.Bands != "" && !strings.HasPrefix(p.Bands, "mel")
	switch {
	case p.Scaling != "density" || integrates:
		return squared
	case o.Rate == 0:
		return squared + "/(cycle/sample)"
	}
	return squared + "/Hz"
}
