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
	bandwidth := "Hz"
	if o.Rate == 0 {
		bandwidth = "(cycle/sample)"
	}
	isPower := o.Task.Quantity.IsPower || p.Value == "power"
	switch {
	case !isPower && p.Scaling == "density": // an stft that is scaled so that its square is a density
		return o.Unit + "/√" + bandwidth
	case !isPower:
		return o.Unit
	}
	squared := o.Unit + "²"
	if strings.ContainsAny(o.Unit, "/*·^²³ ") {
		squared = "(" + o.Unit + ")²"
	}
	// Filters and mel bands only weight a density. Other bands integrate it.
	integrates := p.Bands != "" && !strings.HasPrefix(p.Bands, "mel")
	if p.Scaling != "density" || integrates {
		return squared
	}
	return squared + "/" + bandwidth
}
