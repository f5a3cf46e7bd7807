package e2e

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// liveKinds are the two commands that follow a pipe. Their intervals are one second long.
var liveKinds = map[string]string{
	"every":     "--op psd --every 1s --nperseg 8 --noverlap 0",
	"integrate": "--op spectrogram --integrate 1s --nperseg 8 --noverlap 0",
}

// tones returns seconds of cu8, each with another tone.
func tones(rate, seconds int) (samples []byte) {
	for second := range seconds {
		samples = append(samples, tone(rate, float64(second+1)/64)...)
	}
	return samples
}

// wantOutputOf checks that out.npy is what a file of the samples gives.
func (m *machine) wantOutputOf(samples []byte, flags string) {
	m.t.Helper()
	m.write("whole.cu8", samples)
	m.run(0, strings.Fields("run whole.cu8 -o whole.npy "+flags)...)
	if !bytes.Equal(m.read("out.npy"), m.read("whole.npy")) {
		m.t.Errorf("the output of shape %v differs from a file's, of shape %v",
			parseNPY(m.t, m.read("out.npy")).shape, parseNPY(m.t, m.read("whole.npy")).shape)
	}
}

func TestLivePipeOutlastsAFrozenWorker(t *testing.T) {
	t.Parallel()
	const seconds = 24 // more than are sent at once
	for way, c := range map[string]struct {
		rate      int
		transport string
	}{"call": {8000, "auto"}, "direct": {200000, "auto"}, "stored": {8000, "stored"}} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			s := newSite(newMachine(t), 1).up()
			s.setenv("FFTQ_TRANSPORT=" + c.transport)
			rate := c.rate
			frozen := s.worker("--ack-wait=1h") // so the server never gives its jobs to another
			flags := fmt.Sprint(liveKinds["every"], " --fs ", rate)
			p, radio := s.endlessInput("submit - --format cu8 -o out.npy " + flags)
			samples := tones(rate, seconds)
			_, err := radio.Write(samples[:2*rate])
			must(t, err)
			p.await(p.stdout, `\n`)

			frozen.signal(syscall.SIGSTOP)
			_, err = radio.Write(samples[2*rate:]) // it returns, though no worker answers
			must(t, err)
			must(t, radio.Close())
			s.until(func(ctx context.Context) error {
				workers, err := s.js.Consumer(ctx, streamOf("jobs"), "workers")
				if err == nil && workers.CachedInfo().NumWaiting > 0 {
					err = errors.New("the frozen worker may still get jobs")
				}
				return err
			})
			s.worker()
			p.wait(0)
			s.wantOutputOf(samples, flags)
			if strings.Contains(p.stderr.String(), "reading has stopped") {
				t.Errorf("reading stopped: %s", p)
			}
			s.awaitStream("jobs", holdsNothing)
		})
	}
}

func TestLivePipeSaysWhenReadingStops(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.serve()
	flags := liveKinds["every"] + " --fs 1000"
	p, radio := m.endlessInput("submit - --format cu8 -o out.npy --read-ahead 16KiB " + flags)
	samples := tones(1000, 12)
	_, err := radio.Write(samples)
	must(t, err)
	must(t, radio.Close())
	p.says("reading has stopped after 5 intervals.*--read-ahead")
	m.worker()
	p.wait(0)
	m.wantOutputOf(samples, flags)
}

func TestLiveRunKeepsItsIntervalsAtATimeout(t *testing.T) {
	t.Parallel()
	for kind, flags := range liveKinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.serve()
			m.worker()
			flags += " --fs 1000"
			samples := tones(1000, 1)
			for timeout := 1; ; timeout *= 2 { // on a busy machine, a short one may pass before the first interval
				p, radio := m.endlessInput(fmt.Sprintf("submit - --format cu8 -o out.npy --timeout %ds %s", timeout, flags))
				_, err := radio.Write(samples)
				must(t, err)
				if p.wait(1).says("timed out").stdout.String() != "" {
					p.says("finished have been written: 1")
					break
				}
			}
			m.wantOutputOf(samples, flags)
		})
	}
}

func TestLiveRunKeepsItsIntervalsWhenItsReaderLeaves(t *testing.T) {
	t.Parallel()
	for kind, flags := range liveKinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			flags += " --fs 1000"
			input, radio, err := os.Pipe()
			must(t, err)
			defer input.Close()
			defer radio.Close()
			head, lines, err := os.Pipe()
			must(t, err)
			defer lines.Close()
			cmd := m.command(strings.Fields("run - --format cu8 -o out.npy " + flags)...)
			cmd.Stdin = input
			cmd.Stdout = lines
			p := m.launch(cmd)

			samples := tones(1000, 2)
			halves := slices.Collect(slices.Chunk(samples, len(samples)/2))
			_, err = radio.Write(halves[0])
			must(t, err)
			_, err = bufio.NewReader(head).ReadString('\n')
			must(t, err)
			must(t, head.Close())
			_, err = radio.Write(halves[1])
			must(t, err)
			p.wait(1).says("finished have been written: 2")
			m.wantOutputOf(samples, flags)
		})
	}
}

func TestLiveRunKeepsItsIntervalsWhenCancelled(t *testing.T) {
	t.Parallel()
	for kind, flags := range liveKinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := newSite(newMachine(t), 1).up()
			s.worker()
			flags += " --fs 1000"
			p, radio := s.endlessInput("submit - --format cu8 -o out.npy " + flags)
			samples := tones(1000, 3)
			_, err := radio.Write(samples)
			must(t, err)
			p.await(p.stdout, `(.+\n){3}`)

			var batch struct{ ID string }
			s.until(func(context.Context) error {
				return json.Unmarshal([]byte(s.run(0, "batches", "--json").stdout.String()), &batch)
			})
			s.run(0, "cancel", batch.ID)
			p.wait(1).says("finished have been written: 3", "cancelled")
			s.wantOutputOf(samples, flags)
		})
	}
}
