package recording

import (
	"fmt"
	"io"

	"github.com/fftq/fftq/internal/input/strided"
)

// A span is a range of bytes in a file.
type span struct{ start, end int64 }

// useCaptures sets the centre frequency, and describes the samples of the captures that are to be read. data is where the data file lies.
func (s *source) useCaptures(m *sigmfMeta, data span) error {
	captures := m.Captures
	if len(captures) == 0 {
		captures = []sigmfCapture{{}}
	}
	spans, err := s.captureSpans(m, captures, data)
	if err != nil {
		return err
	}
	// The metadata of a file that was trimmed may describe captures that it no longer has.
	present := len(spans)
	for present > 1 && spans[present-1].start == spans[present-1].end {
		present--
	}
	if present < len(captures) {
		s.note("the data file ends before capture %d of %d", present+1, len(captures))
		captures = captures[:present]
	}
	first, end, err := s.chooseCaptures(captures)
	if err != nil {
		return err
	}
	s.useFrequencies(captures, first, end)

	spans = joinNeighbours(spans[first:end])
	s.start = spans[0].start
	dataBytes := spans[0].end - spans[0].start
	if len(spans) > 1 {
		if err := s.copySpans(spans); err != nil {
			return err
		}
		dataBytes = s.fileSize
	}
	s.setInterleavedAxes(int(m.Global.Channels), dataBytes)
	return nil
}

// chooseCaptures returns the range of captures to read. With --capture, it ends before the next gap or change of frequency.
func (s *source) chooseCaptures(captures []sigmfCapture) (first, end int, err error) {
	asked := s.options.Capture
	if asked > len(captures) {
		return 0, 0, fmt.Errorf("--capture is %d, and the recording has %d", asked, len(captures))
	}
	first = max(asked-1, 0)
	gaps := gapsBefore(captures)
	for end = first + 1; end < len(captures); end++ {
		retuned := captures[end].Frequency != nil && *captures[end].Frequency != frequencyAt(captures, end-1)
		if asked != 0 && (gaps[end] != 0 || retuned) {
			break
		}
		if gaps[end] != 0 {
			return 0, 0, fmt.Errorf("the recording has a gap: core:global_index jumps by %d samples at capture %d, sample %d; "+
				"--capture 1 reads up to the gap, and --capture %d from there on", gaps[end], end+1, captures[end].SampleStart, end+1)
		}
	}
	if end-first < len(captures) {
		s.note("reading captures %d to %d of %d", first+1, end, len(captures))
	}
	return first, end, nil
}

// gapsBefore returns how many samples were lost before each capture. One with no global index follows on from the one before.
func gapsBefore(captures []sigmfCapture) []count {
	gaps := make([]count, len(captures))
	var lostSoFar count
	for i, c := range captures {
		if c.GlobalIndex != nil {
			lost := *c.GlobalIndex - c.SampleStart
			gaps[i] = lost - lostSoFar
			lostSoFar = lost
		}
	}
	return gaps
}

// frequencyAt returns a capture's centre frequency. One that states none has that of the one before.
func frequencyAt(captures []sigmfCapture, i int) float64 {
	for ; i >= 0; i-- {
		if captures[i].Frequency != nil {
			return *captures[i].Frequency
		}
	}
	return 0
}

func (s *source) useFrequencies(captures []sigmfCapture, first, end int) {
	first, end = s.capturesInStretch(captures, first, end)
	s.recording.Center = frequencyAt(captures, first)
	for i := first + 1; i < end; i++ {
		c := captures[i]
		if c.Frequency != nil && *c.Frequency != s.recording.Center {
			s.note("the centre frequency changes to %.12g Hz at sample %d; that of the first sample read, %.12g Hz, is used throughout; --capture %d reads from that change to the next",
				*c.Frequency, c.SampleStart, s.recording.Center, i+1)
			return
		}
	}
}

// capturesInStretch narrows a range of captures to those that --start and --duration reach.
func (s *source) capturesInStretch(captures []sigmfCapture, first, end int) (newFirst, newEnd int) {
	rate := s.recording.Rate
	if s.options.Rate != nil {
		rate = *s.options.Rate
	}
	wanted, err := s.options.stretchAt(rate)
	if err != nil { // describeStretch reports it
		return first, end
	}
	origin := captures[first].SampleStart
	beginning := func(capture int) int { return int(captures[capture].SampleStart-origin) - wanted.first }
	for first+1 < end && beginning(first+1) <= 0 {
		first++
	}
	for end-1 > first && beginning(end-1) >= wanted.count {
		end--
	}
	return first, end
}

// captureSpans returns where each capture's samples lie. The first capture also gets any samples before its start.
func (s *source) captureSpans(m *sigmfMeta, captures []sigmfCapture, data span) ([]span, error) {
	g := m.Global
	stepBytes := int64(s.sampleBytes) * int64(g.Channels)
	// Indexes count from core:offset. Some programs count from 0 all the same.
	origin := g.Offset
	if captures[0].SampleStart < origin {
		origin = 0
	}
	if int64(g.TrailingBytes) > data.end-data.start {
		return nil, fmt.Errorf("core:trailing_bytes is %d, and the data file has %d bytes", g.TrailingBytes, data.end-data.start)
	}
	end := data.end - int64(g.TrailingBytes)

	spans := make([]span, len(captures))
	offset, sample := data.start, origin
	for i, c := range captures {
		if i > 0 {
			if c.SampleStart < sample {
				return nil, fmt.Errorf("capture %d starts at sample %d, before the one above it; sort the captures by core:sample_start", i+1, c.SampleStart)
			}
			// Metadata may describe more than a file that was trimmed still has.
			samples := int64(c.SampleStart - sample)
			if samples > (end-offset)/stepBytes {
				offset = end
			} else {
				offset += samples * stepBytes
			}
			sample = c.SampleStart
			spans[i-1].end = offset
		}
		if i == 0 && c.HeaderBytes != 0 && c.SampleStart != origin {
			return nil, fmt.Errorf("the first capture has core:header_bytes, but starts at sample %d; add a capture for the samples before it, or set core:offset to %d",
				c.SampleStart, c.SampleStart)
		}
		if int64(c.HeaderBytes) > end-offset {
			return nil, fmt.Errorf("the data file is cut short: it has %d bytes, and ends before the samples of capture %d; remove the captures from there on",
				data.end-data.start, i+1)
		}
		offset += int64(c.HeaderBytes)
		spans[i] = span{offset, end}
	}
	return spans, nil
}

// joinNeighbours merges spans that have nothing between them.
func joinNeighbours(spans []span) []span {
	joined := []span{spans[0]}
	for _, next := range spans[1:] {
		last := &joined[len(joined)-1]
		if next.start == last.end {
			last.end = next.end
		} else {
			joined = append(joined, next)
		}
	}
	return joined
}

// copySpans replaces the source's file with a temporary one that has only those ranges.
func (s *source) copySpans(spans []span) error {
	return s.useTempFile(func(w io.Writer) error {
		for _, r := range spans {
			if _, err := io.Copy(w, strided.Section(s.file, r.start, r.end-r.start)); err != nil {
				return err
			}
		}
		return nil
	})
}
