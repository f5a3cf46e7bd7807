package engine_test

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/schema"
)

// weighed is a CPU of one lane that collects garbage around each launch. What was live at one collection,
// plus all that is allocated until the next, bounds the peak between them however the collector is timed.
type weighed struct {
	device.Device
	last runtime.MemStats
	peak uint64
}

func (d *weighed) weigh() {
	var now runtime.MemStats
	runtime.ReadMemStats(&now)
	d.peak = max(d.peak, d.last.HeapAlloc+now.TotalAlloc-d.last.TotalAlloc)
	runtime.GC()
	runtime.GC() // this one empties the pools
	runtime.ReadMemStats(&d.last)
}

func (d *weighed) Run(l *device.Launch) (time.Duration, error) {
	d.weigh()
	defer d.weigh()
	return d.Device.Run(l)
}

// filled returns an array of one byte. Floats of 1s are tiny, and so take the way that needs most memory.
func filled(dtype schema.DType, shape ...int) schema.Array {
	size := dtype.Size()
	for _, length := range shape {
		size *= length
	}
	return schema.Array{DType: dtype, Shape: shape, Data: bytes.Repeat([]byte{1}, size)}
}

func hungryJobs() []*schema.Job {
	const prime, smooth = 50_021, 1 << 16
	c64, f32, i8 := schema.Complex64, schema.Float32, schema.Int8
	chebwin := schema.Window{Name: "chebwin", Parameter: 80}
	zigzag := schema.Array{DType: i8, Shape: []int{4 * smooth}, Data: bytes.Repeat([]byte{0, 9}, 2*smooth)}
	pair := func(job *schema.Job) *schema.Job {
		job.Params.Reference = 1
		return job
	}
	return []*schema.Job{
		{Op: schema.FFT, Input: filled(c64, 2, prime)},
		{Op: schema.FFT, Input: filled(c64, 2, smooth)},
		{Op: schema.FFT, Input: filled(c64, prime), Verify: schema.VerifyOff},
		{Op: schema.FFT, Input: filled(i8, 20_000, 2)},
		{Op: schema.FFT, Input: filled(i8, 2), N: []int{prime}, Precision: schema.Double},
		{Op: schema.FFT, Input: filled(c64, 5003, 20), Rank: 2},
		{Op: schema.FFT, Input: filled(c64, smooth), Params: schema.Params{Value: "phase", Shift: true}},
		{Op: schema.FFT, Input: filled(c64, smooth), Params: schema.Params{DB: true, Shift: true, Peaks: 3}},
		{Op: schema.FFT, Input: filled(c64, 4096), Params: schema.Params{Filters: new(filled(i8, 64, 4096))}},
		{Op: schema.IFFT, Input: filled(schema.Complex128, 3*prime)},
		{Op: schema.RFFT, Input: filled(f32, prime)},
		{Op: schema.RFFT, Input: filled(f32, 40, 40, 41), Rank: 3},
		{Op: schema.IRFFT, Input: filled(schema.CInt8, prime+1)},
		{Op: schema.IRFFT, Input: filled(c64, smooth+1)},
		{Op: schema.Hilbert, Input: filled(f32, prime)},
		{Op: schema.Hilbert, Input: filled(f32, smooth)},
		{Op: schema.PSD, Input: filled(c64, 3*prime), Params: schema.Params{NPerSeg: prime}},
		{Op: schema.PSD, Input: filled(f32, 2, 8*smooth), Params: schema.Params{NPerSeg: smooth, Detrend: "linear", DB: true}},
		{Op: schema.PSD, Input: filled(f32, smooth), Params: schema.Params{NPerSeg: smooth, Window: chebwin}},
		{Op: schema.PSD, Input: filled(f32, 8*smooth), Params: schema.Params{Average: "median"}},
		{Op: schema.PSD, Input: filled(i8, smooth), Params: schema.Params{NPerSeg: 4, Average: "max"}},
		{Op: schema.Spectrogram, Input: filled(f32, smooth), Params: schema.Params{NPerSeg: 8192, FS: 48e3, Bands: "mel,64"}},
		{Op: schema.Spectrogram, Input: filled(c64, 4*smooth), Params: schema.Params{Integrate: 1000}},
		{Op: schema.STFT, Input: filled(f32, 2*smooth), Params: schema.Params{Value: "phase"}},
		{Op: schema.ISTFT, Input: filled(c64, 2000, 129)},
		{Op: schema.ISTFT, Input: filled(c64, 3, smooth/2+1), Params: schema.Params{NPerSeg: smooth}},
		pair(&schema.Job{Op: schema.CSD, Input: filled(c64, 2, 2*smooth), Params: schema.Params{NPerSeg: smooth}}),
		pair(&schema.Job{Op: schema.Coherence, Input: filled(f32, 3, 4*smooth), Params: schema.Params{NPerSeg: smooth}}),
		pair(&schema.Job{Op: schema.Transfer, Input: filled(f32, 2, 2*smooth), Params: schema.Params{NPerSeg: smooth, WithCoherence: true}}),
		{Op: schema.Convolve, Input: filled(c64, 2*smooth), Params: schema.Params{Kernel: new(filled(i8, 20_000))}},
		{Op: schema.Convolve, Input: filled(f32, 10), Params: schema.Params{Kernel: new(filled(i8, prime))}},
		{Op: schema.Convolve, Input: filled(f32, 4, 200, 200), Rank: 2, Params: schema.Params{Kernel: new(filled(i8, 150, 20)), Mode: "valid"}},
		{Op: schema.Correlate, Input: zigzag, Params: schema.Params{Kernel: new(filled(i8, 1)), Threshold: new(1.0), Distance: 2}},
		{Op: schema.Matmul, Input: filled(c64, 4, 500), Params: schema.Params{Matrix: new(filled(i8, 500, 300))}},
		{Op: schema.Resample, Input: filled(f32, 100), Params: schema.Params{Up: 4001, Down: 3}},
		{Op: schema.Resample, Input: filled(f32, 2*smooth), Params: schema.Params{Up: 1, Down: 2000}},
		{Op: schema.Resample, Input: filled(c64, smooth), Params: schema.Params{Up: 3, Down: 2, Tune: new(0.1)}},
	}
}

func TestMemoryBoundsEveryOperation(t *testing.T) {
	untested := op.Names(nil)
	for i, job := range hungryJobs() {
		untested = slices.DeleteFunc(untested, func(name string) bool { return name == string(job.Op) })
		name := fmt.Sprintf("job %d, %s of %v", i, job.Op, job.Input.Shape)
		d := &weighed{Device: cpu.NewWithin(cpu.Options{Lanes: 1})}
		// So small a limit leaves no spare memory, and the checks of one launch end before the next begins.
		e := engine.New(d, d, engine.Options{MemoryBytes: 8 << 10})
		sizes, err := e.Validate(job)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}

		d.weigh()
		before := d.last.HeapAlloc
		d.peak = 0
		if _, err := e.Run(t.Context(), job, nil); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		d.weigh()
		peak, bound := int(d.peak-before), e.Memory(&sizes)
		t.Logf("%s: the bound is %.2f times the peak of %d", name, float64(bound)/float64(peak), peak)
		if peak > bound || bound > 8*peak {
			t.Errorf("%s took up to %d bytes, and its bound is %d", name, peak, bound)
		}
	}
	if len(untested) > 0 {
		t.Errorf("no job tests %v", untested)
	}
}

// crowded has eight lanes, and counts the launches that overlap.
type crowded struct {
	device.Device
	mu            sync.Mutex
	running, most int
}

func (d *crowded) Info() device.Info { return device.Info{Engine: "cpu", Lanes: 8, LaunchBytes: 1} }

func (d *crowded) Run(l *device.Launch) (time.Duration, error) {
	d.add(1)
	defer d.add(-1)
	<-time.After(time.Millisecond)
	return d.Device.Run(l)
}

func (d *crowded) add(launches int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.running += launches
	d.most = max(d.most, d.running)
}

func TestLanesWaitForScratchMemory(t *testing.T) {
	for _, c := range []struct{ memory, least, most int }{{1 << 20, 1, 1}, {24 << 20, 2, 5}, {1 << 30, 8, 8}} {
		synctest.Test(t, func(t *testing.T) {
			d := &crowded{Device: cpu.New()}
			mustRun(t, engine.New(d, d, engine.Options{MemoryBytes: c.memory}), noiseJob(16, 10_007), "cpu")
			if d.most < c.least || d.most > c.most {
				t.Errorf("with %d bytes, %d launches overlapped; want %d to %d", c.memory, d.most, c.least, c.most)
			}
		})
	}
}

func TestAJobThatRunsAloneTakesNoSpareMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &crowded{Device: cpu.New()}
		_, err := engine.New(d, d, engine.Options{MemoryBytes: 1 << 30}).RunAlone(t.Context(), noiseJob(16, 10_007), nil)
		if err != nil || d.most != 1 {
			t.Errorf("%d launches overlapped, and the error is %v", d.most, err)
		}
	})
}

func TestAConvolutionIsTheSameWithAnySpareCapacity(t *testing.T) {
	host := cpu.New()
	e := engine.New(host, host, engine.Options{})
	for _, arrays := range []int{1, 2} {
		job := noiseJob(arrays, 3000)
		job.Op = schema.Convolve
		job.Params.Kernel = new(filled(schema.Int8, 9))
		want, err := e.Run(t.Context(), job, nil)
		if err != nil {
			t.Fatal(err)
		}
		size := len(want.Output.Data)
		for _, spare := range []int{0, 8, size} {
			buf := bytes.Repeat([]byte{0xff}, size+spare)
			got, err := e.Run(t.Context(), job, buf[:size])
			if err != nil || got.Status != schema.OK || !bytes.Equal(got.Output.Data, want.Output.Data) || !bytes.Equal(buf[:size], want.Output.Data) {
				t.Errorf("%d arrays with %d spare bytes gave another output, or %v", arrays, spare, err)
			}
			if storedInPlace := spare > 0 && buf[size+3] != 0xff; storedInPlace != (arrays == 1 && spare == size) {
				t.Errorf("%d arrays with %d spare bytes: stored in place is %v", arrays, spare, storedInPlace)
			}
		}
	}
}
