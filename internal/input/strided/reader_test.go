package strided

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"testing"
)

// naive computes what a Reader should give, one sample at a time.
func naive(src []byte, axes []Axis, size int) (dst []byte) {
	if len(axes) == 0 {
		return src[:size]
	}
	for i := range axes[0].Len {
		dst = append(dst, naive(src[i*axes[0].Stride:], axes[1:], size)...)
	}
	return dst
}

func TestEveryMethodMatchesNaive(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	methods := map[method]int{}
	for seed := range uint64(3000) {
		rng := rand.New(rand.NewPCG(seed, 0))
		size := []int{1, 2, 3, 4, 5, 8, 16}[rng.IntN(7)]
		shape := make([]int, 1+rng.IntN(4))
		for i := range shape {
			shape[i] = 1 + rng.IntN([]int{3, 200 / len(shape) / len(shape)}[rng.IntN(2)])
		}
		axes := Axes(shape, size, rng.IntN(2) == 0)
		src := make([]byte, 7+Count(axes)*size)
		for i := range src {
			src[i] = byte(rng.Uint32())
		}
		rng.Shuffle(len(axes), func(i, j int) { axes[i], axes[j] = axes[j], axes[i] })
		if rng.IntN(4) == 0 {
			last := &axes[len(axes)-1]
			last.Len = 1 + rng.IntN(last.Len)
		}
		want := naive(src[7:], axes, size)

		copied := make([]byte, len(want))
		Copy(copied, src[7:], axes, size)
		r := NewReader(t.Context(), bytes.NewReader(src), 7, axes, size)
		r.limits = limits{
			tileBytes:     size + rng.IntN(len(src)),
			passTileBytes: size + rng.IntN(len(src)),
			minRunBytes:   rng.IntN(64),
			maxPasses:     4,
		}
		got, err := io.ReadAll(r)
		if err != nil || !bytes.Equal(got, want) || !bytes.Equal(copied, want) {
			t.Fatalf("seed %d: wrong samples for %v of %d bytes (error %v)", seed, axes, size, err)
		}
		methods[r.method]++
	}
	for _, m := range []method{direct, byTiles, byPasses, viaTempFile} {
		if methods[m] == 0 {
			t.Errorf("no case took method %d; the counts are %v", m, methods)
		}
	}
	if left, _ := os.ReadDir(os.TempDir()); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

// blankFile has no contents, and counts the reads and their bytes.
type blankFile struct{ calls, bytes int }

func (f *blankFile) ReadAt(p []byte, _ int64) (int, error) {
	f.calls++
	f.bytes += len(p)
	return len(p), nil
}

func TestReadsInBulkWithBoundedMemory(t *testing.T) {
	for _, c := range []struct {
		shape  []int
		passes int
	}{{[]int{2, 1e6}, 2}, {[]int{64, 3e4}, 1}, {[]int{3e4, 64}, 1}, {[]int{100, 110, 120}, 1}, {[]int{2, 3, 3e5}, 1}} {
		f, axes := &blankFile{}, Axes(c.shape, 4, true)
		r := NewReader(t.Context(), f, 0, axes, 4)
		r.limits.tileBytes = 1 << 20
		if _, err := r.Read(make([]byte, 1)); err != nil || cap(r.stored)+cap(r.reordered) > 3*r.limits.tileBytes {
			t.Errorf("shape %v: %d bytes held (error %v)", c.shape, cap(r.stored)+cap(r.reordered), err)
		}
		if _, err := io.Copy(io.Discard, r); err != nil {
			t.Fatal(err)
		}
		if f.bytes != c.passes*4*Count(axes) || f.calls > f.bytes/r.limits.minRunBytes {
			t.Errorf("shape %v: %d bytes in %d calls, want %d passes in long runs", c.shape, f.bytes, f.calls, c.passes)
		}
	}
}

func TestCancellingStopsReordering(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	r := NewReader(ctx, &blankFile{}, 0, Axes([]int{256, 1e9}, 4, true), 4)
	if _, err := r.Read(make([]byte, 1)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkFortran(b *testing.B) {
	for _, shape := range [][]int{{1, 64e6}, {2, 32e6}, {4, 16e6}, {8, 8e6}, {256, 25e4}, {8192, 8192}, {25e4, 256}, {16e6, 4}, {300, 400, 500}} {
		b.Run(fmt.Sprint(shape), func(b *testing.B) {
			axes := Axes(shape, 4, true)
			f, err := Scratch()
			if err != nil {
				b.Fatal(err)
			}
			defer f.Close()
			if _, err := io.Copy(f, io.NewSectionReader(&blankFile{}, 0, int64(4*Count(axes)))); err != nil {
				b.Fatal(err)
			}
			b.SetBytes(int64(4 * Count(axes)))
			for b.Loop() {
				if _, err := io.Copy(io.Discard, NewReader(b.Context(), f, 0, axes, 4)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
