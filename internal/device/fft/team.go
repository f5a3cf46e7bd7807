package fft

import (
	"runtime"
	"sync"
)

// parallelPoints is the smallest array that is spread over goroutines.
const parallelPoints = 1 << 20

// workersFor returns how many goroutines an array of these lengths may use.
// It is fixed when the plan is made, as the length of scratch depends on it.
func workersFor(dims []int) int {
	if product(dims) < parallelPoints {
		return 1
	}
	return runtime.GOMAXPROCS(0)
}

// divide gives the workers either to the loop over count lines of length n or,
// if one line is large enough to use them, to the line. Never to both.
func divide(workers, count, n int) (loop, each int) {
	if n > maxStockham || count == 1 {
		return 1, workers
	}
	return min(workers, count), 1
}

// spread gives each worker a range of count items and an equal part of scratch,
// and waits for them. A closure passed here is allocated, so callers with one
// worker do the work directly.
func spread[T Float](workers, count int, scratch []cx[T], work func(lo, hi int, scratch []cx[T])) {
	var wg sync.WaitGroup
	each := len(scratch) / workers
	for i := range workers {
		wg.Go(func() { work(count*i/workers, count*(i+1)/workers, scratch[i*each:][:each]) })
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
