package op

import (
	"github.com/fftq/fftq/internal/op/bands"
	"github.com/fftq/fftq/internal/op/param"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

// Bands is a step like filters, whose bank is built for the job's own rate and bins.
var Bands = param.New(param.Spec{
	Key: "bands", Kind: param.Text,
	Group: afterGroup, Placeholder: "BANDS", Help: "Give the power in bands: mel,N[,LO,HI] or octave,N[,LO,HI] or A:B,C:D in hertz",
}, func(text string) error {
	_, err := bands.Parse(text)
	return err
})

// maxBankWeights bounds a bank's matrix, at 1 GiB of doubles.
const maxBankWeights = 1 << 27

func (t *Task) bandSpec() bands.Spec {
	spec, _ := bands.Parse(Bands.Of(t.Params)) // it has been checked
	return spec
}

func (t *Task) bandSpectrum() bands.Spectrum {
	axes := t.Op.Axes(t, t.rate())
	hasNegativeBins := axes[len(axes)-1].Coordinate(0) < 0
	return bands.Spectrum{Rate: t.rate(), Center: CenterFrequency.Of(t.Params), Points: t.N[0], TwoSided: hasNegativeBins}
}

func (t *Task) shapeBands() error {
	p := t.Params
	if !Bands.In(p) {
		return nil
	}
	if _, err := t.frequencyAxis(Bands.Key); err != nil {
		return err
	}
	spec := t.bandSpec()
	isPower := value.Of(p) == powerValue || t.Quantity.IsPower && value.Of(p) != phaseValue
	switch {
	case spec.NeedsRate() && !t.hasRate:
		return badJob("mel and octave bands need the sample rate; give fs")
	case !spec.IsMel() && t.Quantity.IsRatio:
		return badJob("these bands add up a power, and %s gives a ratio; use psd or csd", t.Op.Name)
	case !spec.IsMel() && !isPower:
		return badJob("these bands add up a power, and the value is a %s; leave out value, and scaling amplitude", value.Of(p))
	}

	var err error
	if t.bank, err = spec.In(t.bandSpectrum()); err != nil {
		return badJob("bands is %s: %v", param.Quote(Bands.Of(p)), err)
	}
	count := len(t.bank.Centres)
	if sample.Product(count, t.ownBins) > maxBankWeights {
		return tooLarge("%d bands of %d bins make more than the %d weights that a bank may have; use shorter frames", count, t.ownBins, maxBankWeights)
	}
	*t.lastLength() = count
	if t.Quantity.IsPower && !spec.IsMel() {
		t.Quantity = Quantity{Name: "Band power", IsPower: true}
	}
	return nil
}

// bandWeights returns the bank, as the parameter filters would hold it.
func (t *Task) bandWeights(constants *program.Constants) *sample.Array {
	type key struct {
		text     string
		spectrum bands.Spectrum
	}
	weights := constants.Doubles(key{Bands.Of(t.Params), t.bandSpectrum()}, t.bank.Weights)
	return &sample.Array{DType: sample.Float64, Shape: []int{len(t.bank.Centres), t.ownBins}, Data: weights.Data}
}

// bandScale returns what turns a sum of bins into the power in a band. The bins
// of a scaled spectrum overlap, each being as wide as the window's noise bandwidth.
func (t *Task) bandScale(constants *program.Constants) float64 {
	switch {
	case t.bandSpec().IsMel() || !t.Quantity.IsPower:
		return 1
	case scaling.Of(t.Params) == density:
		return t.bandSpectrum().BinWidth()
	}
	w := windowOf(t, constants)
	return w.sum * w.sum / (w.energy * float64(t.N[0]))
}
