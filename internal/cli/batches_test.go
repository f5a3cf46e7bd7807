package cli

import (
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/node/monitor"
)

func TestTimeLeftIsRoundedAsAnEstimate(t *testing.T) {
	for seconds, want := range map[float64]string{0.2: "1s", 600: "10m0s", 3600: "1h0m", 65794.9: "18h17m", 1e300: "8760h0m"} {
		if got := formatTimeLeft(seconds); got != want {
			t.Errorf("%v s: got %s, want %s", seconds, got, want)
		}
	}
}

func TestBatchLineHasTheCauseWithoutItsAdvice(t *testing.T) {
	var out strings.Builder
	err := printBatches(&out, []monitor.Batch{{Input: "night", Cause: "too_large: the job needs 1 GiB; raise --memory"}})
	if err != nil || !strings.HasSuffix(out.String(), "night (too_large: the job needs 1 GiB)\n") {
		t.Errorf("got %q and %v", out.String(), err)
	}
}
