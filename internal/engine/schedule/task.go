package schedule

import (
	"encoding/binary"
	"reflect"
	"strconv"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/program"
)

// Input is one input of a job.
type Input struct {
	Source device.Source
	// Period, if not 0, is how many arrays it has. Array i of the job then reads its array i mod Period.
	Period int
	// Block, if not 0, says that it has Period arrays for each Block arrays of the job.
	Block int
}

// Task is a stage and all the rows that it is to run on: arrays, or their frames.
// Rows are numbered through the whole job, array after array.
type Task struct {
	// Outputs has the memory for each of the program's outputs, for all arrays. A launch gets new memory
	// for an output that has none here, and for its share of a sum if it holds only some frames of an array.
	Outputs [][]byte
	// FixedRows, if not 0, is the size of the launches. Otherwise it follows the device's measured speed.
	FixedRows int
	// LaunchMemory is the most host memory that one launch needs, with its checks.
	LaunchMemory int
	// Done receives each launch once it has run. Calls may overlap.
	Done func(firstRow int, l *device.Launch)

	stage    *program.Stage
	inputs   []Input // by the program's indexes
	shapeKey string  // equal for tasks whose rows take equally long
	rowBytes int
}

// NewTask returns the task of a stage, which reads some of the named inputs. The caller fills in Outputs, and sets Done.
func NewTask(stage *program.Stage, inputs map[string]Input) *Task {
	t := &Task{Outputs: make([][]byte, len(stage.Program.Outputs)), stage: stage, shapeKey: shapeKeyOf(stage.Program)}
	for _, name := range stage.Program.Inputs {
		t.inputs = append(t.inputs, inputs[name])
	}
	t.rowBytes = t.estimateRowBytes()
	return t
}

// shapeKeyOf lists the buffers and the kinds of steps, which decide how long a row takes.
func shapeKeyOf(p *device.Program) string {
	key := append(make([]byte, 0, 256), p.Precision...)
	for _, b := range p.Buffers {
		for _, length := range b.Shape {
			key = binary.AppendVarint(key, int64(length))
		}
		key = strconv.AppendBool(key, b.Complex)
	}
	for _, step := range p.Steps {
		key = append(key, reflect.TypeOf(step).Name()...)
	}
	return string(key)
}

// estimateRowBytes returns what one row moves to and from the device. Frames that
// overlap and are averaged move little, so it is at least a sixth of the row's buffers there.
func (t *Task) estimateRowBytes() int {
	const measurementBytes = 112
	p, grid := t.stage.Program, t.stage.Grid
	moved := measurementBytes
	for _, input := range t.inputs {
		samples := input.Source.Shape.Points()
		if grid.Count > 0 {
			samples = grid.Hop + grid.Length/grid.Count
		}
		moved += samples * input.Source.DType.Size()
	}
	for output := range p.Outputs {
		moved += t.WholeExtent(output).Bytes() / t.RowsPerArray()
	}
	buffers := 0
	for ref := range p.Buffers {
		buffers += p.Bytes(device.Ref(ref))
	}
	return max(moved, buffers/6)
}

// RowsPerArray returns the frames in an array, or 1 if rows are whole arrays.
func (t *Task) RowsPerArray() int { return max(1, t.stage.Grid.Count) }

// WholeExtent returns the extent of all that one array gives to an output.
func (t *Task) WholeExtent(output int) device.Extent {
	p := t.stage.Program
	return p.Writer(output).Extent(p, device.Frames{Count: t.stage.Grid.Count})
}

// fit returns how many of so many rows, from row first on, make a launch: whole arrays, or some frames of one.
func (t *Task) fit(first, rows int) int {
	each := t.RowsPerArray()
	if first%each != 0 || rows < each {
		return min(rows, each-first%each)
	}
	arrays := rows / each
	for _, input := range t.inputs {
		if input.Period > 1 { // a device cannot go back to an input's first array within a launch
			arrays = min(arrays, input.Period-first/each%input.Period)
		}
		if input.Block > 0 {
			arrays = min(arrays, input.Block-first/each%input.Block)
		}
	}
	return arrays * each
}

// launch returns the launch of the rows from first up to end, which fit has allowed.
func (t *Task) launch(first, end int) *device.Launch {
	p, each := t.stage.Program, t.RowsPerArray()
	rows, firstArray := end-first, first/each
	l := &device.Launch{Program: p, Arrays: max(1, rows/each)}
	l.Measurements = device.NewMeasurements(p, l.Arrays, rows)
	for _, input := range t.inputs {
		l.Inputs = append(l.Inputs, input.From(firstArray))
	}
	if t.stage.Grid.Count > 0 {
		t.placeFrames(l, first%each, min(each, rows))
	}

	for output, memory := range t.Outputs {
		extent := p.Writer(output).Extent(p, l.Frames)
		if memory == nil || rows < each && t.stage.Sums != nil {
			l.Outputs = append(l.Outputs, make([]byte, l.Arrays*extent.Bytes()))
			continue
		}
		offset := firstArray*t.WholeExtent(output).Bytes() + extent.First*extent.NumberSize
		l.Outputs = append(l.Outputs, memory[offset:][:l.Arrays*extent.Bytes()])
	}
	return l
}

// From returns the source that the job's arrays read, from one of them on.
func (in Input) From(array int) device.Source {
	if in.Period == 0 {
		return in.Source.From(array)
	}
	own := array % in.Period
	if in.Block > 0 {
		own += array / in.Block * in.Period
	}
	source := in.Source.From(own)
	if in.Period == 1 {
		source.Dist = 0
	}
	return source
}

// placeFrames gives the launch its frames, and cuts its inputs down to the samples that those need.
func (t *Task) placeFrames(l *device.Launch, firstFrame, count int) {
	from, piece := t.stage.Grid.Slice(firstFrame, count)
	l.Frames = device.Frames{Start: piece.Start, Hop: piece.Hop, Count: piece.Count, Position: firstFrame}
	for i := range l.Inputs {
		in := &l.Inputs[i]
		in.Data = in.Data[from*in.Stride*in.DType.Size():]
		in.Shape = device.ShapeOf(piece.Samples)
	}
}
