package npy

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// maxAxes is NumPy's own limit.
const maxAxes = 64

// A header is what a file says about its array.
type header struct {
	descr   string // the type string, such as "<f4"
	fortran bool
	shape   []int
}

// parseHeader reads the Python dictionary in a header. It knows only the
// literals that describe a plain array, so it neither recurses nor evaluates.
func parseHeader(text string) (header, error) {
	var h header
	p := parser{rest: text}
	seen := map[string]bool{}
	p.expect("{")
	p.items("}", func() {
		key := p.quoted()
		p.expect(":")
		seen[key] = true
		switch key {
		case "descr":
			h.descr = p.descr()
		case "fortran_order":
			h.fortran = p.boolean()
		case "shape":
			h.shape = p.shape()
		default:
			p.fail(fmt.Errorf("the header has the key %.40q; only descr, fortran_order and shape belong there", key))
		}
	})
	if strings.Trim(p.rest, whitespace+"\x00") != "" {
		p.unexpected("the end")
	}
	for _, key := range []string{"descr", "fortran_order", "shape"} {
		if !seen[key] {
			p.fail(fmt.Errorf("the header is damaged: it lacks the key %q", key))
		}
	}
	return h, p.err
}

const whitespace = " \t\r\n"

// A parser keeps its first error, so that its caller has to check only once.
type parser struct {
	rest string // the text that is still to be parsed
	err  error
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *parser) unexpected(want string) {
	p.fail(fmt.Errorf("the header is damaged: found %.20q where %s belongs", strings.Trim(p.rest, whitespace), want))
}

// accept consumes token if it comes next, and reports whether it did.
func (p *parser) accept(token string) bool {
	var ok bool
	p.rest, ok = strings.CutPrefix(strings.TrimLeft(p.rest, whitespace), token)
	return ok
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.unexpected(strconv.Quote(token))
	}
}

// items calls item to parse each member of a list, up to closer. A comma after the last member is optional.
func (p *parser) items(closer string, item func()) {
	for p.err == nil && !p.accept(closer) {
		item()
		if !p.accept(",") {
			p.expect(closer)
			return
		}
	}
}

func (p *parser) quoted() string {
	p.accept("u") // Python 2 writes u'text'
	for _, quote := range []string{`'`, `"`} {
		if !p.accept(quote) {
			continue
		}
		if s, rest, ok := strings.Cut(p.rest, quote); ok {
			p.rest = rest
			return s
		}
	}
	p.unexpected("a quoted string")
	return ""
}

func (p *parser) descr() string {
	if p.accept("[") || p.accept("(") || p.accept("{") {
		p.fail(errors.New("the file holds a structured array, with named fields; save one numeric field, as in x['name']"))
		return ""
	}
	return p.quoted()
}

func (p *parser) boolean() bool {
	if p.accept("True") {
		return true
	}
	if !p.accept("False") {
		p.unexpected("True or False")
	}
	return false
}

func (p *parser) shape() []int {
	var shape []int
	p.expect("(")
	p.items(")", func() {
		if len(shape) == maxAxes {
			p.fail(fmt.Errorf("the shape has too many axes; at most %d are read", maxAxes))
		}
		shape = append(shape, p.axisLength())
	})
	return shape
}

func (p *parser) axisLength() int {
	p.rest = strings.TrimLeft(p.rest, whitespace)
	rest := strings.TrimLeft(p.rest, "0123456789")
	digits := strings.TrimSuffix(p.rest, rest)
	n, err := strconv.Atoi(digits)
	if err != nil {
		p.unexpected("the length of an axis")
		return 0
	}
	p.rest = strings.TrimPrefix(rest, "L") // Python 2 writes a long integer as 2L
	return n
}
