//go:build cuda

package gpu

import (
	"errors"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/fftq/fftq/internal/device"
)

// lane carries one launch's data to the GPU and back.
type lane struct {
	ownStream cu.Stream
	stream    cu.Stream // for this launch's copies: ownStream, or the compute stream

	uploaded, started, ended cu.Event
	// A thread spins while it waits for the first, which answers soonest, and sleeps while it waits for the second.
	downloadedSoon, downloadedLater cu.Event

	staging pinnedMemory // the inputs on their way up, and then the measurements and outputs on their way down
	in      deviceMemory
	out     deviceMemory // the measurements, and then the outputs
}

// newLane makes a lane. On a desktop, where launches are long and the cores are the user's, it never spins.
func newLane(desktop bool) (*lane, error) {
	l := &lane{}
	var errs [6]error
	sleeping := cu.DisableTiming | cu.BlockingSyncEvent
	spinning := cu.DisableTiming
	if desktop {
		spinning = sleeping
	}
	l.ownStream, errs[0] = cu.MakeStream(cu.NonBlocking)
	l.uploaded, errs[1] = cu.MakeEvent(cu.DisableTiming)
	l.started, errs[2] = cu.MakeEvent(cu.DefaultEvent)
	l.ended, errs[3] = cu.MakeEvent(cu.DefaultEvent)
	l.downloadedSoon, errs[4] = cu.MakeEvent(spinning)
	l.downloadedLater, errs[5] = cu.MakeEvent(sleeping)
	return l, errors.Join(errs[:]...)
}

func (l *lane) close() error {
	l.staging.free()
	l.in.free()
	l.out.free()
	return errors.Join(l.ownStream.Destroy(),
		cu.DestroyEvent(&l.uploaded), cu.DestroyEvent(&l.started), cu.DestroyEvent(&l.ended),
		cu.DestroyEvent(&l.downloadedSoon), cu.DestroyEvent(&l.downloadedLater))
}

// reserve makes the lane's memory large enough for a launch.
func (l *lane) reserve(q *quota, lay *layout) error {
	return errors.Join(
		l.in.reserve(q, lay.inBytes),
		l.out.reserve(q, lay.outBytes),
		l.staging.reserve(max(lay.stagedUpBytes, lay.stagedDownBytes)),
	)
}

// upload queues one copy for each of the launch's inputs, and the clearing of its measurements.
func (l *lane) upload(launch *device.Launch, lay *layout) error {
	for i, in := range lay.inputs {
		if in.bytes == 0 {
			continue
		}
		data := l.packed(launch.Inputs[i], in)
		err := cu.MemcpyHtoDAsync(l.in.ptr+cu.DevicePtr(in.offset), unsafe.Pointer(&data[0]), int64(in.bytes), l.stream)
		if err != nil {
			return err
		}
	}
	return cu.MemsetD8Async(l.out.ptr, 0, int64(lay.measurements.bytes), l.stream)
}

// packed returns an input's bytes as they will lie on the GPU.
func (l *lane) packed(src device.Source, in inputLayout) []byte {
	var data []byte
	switch {
	case in.staged:
		data = l.staging.data[in.stagingOffset:][:in.bytes]
	case in.gathered:
		data = make([]byte, in.bytes)
	default:
		return src.Data[:in.bytes]
	}
	if in.gathered {
		gather(data, src)
	} else {
		copy(data, src.Data[:in.bytes])
	}
	return data
}

// gather fills dst with the source's first arrays, with no gaps.
func gather(dst []byte, src device.Source) {
	size := src.DType.Size()
	// An array is some runs of neighbouring bytes.
	runs, runBytes := src.Shape.Points(), size
	if src.Stride == 1 {
		runs, runBytes = 1, size*src.Shape.Points()
	}
	for array := 0; len(dst) > 0; array++ {
		for i := range runs {
			start := (array*src.Dist + i*src.Stride) * size
			copy(dst, src.Data[start:][:runBytes])
			dst = dst[runBytes:]
		}
	}
}

// download waits for the launch's work, and fills its outputs and measurements.
func (l *lane) download(launch *device.Launch, lay *layout) error {
	if err := l.queueCopyDown(l.staging.data[:lay.stagedDownBytes], 0); err != nil {
		return err
	}
	for i, out := range lay.outputs {
		if out.staged {
			continue
		}
		if err := l.queueCopyDown(launch.Outputs[i], out.offset); err != nil {
			return err
		}
	}
	// While a large launch runs, the cores are needed to bring in the samples of the next.
	const largeBytes = 4 << 20
	downloaded := &l.downloadedSoon
	if lay.inBytes+lay.outBytes >= largeBytes {
		downloaded = &l.downloadedLater
	}
	if err := downloaded.Record(l.stream); err != nil {
		return err
	}
	if err := downloaded.Synchronize(); err != nil {
		return err
	}

	lay.measurements.read(&launch.Measurements, l.staging.data)
	for i, out := range lay.outputs {
		if out.staged {
			copy(launch.Outputs[i], l.staging.data[out.offset:])
		}
	}
	return nil
}

func (l *lane) queueCopyDown(dst []byte, offset int) error {
	return cu.MemcpyDtoHAsync(unsafe.Pointer(&dst[0]), l.out.ptr+cu.DevicePtr(offset), int64(len(dst)), l.stream)
}
