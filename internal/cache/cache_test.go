package cache_test

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/fftq/fftq/internal/cache"
)

func TestLeastRecentlyUsedValuesGo(t *testing.T) {
	var built, released []string
	c := cache.New[string](10, func(v string) { released = append(released, v) })
	for _, step := range []struct {
		key             string
		bytes           int
		built, released []string
		held            int
	}{
		{"a", 4, []string{"a"}, nil, 4},
		{"b", 6, []string{"b"}, nil, 10},
		{"a", 4, nil, nil, 10},
		{"c", 1, []string{"c"}, []string{"b"}, 5},
		{"over the bound", 11, []string{"over the bound"}, []string{"a", "c"}, 11},
		{"a", 4, []string{"a"}, []string{"over the bound"}, 4},
	} {
		built, released = nil, nil
		got, err := c.Get(step.key, func() (string, int, error) {
			built = append(built, step.key)
			return step.key, step.bytes, nil
		})
		if got != step.key || err != nil || !slices.Equal(built, step.built) || !slices.Equal(released, step.released) || c.Bytes() != step.held {
			t.Fatalf("got %q, %v; built %q, released %q and holds %d; want %+v", got, err, built, released, c.Bytes(), step)
		}
	}
	released = nil
	c.Clear()
	if c.Bytes() != 0 || !slices.Equal(released, []string{"a"}) {
		t.Errorf("Clear released %q and left %d bytes", released, c.Bytes())
	}
}

func TestFailureIsNotKept(t *testing.T) {
	c := cache.New[int, int](10, nil)
	failure := errors.New("no room")
	if _, err := c.Get(1, func() (int, int, error) { return 0, 5, failure }); !errors.Is(err, failure) || c.Bytes() != 0 {
		t.Errorf("got %v with %d bytes held, want the failure and none", err, c.Bytes())
	}
	if got, err := c.Get(1, func() (int, int, error) { return 7, 5, nil }); got != 7 || err != nil {
		t.Errorf("the second try gave %d, %v", got, err)
	}
}

func TestValueIsMadeOnce(t *testing.T) {
	const keys = 1000
	c := cache.New[int, int](keys, nil)
	var built atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for key := range keys {
				got, _ := c.Get(key, func() (int, int, error) {
					built.Add(1)
					runtime.Gosched() // lets the others ask for the same key
					return -key, 1, nil
				})
				if got != -key {
					t.Errorf("key %d gave %d", key, got)
				}
			}
		})
	}
	group.Wait()
	if built.Load() != keys {
		t.Errorf("%d values were made for %d keys", built.Load(), keys)
	}
}

// constant returns a build that gives a value of one byte.
func constant(value int) func() (int, int, error) {
	return func() (int, int, error) { return value, 1, nil }
}

func TestSlowBuildHoldsUpOnlyItsOwnKey(t *testing.T) {
	for name, c := range map[string]struct {
		outcome error
		want    int // what the second caller for the slow key gets
	}{
		"it succeeds": {nil, 1},
		"it fails":    {errors.New("no server"), 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				values := cache.New[string, int](10, nil)
				outcome := make(chan error)
				go func() { _, _ = values.Get("slow", func() (int, int, error) { return 1, 1, <-outcome }) }()
				synctest.Wait()

				second := make(chan int, 1)
				go func() {
					value, _ := values.Get("slow", constant(2))
					second <- value
				}()
				if got, err := values.Get("other", constant(3)); got != 3 || err != nil {
					t.Errorf("the other key gave %d, %v", got, err)
				}
				synctest.Wait()
				outcome <- c.outcome
				if got := <-second; got != c.want {
					t.Errorf("the second caller got %d, want %d", got, c.want)
				}
			})
		})
	}
}

func TestBuildMayGetAnotherKey(t *testing.T) {
	c := cache.New[string, int](10, nil)
	got, err := c.Get("outer", func() (int, int, error) {
		inner, err := c.Get("inner", constant(1))
		return inner + 1, 1, err
	})
	if got != 2 || err != nil || c.Bytes() != 2 {
		t.Errorf("got %d, %v, with %d bytes held", got, err, c.Bytes())
	}
}
