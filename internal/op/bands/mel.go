package bands

import (
	"fmt"
	"math"

	"github.com/fftq/fftq/internal/op/param"
)

// Slaney's mel scale, which is librosa's default, is linear up to 1 kHz and logarithmic above.
const (
	kneeHertz = 1000.0
	kneeMels  = 15.0
)

// logPerMel is the step of ln(f) above the knee: 27 mels make a factor of 6.4.
var logPerMel = math.Log(6.4) / 27

func toMels(hertz float64) float64 {
	if hertz < kneeHertz {
		return hertz * kneeMels / kneeHertz
	}
	return kneeMels + math.Log(hertz/kneeHertz)/logPerMel
}

func toHertz(mels float64) float64 {
	if mels < kneeMels {
		return mels * kneeHertz / kneeMels
	}
	return kneeHertz * math.Exp((mels-kneeMels)*logPerMel)
}

// addMel spreads the bands evenly on that scale. Each reaches from the centre of the one before to that of the next.
func (b *Bank) addMel(s Spec) error {
	whole := param.Band{High: b.spectrum.Rate / 2}
	if s.edges != nil {
		if s.edges[0].High > whole.High {
			return fmt.Errorf("the mel bands reach %.12g Hz, and the spectrum ends at %.12g Hz", s.edges[0].High, whole.High)
		}
		whole = s.edges[0]
	}
	first, last := toMels(whole.Low), toMels(whole.High)
	corner := func(i int) float64 { return toHertz(first + (last-first)*float64(i)/float64(s.number+1)) }
	for i := range s.number {
		b.add(corner(i+1), param.Band{Low: corner(i), High: corner(i + 2)})
	}
	return nil
}

// triangle returns, at a frequency, the height of a triangle whose area is 1.
func triangle(hertz float64, base param.Band, tip float64) float64 {
	if !(hertz > base.Low && hertz < base.High) {
		return 0
	}
	rising, falling := (hertz-base.Low)/(tip-base.Low), (base.High-hertz)/(base.High-tip)
	return min(rising, falling) * 2 / (base.High - base.Low)
}
