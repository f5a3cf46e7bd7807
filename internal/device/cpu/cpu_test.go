package cpu_test

import (
	"testing"

	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/device/devicetest"
)

func TestDevice(t *testing.T) {
	d := cpu.New()
	defer d.Close()
	devicetest.Run(t, d)
}
