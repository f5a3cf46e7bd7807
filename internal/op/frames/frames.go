// Package frames says which samples the frames of a spectrum or a convolution
// read. The producer cuts a signal into jobs by it, and the engine cuts a job into launches.
package frames

// Grid is Count frames of Length samples, Hop apart, the first from sample Start.
// The zero Grid stands for an array that is not cut into frames.
type Grid struct {
	Start, Hop, Length, Count int

	Samples int  // in the signal
	Reflect bool // samples beyond its ends mirror those within; otherwise they are 0
}

// Slice returns the grid of some of the frames, on just the samples that they
// need, which begin at sample from. Later frames never need earlier samples.
func (g Grid) Slice(first, count int) (from int, piece Grid) {
	start := g.Start + first*g.Hop
	from, to := start, start+(count-1)*g.Hop+g.Length
	if g.Reflect {
		// A frame that overhangs an end reads its mirror image, up to half a frame within that end.
		reach := g.Length / 2
		from = min(from, g.Samples-1-reach)
		to = max(to, reach+1)
	}
	from = min(max(from, 0), g.Samples)
	to = min(max(to, 0), g.Samples)

	piece = g
	piece.Start = start - from
	piece.Count = count
	piece.Samples = to - from
	return from, piece
}
