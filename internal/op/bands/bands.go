// Package bands builds banks of filters for a spectrum's own bins: mel bands, fractional octaves, or bands with given edges.
package bands

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/fftq/fftq/internal/op/param"
)

// MaxBands is the most bands in a bank.
const MaxBands = 4096

// Spec says which bands are wanted, whatever the spectrum.
type Spec struct {
	kind   string       // mel, octave, or "" for given edges
	number int          // of mel bands, or of bands in an octave
	edges  []param.Band // the given bands, or one range for the others if they have one
}

const (
	mel    = "mel"
	octave = "octave"
)

// Parse reads mel,N[,LO,HI] or octave,N[,LO,HI] or A:B,C:D.
func Parse(text string) (Spec, error) {
	fields := strings.SplitN(text, ",", MaxBands+1)
	parse := parseEdges
	if fields[0] == mel || fields[0] == octave {
		parse = parseNamed
	}
	spec, ok := parse(fields)
	if !ok {
		return Spec{}, fmt.Errorf("bands is %s; use mel,N[,LO,HI] or octave,N[,LO,HI] or edges like 20:200,200:2k, with at most %d bands", param.Quote(text), MaxBands)
	}
	return spec, nil
}

func parseNamed(fields []string) (Spec, bool) {
	if len(fields) != 2 && len(fields) != 4 {
		return Spec{}, false
	}
	number, err := strconv.Atoi(fields[1])
	if err != nil || number < 1 || number > MaxBands {
		return Spec{}, false
	}
	if len(fields) == 2 {
		return Spec{kind: fields[0], number: number}, true
	}
	spec, ok := parseEdges([]string{fields[2] + ":" + fields[3]})
	spec.kind, spec.number = fields[0], number
	return spec, ok && spec.edges[0].Low >= 0
}

func parseEdges(fields []string) (Spec, bool) {
	spec := Spec{edges: make([]param.Band, len(fields))}
	for i, field := range fields {
		band := &spec.edges[i]
		if band.UnmarshalText([]byte(field)) != nil || !(band.High-band.Low < 1e100) {
			return Spec{}, false
		}
	}
	return spec, len(fields) <= MaxBands
}

// IsMel reports whether the bands are triangles of equal area. The others add up the power between their edges.
func (s Spec) IsMel() bool { return s.kind == mel }

// NeedsRate reports whether the bands mean nothing without a rate in hertz.
func (s Spec) NeedsRate() bool { return s.kind != "" }

// Spectrum says which frequencies a transform's bins have. They are in NumPy's order.
type Spectrum struct {
	Rate, Center float64
	Points       int
	TwoSided     bool
}

// Bins returns their number.
func (s Spectrum) Bins() int {
	if s.TwoSided {
		return s.Points
	}
	return s.Points/2 + 1
}

// BinWidth returns the distance between two bins, in Hz.
func (s Spectrum) BinWidth() float64 { return s.Rate / float64(s.Points) }

// limits returns the lowest and the highest frequency that the signal can hold.
func (s Spectrum) limits() (low, high float64) {
	if s.TwoSided {
		return s.Center - s.Rate/2, s.Center + s.Rate/2
	}
	return s.Center, s.Center + s.Rate/2
}

// Bank is some bands in one spectrum.
type Bank struct {
	Centres []float64

	spectrum Spectrum
	edges    []param.Band
	isMel    bool
}

// In lays the bands out in a spectrum, or says why they do not fit it.
func (s Spec) In(spectrum Spectrum) (*Bank, error) {
	b := &Bank{spectrum: spectrum, isMel: s.IsMel()}
	if s.kind != "" && !spectrum.TwoSided && spectrum.Center != 0 {
		return nil, errors.New("mel and octave bands count from 0 Hz, and the signal has a centre frequency; give an fc of 0, or edges like A:B,C:D")
	}
	if s.kind != "" && spectrum.TwoSided {
		return nil, errors.New("mel and octave bands are for the one-sided spectrum of a real signal; give edges like A:B,C:D, or use rfft in place of fft")
	}
	var err error
	switch s.kind {
	case mel:
		err = b.addMel(s)
	case octave:
		err = b.addOctaves(s)
	default:
		err = b.addGiven(s.edges)
	}
	return b, err
}

func (b *Bank) add(centre float64, edges param.Band) {
	b.Centres = append(b.Centres, centre)
	b.edges = append(b.edges, edges)
}

func (b *Bank) addGiven(bands []param.Band) error {
	low, high := b.spectrum.limits()
	for _, band := range bands {
		if band.Low < low || band.High > high {
			return fmt.Errorf("the band %.12g:%.12g is not within the spectrum, which has %.12g to %.12g Hz", band.Low, band.High, low, high)
		}
		b.add((band.Low+band.High)/2, band)
	}
	return nil
}

// Weights returns the matrix [bands, bins].
func (b *Bank) Weights() []float64 {
	bins := b.spectrum.Bins()
	weights := make([]float64, len(b.edges)*bins)
	for band, edges := range b.edges {
		row := weights[band*bins:][:bins]
		for bin := range row {
			if b.isMel {
				row[bin] = triangle(float64(bin)*b.spectrum.BinWidth(), edges, b.Centres[band])
			} else {
				row[bin] = b.spectrum.share(bin, edges)
			}
		}
	}
	return weights
}

// share returns the fraction of a bin that lies in a band. A bin reaches halfway to each of its neighbours.
func (s Spectrum) share(bin int, band param.Band) float64 {
	// These count in bins from the centre.
	from, to := (band.Low-s.Center)/s.BinWidth(), (band.High-s.Center)/s.BinWidth()
	overlap := func(low, high float64) float64 { return math.Max(0, min(high, to)-max(low, from)) }

	middle, points := float64(bin), float64(s.Points)
	if s.TwoSided { // a bin is also the one a whole sample rate lower
		return overlap(middle-0.5, middle+0.5) + overlap(middle-points-0.5, middle-points+0.5)
	}
	// The bins at DC and at half the rate have only one half.
	low, high := max(middle-0.5, 0), min(middle+0.5, points/2)
	return overlap(low, high) / (high - low)
}
