package cpu_test

import (
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/device/devicetest"
	"github.com/fftq/fftq/internal/device/simd"
)

func TestDevice(t *testing.T) {
	for _, level := range simd.Available() {
		t.Run(level.Setting(), func(t *testing.T) {
			t.Setenv(simd.Variable, level.Setting())
			d := cpu.New()
			defer d.Close()
			if name := d.Info().Name; !strings.Contains(name, level.String()) {
				t.Fatalf("the device is a %s", name)
			}
			devicetest.Run(t, d)
		})
	}
}
