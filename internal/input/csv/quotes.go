package csv

import (
	"bufio"
	"bytes"
	"errors"
	"regexp"
)

// openQuote matches a quote that opens a cell, and is the last in its line.
var openQuote = regexp.MustCompile(`(?:^|[,;\t]) *"[^",;\t\r\n][^"]*$`)

// A strayQuoteReader turns a quote that is never closed into an apostrophe, if a row of data follows.
// That spoils one cell. Left as it is, the quote would make one cell of all the rows after it.
type strayQuoteReader struct {
	text   *bufio.Reader
	line   []byte
	unread []byte // the end of line
	err    error  // what reading line gave
}

func (r *strayQuoteReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		r.readLine()
	}
	if len(r.unread) == 0 {
		return 0, r.err
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *strayQuoteReader) readLine() {
	line, err := r.text.ReadSlice('\n')
	r.line = append(r.line[:0], line...)
	r.unread = r.line
	if !errors.Is(err, bufio.ErrBufferFull) {
		r.err = err
	}
	if err != nil || bytes.Count(line, []byte(`"`))%2 == 0 || !openQuote.Match(line) {
		return
	}
	next, _ := r.text.Peek(16) // an error will come again with the next line
	next, _, _ = bytes.Cut(next, []byte("\n"))
	if startsLikeNumber.Match(next) {
		r.line[bytes.LastIndexByte(r.line, '"')] = '\''
	}
}
