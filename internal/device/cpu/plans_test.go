package cpu

import (
	"testing"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
)

func TestPlanMemoryLevelsOff(t *testing.T) {
	d := New()
	var made int
	for length := 1; length <= 2000 || made < 2*planCacheBytes; length++ {
		made += cachedPlan[float64](d, planKey{device.ShapeOf(length), sample.Double, true}).Bytes()
		held := d.plans.Bytes()
		if held > planCacheBytes || held < min(made, planCacheBytes/2) {
			t.Fatalf("after %d lengths, the cache holds %d of the %d bytes made; its bound is %d", length, held, made, planCacheBytes)
		}
	}
	if err := d.Close(); err != nil || d.plans.Bytes() != 0 {
		t.Errorf("Close gave %v and left %d bytes", err, d.plans.Bytes())
	}
}
