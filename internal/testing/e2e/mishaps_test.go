package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/fftq/fftq/schema"
)

func (c *chaos) anyWorker() *process { return c.takeWorker(c.random.IntN(len(c.workers))) }

func (c *chaos) takeWorker(i int) *process {
	w := c.workers[i]
	c.workers = slices.Delete(c.workers, i, i+1)
	return w
}

func (c *chaos) killWorker() func() { return c.kill(c.anyWorker()) }

// killPublisher kills a worker between computing a job and storing its result.
// Chance seldom hits that moment, so the stream of results is left to fill up.
func (c *chaos) killPublisher() func() {
	conn := c.dial()
	defer conn.Close()
	tries, err := conn.SubscribeSync("fft.results.default.plain")
	must(c.t, err)
	must(c.t, conn.FlushTimeout(patience))
	c.plain.reading.Lock()
	defer c.plain.reading.Unlock()
	c.release()
	for seen := map[[2]string]bool{}; ; {
		m, err := tries.NextMsg(patience)
		must(c.t, err)
		result, err := schema.DecodeResult(m.Data)
		must(c.t, err)
		try := [2]string{result.Run.Worker, result.ID}
		i := slices.IndexFunc(c.workers, func(w *process) bool {
			return strings.HasSuffix(result.Run.Worker, fmt.Sprint("/", w.cmd.Process.Pid))
		})
		if seen[try] && i >= 0 {
			return c.kill(c.takeWorker(i))
		}
		seen[try] = true
	}
}

func (c *chaos) kill(w *process) func() {
	w.signal(syscall.SIGKILL).wait(-1)
	return func() { c.workers = append(c.workers, c.worker()) }
}

func (c *chaos) terminateWorker() func() {
	w := c.anyWorker().terminate()
	return func() {
		w.wait(0)
		c.workers = append(c.workers, c.worker())
	}
}

// freezeWorker thaws it only once others have done its jobs, which it then does again.
func (c *chaos) freezeWorker() func() {
	w := c.anyWorker().signal(syscall.SIGSTOP)
	return func() {
		c.awaitAnswers(c.released)
		c.workers = append(c.workers, w.signal(syscall.SIGCONT))
	}
}

func (c *chaos) killLeader(kind, consumer string) func() func() {
	return func() func() { return c.killServer(c.leader(kind, consumer)) }
}

func (c *chaos) killAnyServer() func() { return c.killServer(c.nodes[c.random.IntN(len(c.nodes))]) }

func (c *chaos) killServer(n *node) func() {
	c.crash(n)
	return func() { c.boot(n) }
}

func (c *chaos) killAllServers() func() {
	c.restart()
	return func() {}
}
