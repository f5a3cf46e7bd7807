package fft

import (
	"testing"

	"github.com/fftq/fftq/internal/device/simd"
)

// A block's padding takes scratch, and Stockham's passes transform it too.
func TestOnlyVectorPassesPadABlock(t *testing.T) {
	t.Parallel()
	const primeRows = 131 // too large a factor for a pass
	for _, level := range simd.Available() {
		for _, rows := range []int{2048, primeRows} {
			want := 9
			if level > simd.Off && rows != primeRows {
				want = 16
			}
			if got := newColumns[float32](1, rows, 9, 1, level).width; got != want {
				t.Errorf("%d rows of 9 columns, %s: a block has %d columns; want %d", rows, level, got, want)
			}
		}
	}
}
