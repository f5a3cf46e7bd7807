package cli

import (
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

// console is standard error. While it shows a progress bar, lines go above the bar.
type console struct {
	file *os.File
	// latest is the last bar to start, shown or not. It needs no lock, which a blocked terminal could hold for ever.
	latest atomic.Pointer[progressBar]

	mu       sync.Mutex
	progress *mpb.Progress // nil while no bar is shown
	batchID  string        // is shown beside a bar, unless it is ""
}

func (c *console) Write(line []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.progress != nil {
		return c.progress.Write(line)
	}
	return c.file.Write(line)
}

func (c *console) setBatchID(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.batchID = id
}

// progressSoFar returns the bytes of the latest bar, or zeros if none has started.
func (c *console) progressSoFar() (done, total int) {
	bar := c.latest.Load()
	if bar == nil {
		return 0, 0
	}
	return int(bar.doneBytes.Load()), bar.totalBytes
}

// aboveBar returns a writer to use in place of w while a bar is shown. That is the
// console if both go to a terminal, where w would write over the bar. Otherwise it is w.
func (c *console) aboveBar(w io.Writer) io.Writer {
	if file, ok := w.(*os.File); ok && isTerminal(file) && isTerminal(c.file) {
		return c
	}
	return w
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// barDelay is how long work runs before its bar appears, so that quick work does not flash one.
const barDelay = 400 * time.Millisecond

// progressBar shows the bytes done so far. It appears only on a terminal, and only after start.
type progressBar struct {
	console *console
	timer   *time.Timer // makes the bar appear; nil if it never will

	totalBytes int
	doneBytes  atomic.Int64

	// The console's lock guards these.
	bar   *mpb.Bar // nil until it appears
	ended bool
}

func (c *console) newBar() *progressBar { return &progressBar{console: c} }

// start makes the bar appear after barDelay.
func (b *progressBar) start(totalBytes int) {
	b.totalBytes = totalBytes
	b.console.latest.Store(b)
	if !isTerminal(b.console.file) {
		return
	}
	started := time.Now()
	b.timer = time.AfterFunc(barDelay, func() { b.show(totalBytes, started) })
}

func (b *progressBar) show(totalBytes int, started time.Time) {
	c := b.console
	c.mu.Lock()
	defer c.mu.Unlock()
	if b.ended {
		return
	}
	ending := " left"
	if c.batchID != "" {
		ending += "  " + c.batchID
	}
	c.progress = mpb.New(mpb.WithOutput(c.file), mpb.WithWidth(30))
	b.bar = c.progress.AddBar(int64(totalBytes),
		mpb.BarRemoveOnComplete(),
		mpb.PrependDecorators(decor.Percentage(decor.WC{W: 5})),
		mpb.AppendDecorators(
			decor.Counters(decor.SizeB1000(0), "% .1f of % .1f, "),
			decor.NewAverageSpeed(decor.SizeB1000(0), "% .0f, ", started),
			decor.NewAverageETA(decor.ET_STYLE_GO, started, nil),
			decor.Name(ending),
		),
	)
	b.bar.SetCurrent(b.doneBytes.Load())
}

func (b *progressBar) advance(bytes int) {
	b.console.mu.Lock()
	defer b.console.mu.Unlock()
	done := b.doneBytes.Add(int64(bytes))
	if b.bar != nil {
		b.bar.SetCurrent(done)
	}
}

// end removes the bar, or keeps it from appearing.
func (b *progressBar) end() {
	if b.timer == nil {
		return
	}
	b.timer.Stop()
	c := b.console
	c.mu.Lock()
	defer c.mu.Unlock()
	b.ended = true
	if c.progress != nil {
		b.bar.Abort(true)
		c.progress.Wait()
		c.progress = nil
	}
}
