package producer

import "testing"

func TestTimeLeftForgetsTheWaitForAWorker(t *testing.T) {
	var g speedGauge
	if left := g.secondsLeft(99, 0, 100); left != nil {
		t.Errorf("got %v s with no progress", *left)
	}
	for _, step := range []struct {
		seconds float64
		done    int
		want    float64
	}{{100, 25, 300}, {101, 50, 2}, {102, 50, 4}} {
		if left := g.secondsLeft(step.seconds, step.done, 100); *left != step.want {
			t.Errorf("after %v s, got %v s left, want %v", step.seconds, *left, step.want)
		}
	}
}
