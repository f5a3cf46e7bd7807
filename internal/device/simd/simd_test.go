package simd_test

import (
	"strings"
	"testing"
	"unsafe"

	"github.com/fftq/fftq/internal/device/simd"
)

func TestVariableCapsTheLevel(t *testing.T) {
	available := simd.Available()
	best := available[len(available)-1]
	for setting, allowed := range map[string]simd.Level{"": simd.AVX512, "off": simd.Off, "avx2": simd.AVX2, "avx512": simd.AVX512} {
		t.Setenv(simd.Variable, setting)
		if got, err := simd.Chosen(), simd.CheckVariable(); got != min(allowed, best) || err != nil {
			t.Errorf("%q gives %s and %v on a processor with %s", setting, got, err, best)
		}
	}
}

func TestUnknownSettingIsRefusedAndCountsAsOff(t *testing.T) {
	t.Setenv(simd.Variable, "sse")
	err := simd.CheckVariable()
	if err == nil || !strings.Contains(err.Error(), `FFTQ_SIMD is "sse"; it can be off, avx2 or avx512`) {
		t.Errorf("got %v", err)
	}
	if got := simd.Chosen(); got != simd.Off {
		t.Errorf("chose %s", got)
	}
}

func TestAlignedSlicesStartOnACacheLine(t *testing.T) {
	for count := 1; count < 200; count++ {
		x := simd.Aligned[float32](count)
		if address := uintptr(unsafe.Pointer(&x[0])); len(x) != count || address%simd.CacheLine != 0 {
			t.Fatalf("asked for %d, got %d at %#x", count, len(x), address)
		}
	}
}
