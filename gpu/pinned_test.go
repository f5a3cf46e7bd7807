//go:build cuda

package gpu

import (
	"slices"
	"testing"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/schema"
)

func pinnedBuffer(t *testing.T, g *card, bytes int) []byte {
	t.Helper()
	buffer, release := g.PinnedBuffer(bytes)
	if buffer == nil {
		t.Fatalf("there is no pinned buffer of %d bytes", bytes)
	}
	t.Cleanup(release)
	return buffer
}

func TestPinnedMemoryGivesTheSameAnswer(t *testing.T) {
	g := openCard(t)
	job := noise(500, 1000)
	want := onGPU(t, engine.New(g, cpu.New(), engine.Options{}), job)

	in := pinnedBuffer(t, g, len(job.Input.Data))
	out := pinnedBuffer(t, g, len(job.Input.Data))
	copy(in, job.Input.Data)
	job.Input.Data = in
	result, err := engine.New(g, cpu.New(), engine.Options{}).Run(t.Context(), job, out)
	if err != nil {
		t.Fatal(err)
	}
	if result.Status != schema.OK || !slices.Equal(device.View[float64](out), want) {
		t.Errorf("the status is %s, or the output differs", result.Status)
	}
	if !g.pinned.contains(out[1:]) || g.pinned.contains(device.Bytes(want)) {
		t.Error("the pool does not tell its own memory from ordinary memory")
	}
}

// Pinned data and data that is too large to stage are copied directly, and the rest is staged. One launch may have both.
func TestStagedAndDirectCopiesInOneLaunch(t *testing.T) {
	const (
		ordinary = 100_001
		pinned   = 70_001
		huge     = maxLaunchBytes/4 + 1
	)
	g := openCard(t)
	memory := func(t *testing.T, points int) []byte {
		if points == pinned {
			return pinnedBuffer(t, g, 4*points)
		}
		return make([]byte, 4*points)
	}
	for name, lengths := range map[string][]int{
		"staged first": {ordinary, pinned, ordinary, huge},
		"direct first": {huge, ordinary, pinned, ordinary},
		"none staged":  {pinned, huge},
	} {
		t.Run(name, func(t *testing.T) {
			// The program copies each input to the output of the same index.
			p := &device.Program{Precision: sample.Single}
			l := &device.Launch{Program: p, Arrays: 1}
			for i, points := range lengths {
				shape := device.ShapeOf(points)
				buffer := p.Buffer(shape, false)
				p.Inputs = append(p.Inputs, "in")
				p.Outputs = append(p.Outputs, "out")
				p.Steps = append(p.Steps,
					device.Load{Dst: buffer, Input: i},
					device.Store{Output: i, Src: buffer, Scale: 1, Rescale: device.ByScaleOf(i)},
				)
				samples := device.View[float32](memory(t, points))
				for j := range samples {
					samples[j] = float32(j + 1000*i)
				}
				l.Inputs = append(l.Inputs, device.Packed(device.Bytes(samples), sample.Float32, shape))
				l.Outputs = append(l.Outputs, memory(t, points))
			}
			l.Measurements = device.NewMeasurements(p, 1, 1)
			if _, err := g.Run(l); err != nil {
				t.Fatal(err)
			}
			for i, output := range l.Outputs {
				if !slices.Equal(output, l.Inputs[i].Data) {
					t.Errorf("output %d differs from its input", i)
				}
			}
		})
	}
}
