package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/fftq/fftq/schema"
)

// chaosWorker is a worker with a link of its own. One that replaces it gets the same link and flags.
type chaosWorker struct {
	*process
	link  *wire
	flags []string
}

func (c *chaos) startWorker(link *wire, flags []string) {
	c.workers = append(c.workers, &chaosWorker{process: c.worker(flags...), link: link, flags: flags})
}

func (c *chaos) anyWorker() *chaosWorker { return c.takeWorker(c.random.IntN(len(c.workers))) }

func (c *chaos) takeWorker(i int) *chaosWorker {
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
		i := slices.IndexFunc(c.workers, func(w *chaosWorker) bool {
			return strings.HasSuffix(result.Run.Worker, fmt.Sprint("/", w.cmd.Process.Pid))
		})
		if seen[try] && i >= 0 {
			return c.kill(c.takeWorker(i))
		}
		seen[try] = true
	}
}

func (c *chaos) kill(w *chaosWorker) func() {
	w.signal(syscall.SIGKILL).wait(-1)
	return func() { c.startWorker(w.link, w.flags) }
}

func (c *chaos) terminateWorker() func() {
	w := c.anyWorker()
	w.terminate()
	return func() {
		w.wait(0)
		c.startWorker(w.link, w.flags)
	}
}

// freezeWorker thaws it only once others have done its jobs, which it then does again.
func (c *chaos) freezeWorker() func() {
	w := c.anyWorker()
	w.signal(syscall.SIGSTOP)
	return func() {
		c.awaitAnswers(c.released)
		w.signal(syscall.SIGCONT)
		c.workers = append(c.workers, w)
	}
}

// harmWorkerLink harms the link to the servers and to the producers. It mends it only once others have done the worker's jobs.
func (c *chaos) harmWorkerLink(state linkState) func() func() {
	return func() func() {
		link := c.workers[c.random.IntN(len(c.workers))].link
		link.set(state)
		return func() {
			c.awaitAnswers(c.released)
			link.set(linkGood)
		}
	}
}

// deadenWorkerLink stalls a link for longer than the 18 s after which a worker gives it up.
func (c *chaos) deadenWorkerLink() func() {
	link := c.workers[c.random.IntN(len(c.workers))].link
	link.set(linkStalled)
	dead := time.After(20 * time.Second)
	return func() {
		<-dead
		link.set(linkGood)
	}
}

func (c *chaos) slowProducerLink() func() {
	c.producerLink.set(linkSlow)
	return func() { c.producerLink.set(linkGood) }
}

// interruptProducerLink lasts up to 4 s. After 10 s, workers would rightly remove the producers' jobs.
func (c *chaos) interruptProducerLink(state linkState) func() func() {
	return func() func() {
		c.producerLink.set(state)
		mended := make(chan struct{})
		time.AfterFunc(time.Duration(c.random.Int64N(int64(4*time.Second))), func() {
			c.producerLink.set(linkGood)
			close(mended)
		})
		return func() { <-mended }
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
