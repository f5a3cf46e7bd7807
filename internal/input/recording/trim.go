package recording

import "io"

// A trimmer passes on the start of each channel, and drops the samples that --length leaves over.
type trimmer struct {
	src        io.Reader
	keep, drop int // bytes of each channel
	kept       int // bytes of the current channel, so far
}

func (t *trimmer) Read(p []byte) (int, error) {
	n, err := t.src.Read(p[:min(len(p), t.keep-t.kept)])
	t.kept += n
	if t.kept == t.keep {
		// Drop the rest now. After the last channel there may be no further call,
		// and an archive's checksum is checked only when its end is read.
		if _, err := io.CopyN(io.Discard, t.src, int64(t.drop)); err != nil {
			return 0, err
		}
		t.kept = 0
	}
	return n, err
}
