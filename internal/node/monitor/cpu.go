package monitor

import (
	"fmt"
	"runtime"

	"github.com/fftq/fftq/internal/device/simd"
)

// CheckCPU says which vector instructions this machine's workers use.
func CheckCPU() Finding {
	available := simd.Available()
	chosen, best := simd.Chosen(), available[len(available)-1]
	text := fmt.Sprintf("%d cores, %s", runtime.GOMAXPROCS(0), chosen)
	if chosen < best {
		text += fmt.Sprintf("; it has %s, but %s is %s", best, simd.Variable, chosen.Setting())
	}
	return Finding{Verdict: OK, Topic: "CPU", Text: text}
}
