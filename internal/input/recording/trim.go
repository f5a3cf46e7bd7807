package recording

import "io"

// A trimmer keeps the start of each channel, and drops what --length leaves over.
type trimmer struct {
	src        io.Reader
	keep, drop int // bytes of each channel
	at         int
}

func (t *trimmer) Read(p []byte) (int, error) {
	n, err := t.src.Read(p[:min(len(p), t.keep-t.at)])
	if t.at += n; t.at == t.keep {
		// Not left to the next call, which may never come: an archive's checksum fails only at its end.
		if _, err := io.CopyN(io.Discard, t.src, int64(t.drop)); err != nil {
			return 0, err
		}
		t.at = 0
	}
	return n, err
}
