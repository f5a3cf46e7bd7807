package dashboard

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fftq/fftq/internal/node/child"
	"github.com/fftq/fftq/internal/node/monitor"
	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// scene shows a memory one report each second, on a clock of its own. A test changes the report in between.
type scene struct {
	t      *testing.T
	memory *memory
	now    time.Time
	report monitor.Report
	status *Status
}

// newScene has the queue "q", and a working GPU on each of so many machines.
func newScene(t *testing.T, machines int) *scene {
	s := &scene{t: t, memory: newMemory("nats://server"), now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	s.report.Queues = []*queue.Survey{{Name: "q", Streams: map[string]*queue.StreamSurvey{"jobs": {}}}}
	for i := range machines {
		s.report.Workers = append(s.report.Workers, workingGPU(fmt.Sprint("m", i)))
	}
	s.pass(time.Second)
	return s
}

func workingGPU(host string) monitor.Worker {
	return monitor.Worker{
		Host: host, Process: "first on " + host, Label: "gpu0", Engine: "cuda", Device: "model", Queues: []string{"q"},
		Ready: true, BytesPerSecond: 1e9, BusyShare: 0.9, SaysFarewell: true,
	}
}

func (s *scene) pass(d time.Duration) {
	for range d / time.Second {
		s.now = s.now.Add(time.Second)
		s.status = s.memory.update(&s.report, s.now)
		s.report.Farewells = nil
	}
}

func (s *scene) worker(i int) *monitor.Worker { return &s.report.Workers[i] }

func (s *scene) remove(i int) { s.report.Workers = slices.Delete(s.report.Workers, i, i+1) }

func (s *scene) incident(code, cause string) child.Incident {
	return child.Incident{Time: s.now, Code: code, Cause: cause, Arrays: 2}
}

// wantHealth takes a pattern for each problem.
func (s *scene) wantHealth(level Level, problems ...string) {
	s.t.Helper()
	health := s.status.Health
	matches := func(p Problem, pattern string) bool { return regexp.MustCompile(pattern).MatchString(p.Text) }
	if health.Level != level || !slices.EqualFunc(health.Problems, problems, matches) {
		s.t.Fatalf("got %+v, want %s with %q", health, level, problems)
	}
}

// wantStates takes the workers in their order, as in "m1 lost, m0 working".
func (s *scene) wantStates(want string) {
	s.t.Helper()
	var states []string
	for _, w := range s.status.Workers {
		states = append(states, w.Host+" "+w.State)
	}
	if got := strings.Join(states, ", "); got != want {
		s.t.Fatalf("got %q, want %q", got, want)
	}
}

func TestAFleetIsWellOnlyIfAWorkerIsSeen(t *testing.T) {
	newScene(t, 1).wantHealth(Well)
	s := newScene(t, 0)
	s.wantHealth(Unknown)
	s.report.WorkersError = "denied"
	s.pass(time.Second)
	s.wantHealth(Unknown)
	if s.status.Queues[0].Workers != nil {
		t.Errorf("workers that cannot be seen are counted: %+v", s.status.Queues[0])
	}
}

func TestAVanishedWorkerIsLostUntilItReturns(t *testing.T) {
	s := newScene(t, 2)
	s.remove(1)
	s.pass(time.Second)
	s.wantStates("m0 working, m1 silent")
	s.wantHealth(Well)
	s.pass(silenceLimit)
	s.wantStates("m1 lost, m0 working")
	s.wantHealth(Trouble, "^m1 gpu0 vanished")

	again := workingGPU("m1")
	again.Process = "second"
	s.report.Workers = append(s.report.Workers, again)
	s.pass(time.Second)
	s.wantStates("m1 working, m0 working")
	s.wantHealth(Warning, "^m1 gpu0 is back")
	s.pass(doubtLasts)
	s.wantHealth(Well)
}

func TestTheDevicesOfALostMachineAreOneProblem(t *testing.T) {
	s := newScene(t, 1)
	second := workingGPU("m0")
	second.Label = "gpu1"
	s.report.Workers = append(s.report.Workers, second)
	s.pass(time.Second)
	s.report.Workers = nil
	s.pass(2 * silenceLimit)
	s.wantHealth(Trouble, `^m0 \(2 devices\) vanished`)
	s.pass(lostStays)
	s.wantStates("")
}

func TestHowAWorkerEndsDecidesTheVerdict(t *testing.T) {
	s := newScene(t, 4)
	s.worker(1).SaysFarewell = false
	s.pass(time.Second)
	s.report.Farewells = []monitor.Farewell{{Process: s.worker(2).Process}, {Process: s.worker(3).Process, Error: "no disk"}}
	s.report.Workers = s.report.Workers[:1]
	s.pass(2 * silenceLimit)
	s.wantStates("m3 broken, m1 gone, m0 working, m2 stopped")
	s.wantHealth(Trouble, "^m3 gpu0 takes no jobs: no disk", "^m1 gpu0 no longer answers")
}

func TestWhatCountsAgainstADevice(t *testing.T) {
	fail := func(code schema.Code) func(*scene) {
		return func(s *scene) { s.worker(0).RecentFailures = []child.Incident{s.incident(string(code), "the cause")} }
	}
	flag := func(status schema.ArrayStatus) func(*scene) {
		return func(s *scene) {
			s.worker(0).RecentFlagged = []child.Incident{s.incident(child.Flagged, status.String())}
		}
	}
	for name, c := range map[string]struct {
		change    func(*scene)
		level     Level
		problems  []string
		incidents int
	}{
		"it does not open": {func(s *scene) { s.worker(0).Ready, s.worker(0).Problem = false, "off the bus" }, Trouble, []string{"takes no jobs: off the bus"}, 0},
		"a long launch":    {func(s *scene) { s.worker(0).WatchdogMS, s.worker(0).LongestLaunchMS = 2000, 1200 }, Warning, []string{"1200 ms.*2000 ms"}, 0},
		"a device's error": {fail(schema.DeviceError), Warning, []string{"failed a job: the cause"}, 1},
		"a restart":        {fail(child.WorkerEnded), Warning, []string{"started again after: the cause"}, 1},
		"a wrong answer":   {flag(schema.OverTolerance), Warning, []string{"flagged arrays"}, 1},
		"a NaN":            {flag(schema.NotFinite), Well, nil, 1},
		"a large job":      {fail(schema.TooLarge), Well, nil, 1},
		"a cancelled job":  {fail(schema.Cancelled), Well, nil, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 2)
			c.change(s)
			s.pass(3 * time.Second)
			s.wantHealth(c.level, c.problems...)
			if len(s.status.Incidents) != c.incidents || c.incidents > 0 && s.status.Incidents[0].Count != 1 {
				t.Errorf("got the incidents %+v, want %d, each counted once", s.status.Incidents, c.incidents)
			}
		})
	}
}

func TestRepeatsAreOneIncidentWhateverTheWorkersClock(t *testing.T) {
	for _, skew := range []time.Duration{-48 * time.Hour, 0, 48 * time.Hour} {
		s := newScene(t, 1)
		for range 3 {
			incident := s.incident(child.Flagged, "the cause")
			incident.Time = incident.Time.Add(skew)
			s.worker(0).RecentFlagged = child.KeepLatest(s.worker(0).RecentFlagged, incident)
			s.pass(2 * time.Second)
		}
		if got := s.status.Incidents; len(got) != 1 || got[0].Count != 3 || got[0].Arrays != 6 || s.now.Sub(got[0].Time).Abs() > 2*time.Second {
			t.Errorf("with a clock that is %s off, at %s: got %+v", skew, s.now, got)
		}
		s.pass(incidentStays)
		if len(s.status.Incidents) > 0 {
			t.Errorf("with a clock that is %s off, an old incident stays", skew)
		}
	}
}

func TestADeviceIsSlowOnlyBesideItsLikeAndWithWork(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(*scene)
		problem string
	}{
		"busy":               {func(*scene) {}, "^m0 gpu0 is slow: 100 MB/s, where others of its kind do 1.0 GB/s.*heat"},
		"waiting, with work": {func(s *scene) { s.worker(0).BusyShare, s.report.Queues[0].Backlog = 0.1, 3 }, "^m0 gpu0 is slow.*network"},
		"finishing nothing": {func(s *scene) {
			s.worker(0).BytesPerSecond, s.worker(0).BusyShare, s.report.Queues[0].Backlog = 0, 0, 3
		}, "^m0 gpu0 is slow: 0 B/s"},
		"waiting for work":    {func(s *scene) { s.worker(0).BusyShare, s.report.Queues[0].Backlog = 0.1, 2 }, ""},
		"of another model":    {func(s *scene) { s.worker(0).Device = "older" }, ""},
		"with a smaller duty": {func(s *scene) { s.worker(0).Limits = &monitor.Limits{Duty: 0.1} }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 3)
			s.worker(0).BytesPerSecond = 1e8
			c.change(s)
			s.pass(slowFor)
			s.wantHealth(Well)
			s.pass(time.Second)
			if c.problem != "" {
				s.wantHealth(Warning, c.problem)
				s.worker(0).BytesPerSecond = 9e8
				s.pass(time.Second)
			}
			s.wantHealth(Well)
		})
	}
}

func TestWhatCountsAgainstAQueue(t *testing.T) {
	s := newScene(t, 1)
	q := s.report.Queues[0]
	q.Backlog = 3
	s.pass(stallLimit)
	s.wantHealth(Warning, "^Queue q has 3 jobs, and its workers have finished none for 2 minutes")
	s.worker(0).Jobs++
	s.pass(time.Second)
	s.wantHealth(Well)

	q.Streams["jobs"].Fullness = 1
	q.Streams["results"] = &queue.StreamSurvey{Fullness: 0.95, MaxBytes: 1 << 20}
	s.pass(time.Second)
	s.wantHealth(Warning, "^Queue q is nearly full of results")
	q.Problem = "the disk is full"
	s.pass(time.Second)
	s.wantHealth(Trouble, "^Queue q is stalled: the disk is full", "nearly full")

	s = newScene(t, 0)
	s.report.Queues[0].Backlog = 1
	s.report.Attendance = map[string]queue.Attendance{"q": queue.NoWorker}
	s.pass(time.Second)
	s.wantHealth(Trouble, "^Queue q has 1 job and no worker")
	s.report.Attendance["q"] = queue.AnsweringWorkers // as one inside another program does
	s.pass(time.Second)
	s.wantHealth(Unknown)

	s.report.WorkersError = "denied"
	s.report.Attendance["q"] = queue.SilentWorkers
	s.pass(time.Second)
	s.wantHealth(Warning, "^Queue q has 1 job, and none of its workers answers")
}

func TestTimeWithoutTheServerIsAGapAndBlamesNoWorker(t *testing.T) {
	s := newScene(t, 2)
	s.report.Queues[0].Backlog = 3
	s.pass(time.Second)
	gathered := s.now

	s.now = s.now.Add(stallLimit)
	s.status = s.memory.loseServer(errors.New("it is away"), s.now)
	s.wantHealth(Trouble, "it is away")
	if s.status.Connected || !s.status.Gathered.Equal(gathered) {
		t.Errorf("old figures pass as new: connected %v, gathered %s", s.status.Connected, s.status.Gathered)
	}

	s.remove(1) // it has not reconnected yet
	s.pass(reconnectGrace - time.Second)
	s.wantHealth(Well)
	speeds := s.status.SpeedHistory
	if speeds[historyPoints-10] != nil || *speeds[historyPoints-1] != 1e9 {
		t.Error("want no speed for the time without the server, and one worker's now")
	}
	s.pass(time.Second)
	s.wantHealth(Trouble, "^m1 gpu0 vanished")
}

func TestABatchEndsOnlyWhenAWholeListLacksIt(t *testing.T) {
	s := newScene(t, 1)
	s.report.Batches = []monitor.Batch{{ID: "a", State: monitor.Running, Progress: new(0.5), SecondsLeft: new(9.0)}}
	s.pass(time.Second)
	s.report.Batches = nil
	s.report.BatchesError = "no answer"
	s.pass(time.Second)
	if len(s.status.Batches) > 0 {
		t.Errorf("with no list, got %+v", s.status.Batches)
	}
	s.report.BatchesError = ""
	s.pass(time.Second)
	if b := s.status.Batches[0]; b.State != Ended || b.Progress != nil || b.SecondsLeft != nil || !b.Ended.Equal(s.now) {
		t.Errorf("got %+v", b)
	}
	s.pass(endedBatchStays)
	if len(s.status.Batches) > 0 {
		t.Errorf("it stays: %+v", s.status.Batches)
	}
}

func TestNothingGrowsOverDaysOfChange(t *testing.T) {
	s := newScene(t, 1)
	sizeAfter := func(minutes int) int {
		for range minutes {
			s.now = s.now.Add(time.Minute - time.Second)
			name := s.now.Format("021504")
			s.report.Workers = []monitor.Worker{workingGPU(name)}
			s.worker(0).RecentFailures = []child.Incident{s.incident(string(schema.DeviceError), name)}
			s.report.Queues[0].Name = name
			s.report.Batches = []monitor.Batch{{ID: name, State: monitor.Running}}
			s.pass(time.Second)
		}
		data, err := json.Marshal(s.status)
		natstest.Must(t, err)
		return len(data) + len(s.memory.queues) + len(s.memory.batches) + len(s.memory.roster.records)
	}
	if early, late := sizeAfter(2*60), sizeAfter(48*60); late != early {
		t.Errorf("its size was %d after two hours, and is %d two days later", early, late)
	}
}

func TestABurstOfLostWorkersIsBounded(t *testing.T) {
	s := newScene(t, maxAbsent+50)
	s.report.Workers = nil
	s.pass(2 * silenceLimit)
	if len(s.status.Workers) != maxAbsent || len(s.status.Incidents) != maxIncidents {
		t.Errorf("it keeps %d workers and %d incidents", len(s.status.Workers), len(s.status.Incidents))
	}
}
