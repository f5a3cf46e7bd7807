package e2e

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// array is a .npy file's content. It is read and written with none of fftq's code.
type array struct {
	descr  string // as NumPy's, such as "<c8"
	shape  []int
	values []complex128 // in C order
}

func product(shape []int) int {
	n := 1
	for _, length := range shape {
		n *= length
	}
	return n
}

// noise returns values that single precision holds exactly.
func noise(descr string, shape ...int) array {
	random := rand.New(rand.NewPCG(1, 2))
	next := func() float64 { return float64(float32(random.NormFloat64())) }
	a := array{descr, shape, make([]complex128, product(shape))}
	for i := range a.values {
		a.values[i] = complex(next(), 0)
		if descr[1] == 'c' {
			a.values[i] += complex(0, next())
		}
	}
	return a
}

// npy encodes a little-endian array of floats or complex values.
func (a array) npy() []byte {
	var shape strings.Builder
	for _, n := range a.shape {
		fmt.Fprintf(&shape, "%d,", n)
	}
	header := fmt.Sprintf("%-117s\n", fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", a.descr, &shape))
	data := append([]byte{0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, byte(len(header)), 0}, header...)
	put := func(v float64) { data = binary.LittleEndian.AppendUint64(data, math.Float64bits(v)) }
	if a.descr == "<f4" || a.descr == "<c8" {
		put = func(v float64) { data = binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(v))) }
	}
	for _, v := range a.values {
		put(real(v))
		if a.descr[1] == 'c' {
			put(imag(v))
		}
	}
	return data
}

var npyHeader = regexp.MustCompile(`'descr': '(.(.)(\d+))', 'fortran_order': (\w+), 'shape': \((.*)\)`)

func parseNPY(t *testing.T, data []byte) array {
	t.Helper()
	end := 10 + int(binary.LittleEndian.Uint16(data[8:]))
	header := npyHeader.FindStringSubmatch(string(data[10:end]))
	if string(data[:7]) != "\x93NUMPY\x01" || header == nil {
		t.Fatalf("not a .npy file: %q", data[:end])
	}
	number := func(text string) int {
		n, err := strconv.Atoi(text)
		must(t, err)
		return n
	}
	a, kind, size, body := array{descr: header[1]}, header[2], number(header[3]), data[end:]
	for _, length := range strings.Fields(strings.ReplaceAll(header[5], ",", " ")) {
		a.shape = append(a.shape, number(length))
	}
	a.values = make([]complex128, product(a.shape))
	if len(body) != size*len(a.values) {
		t.Fatalf("%d bytes follow the header %s", len(body), header[0])
	}
	for i := range a.values {
		at := i
		if header[4] == "True" {
			at = fortranIndex(i, a.shape)
		}
		if item := body[at*size:][:size]; kind == "c" {
			a.values[i] = complex(a.scalar(item[:size/2]), a.scalar(item[size/2:]))
		} else {
			a.values[i] = complex(a.scalar(item), 0)
		}
	}
	return a
}

func fortranIndex(i int, shape []int) (at int) {
	for _, n := range slices.Backward(shape) {
		at, i = at*n+i%n, i/n
	}
	return at
}

func (a array) scalar(item []byte) float64 {
	var word [8]byte
	copy(word[:], item)
	if a.descr[0] == '>' {
		slices.Reverse(word[:len(item)])
	}
	bits, spare := binary.LittleEndian.Uint64(word[:]), 64-8*len(item)
	switch {
	case a.descr[1] == 'i':
		return float64(int64(bits<<spare) >> spare)
	case len(item) == 4:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

// checkOutput checks that a file holds want, as the given type and to that type's precision.
func (m *machine) checkOutput(name, descr string, want array) {
	m.t.Helper()
	got := parseNPY(m.t, m.read(name))
	if got.descr != descr || !slices.Equal(got.shape, want.shape) {
		m.t.Fatalf("%s is %s %v, want %s %v", name, got.descr, got.shape, descr, want.shape)
	}
	tolerance := 1e-12
	if descr == "<f4" || descr == "<c8" {
		tolerance = 1e-5
	}
	var largest float64
	for _, v := range want.values {
		largest = max(largest, cmplx.Abs(v))
	}
	for i, v := range got.values {
		if !(cmplx.Abs(v-want.values[i]) <= tolerance*largest) {
			m.t.Fatalf("value %d of %s is %v, want %v", i, name, v, want.values[i])
		}
	}
}
