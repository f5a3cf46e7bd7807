package op

import "github.com/fftq/fftq/internal/sample"

// InBytes returns the size of one array of the main input.
func (t *Task) InBytes() int { return sample.Product(t.Input.DType.Size(), t.In...) }

// SampleElements returns the elements in one of the samples that Grid counts. It is 1 unless the input is frames of bins.
func (t *Task) SampleElements() int {
	if t.Op.ReadsFrames {
		return t.In[1]
	}
	return 1
}

// OutBytes returns the size of one array's output.
func (t *Task) OutBytes() int { return sample.Product(t.OutType.Size(), t.Out...) }

// OutRange returns the bytes of an array's output that some frames give. With a Group, they must begin one.
func (t *Task) OutRange(firstFrame, frames int) (offset, bytes int) {
	group, perFrame := max(1, t.Group), max(1, t.outPerFrame)
	first := firstFrame / group * perFrame
	end := min(divideUp(firstFrame+frames, group)*perFrame, t.Out[0])
	rowBytes := t.OutBytes() / t.Out[0]
	return first * rowBytes, (end - first) * rowBytes
}

// MetricBytes returns the size of one array's metrics: its status, and a double for each error.
func (t *Task) MetricBytes() int {
	bytes := 1
	if t.Roundtrip {
		bytes += 16
	}
	if t.Checksum {
		bytes += 8
	}
	return bytes
}

func divideUp(n, by int) int { return (n + by - 1) / by }
