package live

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fftq/fftq/schema"
)

// radio gives so many intervals, one each second, and then end.
func radio(count int, end error) Input {
	read := 0
	return Input{IntervalBytes: 1 << 20, ReadAhead: DefaultReadAhead, Next: func() (*schema.Job, error) {
		if read == count {
			return nil, end
		}
		<-time.After(time.Second)
		read++
		return &schema.Job{ID: strconv.Itoa(read - 1)}, nil
	}}
}

// fleet answers each attempt after the time that delay gives.
type fleet struct {
	delay func(id string, attempt int) time.Duration

	mu                 sync.Mutex
	attempts           map[string]int
	copies, mostAtOnce int // the copies under way
}

func (f *fleet) do(ctx context.Context, job *schema.Job) (*schema.Result, error) {
	<-time.After(time.Millisecond) // by then an attempt that was withdrawn for this one has returned
	f.mu.Lock()
	attempt := f.attempts[job.ID]
	f.attempts[job.ID]++
	isCopy := min(attempt, 1)
	f.copies += isCopy
	f.mostAtOnce = max(f.mostAtOnce, f.copies)
	f.mu.Unlock()
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.copies -= isCopy
	}()
	select {
	case <-time.After(f.delay(job.ID, attempt)):
		return &schema.Result{ID: job.ID}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// compute checks that count results are written, each once and in order. It returns the number of attempts.
func (f *fleet) compute(t *testing.T, in Input, count int, wantErr error) (attempts int) {
	t.Helper()
	f.attempts = map[string]int{}
	written := 0
	err := Read(t.Context(), in).Compute(t.Context(), f.do, func(number int, job *schema.Job, result *schema.Result) error {
		if number != written || job.ID != strconv.Itoa(number) || result.ID != job.ID {
			t.Errorf("write %d got number %d, job %s and result %s", written, number, job.ID, result.ID)
		}
		written++
		return nil
	})
	if !errors.Is(err, wantErr) || written != count {
		t.Errorf("got %d results and %v, want %d and %v", written, err, count, wantErr)
	}
	if f.mostAtOnce > 1 {
		t.Errorf("%d copies were under way at once", f.mostAtOnce)
	}
	for _, n := range f.attempts {
		attempts += n
	}
	return attempts
}

func TestLateIntervalsAreSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lost := map[string]int{"0": 1, "3": 2, "4": 1, "9": 1} // the attempts that a frozen worker gets
		f := &fleet{delay: func(id string, attempt int) time.Duration {
			if attempt < lost[id] {
				return time.Hour
			}
			return 10 * time.Millisecond
		}}
		began := time.Now()
		if attempts := f.compute(t, radio(10, io.EOF), 10, nil); attempts != 15 {
			t.Errorf("got %d attempts, want 15", attempts)
		}
		if took := time.Since(began); took > 12*time.Second {
			t.Errorf("10 s of input took %v", took)
		}
	})
}

func TestSlowFleetIsNotFlooded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fleet{delay: func(string, int) time.Duration { return time.Minute }}
		// Only the first interval is copied, at 3, 9, 21 and 45 s. Its answer shows what is usual.
		if attempts := f.compute(t, radio(100, io.EOF), 100, nil); attempts != 104 {
			t.Errorf("got %d attempts, want 104", attempts)
		}
	})
}

func TestReadErrorComesAfterEarlierResults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fleet{delay: func(string, int) time.Duration { return 2 * time.Second }}
		f.compute(t, radio(3, io.ErrUnexpectedEOF), 3, io.ErrUnexpectedEOF)
	})
}

func TestReadingStopsAtTheLimitAndSaysSoOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := radio(60, io.EOF)
		in.ReadAhead = 40 * (in.IntervalBytes + bookkeepingBytes)
		var stops [][2]int
		in.OnFull = func(read, waiting int) { stops = append(stops, [2]int{read, waiting}) }
		var reads atomic.Int64
		next := in.Next
		in.Next = func() (*schema.Job, error) {
			reads.Add(1)
			return next()
		}
		f := &fleet{delay: func(string, int) time.Duration { return time.Hour }}
		time.AfterFunc(time.Hour/2, func() {
			if got := reads.Load(); got != 40 {
				t.Errorf("%d intervals were read before the first answer, want 40", got)
			}
		})
		f.compute(t, in, 60, nil)
		if want := [][2]int{{40, 40}}; !slices.Equal(stops, want) {
			t.Errorf("got the stops %v, want %v", stops, want)
		}
	})
}
