package monitor

import (
	"context"
	"fmt"

	"github.com/fftq/fftq/internal/node/fleet"
)

// CheckGPUs checks that CUDA loads on this machine, and runs each GPU's self-test.
func CheckGPUs(ctx context.Context) []Finding {
	tests, err := fleet.SelfTestGPUs(ctx)
	if err != nil {
		return []Finding{findingf(Warning, "GPUs", "workers here will use the CPU: %v", err)}
	}
	findings := []Finding{findingf(OK, "CUDA", "fftq-cuda, the driver and cuFFT all load")}
	for gpu, test := range tests {
		finding := judgeSelfTest(gpu, test)
		if test.UUID != "" {
			finding.Text += fmt.Sprintf(" (bus %s, UUID %s)", test.Bus, test.UUID)
		}
		findings = append(findings, finding)
	}
	return findings
}

func judgeSelfTest(gpu int, test fleet.SelfTest) Finding {
	topic := fmt.Sprint("GPU ", gpu)
	switch {
	case test.Err != nil:
		return findingf(Problem, topic, "%v; look at nvidia-smi, or leave it out with --device", test.Err)
	case test.Info.Watchdog != 0:
		return findingf(OK, topic, "%s passes its self-test; it has a watchdog, so launches aim at %v", test.Info.Device, test.Info.LaunchBudget)
	}
	return findingf(OK, topic, "%s passes its self-test, and has no watchdog", test.Info.Device)
}
