//go:build cuda

package gpu

import "github.com/fftq/fftq/internal/device"

// layout says where a launch's data lies in a lane's memory, and how it is copied.
//
// Data is staged, that is, copied through the lane's pinned memory, because the
// driver copies ordinary memory more slowly and before its call returns. Data
// that is pinned already is not staged, and nor is more than maxLaunchBytes.
type layout struct {
	inputs       []inputLayout
	measurements measurementLayout // at the start of the lane's out
	outputs      []outputLayout

	inBytes, outBytes int // what the lane's in and out must hold
	stagedUpBytes     int
	stagedDownBytes   int // the start of the lane's out: the measurements and the staged outputs
}

type inputLayout struct {
	offset, bytes int  // in the lane's in
	dist          int  // elements from one array to the next on the GPU, where the stride is 1
	gathered      bool // whether the host must first pack the arrays
	staged        bool
	stagingOffset int
}

type outputLayout struct {
	offset int // in the lane's out and, if the output is staged, in its staging too
	staged bool
}

func layOut(launch *device.Launch, pinned *pinnedPool) *layout {
	lay := &layout{measurements: layOutMeasurements(launch)}
	lay.placeInputs(launch, pinned)
	lay.placeOutputs(launch, pinned)
	return lay
}

func (lay *layout) placeInputs(launch *device.Launch, pinned *pinnedPool) {
	lay.inputs = make([]inputLayout, len(launch.Inputs))
	for i, src := range launch.Inputs {
		points := src.Shape.Points()
		hasGaps := src.Dist > points && launch.Arrays > 1
		in := inputLayout{offset: aligned(lay.inBytes), dist: src.Dist, gathered: src.Stride != 1 || hasGaps}
		if in.gathered && src.Dist != 0 {
			in.dist = points
		}
		in.bytes = ((launch.Arrays-1)*in.dist + points) * src.DType.Size()
		lay.inBytes = in.offset + in.bytes

		in.stagingOffset = aligned(lay.stagedUpBytes)
		fits := in.stagingOffset+in.bytes <= maxLaunchBytes
		in.staged = fits && (in.gathered || !pinned.contains(src.Data))
		if in.staged {
			lay.stagedUpBytes = in.stagingOffset + in.bytes
		}
		lay.inputs[i] = in
	}
}

// placeOutputs puts the staged outputs right after the measurements, so that one copy fetches them all.
func (lay *layout) placeOutputs(launch *device.Launch, pinned *pinnedPool) {
	lay.outputs = make([]outputLayout, len(launch.Outputs))
	end := lay.measurements.bytes
	for i, output := range launch.Outputs {
		offset := aligned(end)
		if offset+len(output) <= maxLaunchBytes && !pinned.contains(output) {
			lay.outputs[i] = outputLayout{offset: offset, staged: true}
			end = offset + len(output)
		}
	}
	lay.stagedDownBytes = end
	for i, output := range launch.Outputs {
		if !lay.outputs[i].staged {
			lay.outputs[i].offset = aligned(end)
			end = lay.outputs[i].offset + len(output)
		}
	}
	lay.outBytes = end
}
