package worker

import (
	"fmt"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/transport/queue"
)

func TestPassedOver(t *testing.T) {
	of := func(name string, jobs int) queue.Group { return queue.Group{Name: name, Jobs: jobs} }
	first := standing{Group: of("first", 100), served: 1, isDelivered: true, isFirst: true}
	crowd := []standing{first, {Group: of("attached.small", 5)}}
	for i := range 10 * maxTurns {
		crowd = append(crowd, standing{Group: of(fmt.Sprint("a", i), 1)})
	}
	for name, c := range map[string]struct {
		standings []standing
		count     int
		neediest  string
	}{
		"alone":                         {standings: []standing{{Group: of("only", 100)}}},
		"alone, with a job put off":     {[]standing{{Group: queue.Group{Name: "only", HasLoose: true}}}, 1, "only"},
		"interleaved, with even shares": {standings: []standing{first, {Group: of("b", 9), served: 0.9, isDelivered: true}}},
		"interleaved, with less":        {[]standing{first, {Group: of("b", 9), served: 0.5, isUnderServed: true, isDelivered: true}}, 1, "b"},
		"behind, even if ahead in time": {[]standing{first, {Group: of("b", 9), served: 2}}, 1, "b"},
		"the least served goes first":   {[]standing{first, {Group: of("b", 1), served: 0.5}, {Group: of("c", 9)}}, 2, "c"},
		"a batch among single jobs":     {crowd, maxTurns, "attached.small"},
	} {
		passed := passedOver(c.standings)
		if len(passed) != c.count || c.count > 0 && passed[0].Name != c.neediest {
			t.Errorf("%s: got %v", name, passed)
		}
	}
}

func TestTurnOutlastsAPauseOfItsProducer(t *testing.T) {
	const name = "attached.small"
	start := time.Unix(0, 0)
	ts := turns{}
	ts.update([]standing{{Group: queue.Group{Name: name}}}, &queue.Backlog{Groups: map[string]queue.Group{name: {}}}, start)
	if wait := ts[name].nextTry.Sub(start); wait <= watchInterval {
		t.Errorf("the first try comes after %v, before the other workers have looked", wait)
	}
	ts.update(nil, &queue.Backlog{}, start.Add(turnOutlasts/2))
	if len(ts) != 1 {
		t.Error("the turn ended with its last job")
	}
	ts.update(nil, &queue.Backlog{}, start.Add(turnOutlasts))
	if len(ts) != 0 {
		t.Error("the turn has not ended")
	}
}
