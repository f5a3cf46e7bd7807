package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const encodingAdvice = "the text is not UTF-8, so name its encoding, as in --encoding windows-1252"

// loneCR matches a CR that can only end a line. One before a separator is left over from joining CRLF files side by side.
var loneCR = regexp.MustCompile(`\r[^\r\n,;\t ]`)

// An input is a table's file, which can be read from its start any number of times.
type input struct {
	file     io.ReaderAt
	size     int64
	encoding encoding.Encoding
	skipRows int
	// allowsStrayQuotes is set if the user chose the columns, because the others must not cause a refusal.
	allowsStrayQuotes bool

	start     []byte // the first of the decoded text
	linesInCR bool   // lines end in CR alone
}

func newInput(file io.ReaderAt, size int64, o Options) (input, error) {
	in := input{file: file, size: size, encoding: encoding.Nop, allowsStrayQuotes: len(o.Columns) > 0}
	if o.SkipRows != nil {
		in.skipRows = *o.SkipRows
	}
	if in.skipRows < 0 {
		return input{}, fmt.Errorf("--skip-rows is %d; it must be 0 or more", in.skipRows)
	}
	var err error
	if o.Encoding != "" {
		in.encoding, err = htmlindex.Get(o.Encoding)
		if err != nil {
			return input{}, fmt.Errorf("--encoding %q is not known; give a name such as windows-1252, shift_jis, gbk or utf-16le", o.Encoding)
		}
	}
	in.start, err = io.ReadAll(io.LimitReader(in.text(), readAhead))
	if err != nil {
		return input{}, err
	}
	lineFeeds := bytes.Count(in.start, []byte("\n"))
	in.linesInCR = len(loneCR.FindAllIndex(in.start, lineFeeds)) == lineFeeds
	return in, nil
}

// text returns the file as UTF-8, in lines that end in LF or CRLF.
func (in input) text() io.Reader {
	file := io.NewSectionReader(in.file, 0, in.size)
	text := transform.NewReader(file, unicode.BOMOverride(in.encoding.NewDecoder()))
	if in.linesInCR {
		return &crReader{text: text}
	}
	return text
}

// A crReader turns each CR or CRLF into LF.
type crReader struct {
	text     io.Reader
	previous byte
}

func (r *crReader) Read(p []byte) (int, error) {
	n, err := r.text.Read(p)
	kept := p[:0]
	for _, b := range p[:n] {
		switch {
		case b == '\r':
			kept = append(kept, '\n')
		case b != '\n' || r.previous != '\r':
			kept = append(kept, b)
		}
		r.previous = b
	}
	return len(kept), err
}

// withEncodingAdvice adds advice to an error about the first rows, if they are not UTF-8.
func (in input) withEncodingAdvice(err error) error {
	wholeLines := in.start[:bytes.LastIndexAny(in.start, "\r\n")+1]
	switch {
	case errors.Is(err, errUnitNotUTF8):
		return err
	case bytes.IndexByte(in.start, 0) >= 0:
		return fmt.Errorf("%w; the file has zero bytes, so it is not UTF-8 text: if it is UTF-16, give --encoding utf-16le or utf-16be", err)
	case !utf8.Valid(wholeLines):
		return fmt.Errorf("%w; also, %s", err, encodingAdvice)
	}
	return err
}

// isGarbled reports whether the text has bytes that are not UTF-8, or the mark that replaces them.
func isGarbled(text string) bool { return strings.ContainsRune(text, utf8.RuneError) }
