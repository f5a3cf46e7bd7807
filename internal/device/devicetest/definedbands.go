package devicetest

import (
	"fmt"
	"math"
	"strings"

	"github.com/fftq/fftq/schema"
)

// inBands defines the step bands, for the texts mel,N and octave,N and for edges that are plain numbers.
func inBands(job *schema.Job, line []complex128) []complex128 {
	text, scale := job.Params.Bands, frequencyScaleOf(job)
	var number int
	if _, err := fmt.Sscanf(text, "mel,%d", &number); err == nil {
		return inMelBands(line, scale, number)
	}
	var bands []schema.Band
	if _, err := fmt.Sscanf(text, "octave,%d", &number); err == nil {
		bands = octaveBands(scale, number)
	}
	for edges := range strings.SplitSeq(text, ",") {
		var band schema.Band
		if _, err := fmt.Sscanf(edges, "%g:%g", &band.Low, &band.High); err == nil {
			bands = append(bands, band)
		}
	}

	var powers []complex128
	for _, band := range bands {
		powers = append(powers, sumBetween(line, scale, band))
	}
	return times(powers, powerPerBin(job))
}

// inMelBands applies librosa's default bank.
func inMelBands(line []complex128, scale frequencyScale, bands int) []complex128 {
	const hertzPerMel, knee = 200.0 / 3, 15
	top := scale.rate / 2 / hertzPerMel
	if top > knee {
		top = knee + 27*math.Log(top/knee)/math.Log(6.4)
	}
	corner := func(i int) float64 {
		mels := top * float64(i) / float64(bands+1)
		return hertzPerMel * min(mels, knee) * math.Pow(6.4, max(0, mels-knee)/27)
	}

	out := make([]complex128, bands)
	for band := range out {
		low, tip, high := corner(band), corner(band+1), corner(band+2)
		for bin, v := range line {
			hertz := scale.offset(bin)
			height := max(0, min((hertz-low)/(tip-low), (high-hertz)/(high-tip)))
			out[band] += v * complex(height*2/(high-low), 0)
		}
	}
	return out
}

// octaveBands returns those of IEC 61260's bands that are as wide as a bin, and end within the spectrum.
func octaveBands(scale frequencyScale, perOctave int) (bands []schema.Band) {
	const octaves = 30 // on each side of 1 kHz
	ratio, b := math.Pow(10, 0.3), float64(perOctave)
	for index := -octaves * b; index < octaves*b; index++ {
		centre := 1000 * math.Pow(ratio, index/b)
		if perOctave%2 == 0 {
			centre = 1000 * math.Pow(ratio, (2*index+1)/(2*b))
		}
		band := schema.Band{Low: centre * math.Pow(ratio, -0.5/b), High: centre * math.Pow(ratio, 0.5/b)}
		if band.High-band.Low >= scale.binWidth() && band.High <= scale.rate/2 {
			bands = append(bands, band)
		}
	}
	return bands
}

// sumBetween spreads each bin evenly over the frequencies that are nearest to it, and adds up what lies in the band.
// It goes by half bins, since a bin at an end of the spectrum has only one half, or has one at each end.
func sumBetween(line []complex128, scale frequencyScale, band schema.Band) (sum complex128) {
	first, width := 0, scale.binWidth()/2
	if scale.twoSided {
		first = -scale.points
	}
	for half := first; half < scale.points; half++ {
		bin := (half + 1 + 2*scale.points) / 2 % scale.points
		share := 0.5
		if !scale.twoSided && (bin == 0 || 2*bin == scale.points) {
			share = 1
		}
		low := float64(half) * width
		inside := min(low+width, band.High-scale.centre) - max(low, band.Low-scale.centre)
		sum += line[bin] * complex(share*max(0, inside)/width, 0)
	}
	return sum
}

// powerPerBin returns what makes all bins of a scaled spectrum add up to the signal's power.
func powerPerBin(job *schema.Job) float64 {
	p := &job.Params
	switch {
	case job.Op != schema.PSD && job.Op != schema.Spectrogram && job.Op != schema.CSD:
		return 1
	case p.Scaling != "spectrum":
		return frequencyScaleOf(job).binWidth()
	}
	sum, energy := windowSums(p)
	return sum * sum / energy / float64(p.NFFT)
}
