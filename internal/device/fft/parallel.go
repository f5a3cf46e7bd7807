package fft

import (
	"runtime"
	"sync"
)

// minParallelPoints is the smallest array that several goroutines work on.
const minParallelPoints = 1 << 20

// goroutinesFor returns how many goroutines an array of these lengths may use.
// The number is fixed when the plan is made, because the length of scratch depends on it.
func goroutinesFor(dims []int) int {
	if product(dims) < minParallelPoints {
		return 1
	}
	return runtime.GOMAXPROCS(0)
}

// assignGoroutines decides how count transforms of length n use the goroutines. Usually the loop over
// the transforms gets them. If there is one transform, or each is very long, the transform gets them instead.
func assignGoroutines(goroutines, count, n int) (forLoop, forEach int) {
	if n > maxStockham || count == 1 {
		return 1, goroutines
	}
	return min(goroutines, count), 1
}

// inParallel splits count items among the goroutines, gives each an equal part of scratch, and waits
// for them. The closure passed here is allocated, so a caller with one goroutine does the work itself.
func inParallel[T Float](goroutines, count int, scratch []cx[T], work func(lo, hi int, scratch []cx[T])) {
	var wg sync.WaitGroup
	each := len(scratch) / goroutines
	for i := range goroutines {
		lo, hi := count*i/goroutines, count*(i+1)/goroutines
		wg.Go(func() { work(lo, hi, scratch[i*each:][:each]) })
	}
	wg.Wait()
}

func product(dims []int) int {
	n := 1
	for _, d := range dims {
		n *= d
	}
	return n
}
