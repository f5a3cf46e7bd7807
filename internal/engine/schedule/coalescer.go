package schedule

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/fftq/fftq/internal/device"
)

// A launch on a GPU costs a hundred microseconds of driver calls, however small
// it is. So small launches of one program that wait for a lane are coalesced into one.
const (
	maxCoalescedBytes    = 256 << 10 // what each of them may move
	maxCoalescedLaunches = 32
)

// coalescer holds the groups of launches that wait for a lane.
type coalescer struct {
	mu      sync.Mutex
	waiting []*group
	buffers sync.Pool // of *[]byte
}

// group is launches that will run as one.
type group struct {
	members []member
	rows    int

	done chan struct{} // is closed once took and err are set
	took time.Duration
	err  error
}

// member is one job's launch in a group.
type member struct {
	*device.Launch
	standing *standing
}

// coalescableRows returns the most rows in a coalesced launch, or 0 if these rows must have a launch of their own.
// Only whole, packed arrays with one input and one output are coalesced.
func (l *Launcher) coalescableRows(t *Task, rows int) int {
	if l.fallback == nil || t.stage.Grid.Count > 0 || len(t.inputs) != 1 || len(t.Outputs) != 1 {
		return 0
	}
	in := &t.inputs[0].Source
	isPacked := in.Stride == 1 && in.Dist == in.Shape.Points()
	if !isPacked || rows*t.rowBytes > maxCoalescedBytes {
		return 0
	}
	if maxRows, measured := l.sizer.next(t.shapeKey, l.largestLaunch(t)); measured && maxRows >= rows {
		return maxRows
	}
	return 0
}

// runCoalesced runs the launch together with those like it that come before a lane is free.
// Every member waits for a lane in its own account's turn, and the first to get one runs them all.
func (l *Launcher) runCoalesced(ctx context.Context, t *Task, m member, maxRows int) (time.Duration, error) {
	g := l.coalescer.join(m, maxRows)
	turn := l.lanes.acquire(ctx, m.standing, g.done)
	if turn == nil && l.coalescer.leave(g, m) {
		return 0, ctx.Err()
	}
	if turn == nil || !l.coalescer.close(g) {
		if turn != nil {
			l.lanes.release(turn)
		}
		<-g.done
		return g.took, g.err
	}

	g.took, g.err = l.coalescer.run(l.device, g)
	if g.err == nil {
		l.sizer.measured(t.shapeKey, g.rows, g.took)
		l.meter.launched(g.took)
	}
	payers := make([]*standing, len(g.members))
	for i, m := range g.members {
		payers[i] = m.standing
	}
	l.lanes.release(turn, payers...)
	close(g.done)
	return g.took, g.err
}

// join adds the launch to a waiting group, or else starts one.
func (c *coalescer) join(m member, maxRows int) *group {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, g := range c.waiting {
		if len(g.members) < maxCoalescedLaunches && g.rows+m.Rows() <= maxRows && alike(g.members[0].Launch, m.Launch) {
			g.members = append(g.members, m)
			g.rows += m.Rows()
			return g
		}
	}
	g := &group{members: []member{m}, rows: m.Rows(), done: make(chan struct{})}
	c.waiting = append(c.waiting, g)
	return g
}

// leave takes a launch out of its group. It returns false if it is too late for that.
func (c *coalescer) leave(g *group, m member) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.Index(c.waiting, g)
	if i < 0 {
		return false
	}
	g.members = slices.DeleteFunc(g.members, func(other member) bool { return other == m })
	g.rows -= m.Rows()
	if len(g.members) == 0 {
		c.waiting = slices.Delete(c.waiting, i, i+1)
	}
	return true
}

// close lets no more launches join or leave the group. It returns false if the group was closed already.
func (c *coalescer) close(g *group) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.Index(c.waiting, g)
	if i < 0 {
		return false
	}
	c.waiting = slices.Delete(c.waiting, i, i+1)
	return true
}

func alike(a, b *device.Launch) bool {
	p, q := a.Program, b.Program
	x, y := &a.Inputs[0], &b.Inputs[0]
	sameProgram := p.Precision == q.Precision && p.Hashed == q.Hashed && slices.Equal(p.Buffers, q.Buffers) && slices.Equal(p.Steps, q.Steps)
	return sameProgram && x.DType == y.DType && x.Shape == y.Shape && x.Offset == y.Offset && x.Scale == y.Scale
}

// run copies the members' inputs together, runs them as one launch, and hands each member its share.
func (c *coalescer) run(d device.Device, g *group) (time.Duration, error) {
	first := g.members[0].Launch
	if len(g.members) == 1 {
		return d.Run(first)
	}
	input := first.Inputs[0]
	inPerRow := input.Dist * input.DType.Size()
	outPerRow := len(first.Outputs[0]) / first.Rows()

	buffer, _ := c.buffers.Get().(*[]byte)
	if buffer == nil {
		buffer = new([]byte)
	}
	defer c.buffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], g.rows*(inPerRow+outPerRow))
	input.Data = *buffer
	for _, m := range g.members {
		input.Data = append(input.Data, m.Inputs[0].Data[:m.Rows()*inPerRow]...)
	}
	output := (*buffer)[g.rows*inPerRow : g.rows*(inPerRow+outPerRow)]

	all := &device.Launch{
		Program:      first.Program,
		Arrays:       g.rows,
		Inputs:       []device.Source{input},
		Outputs:      [][]byte{output},
		Measurements: device.NewMeasurements(first.Program, g.rows, g.rows),
	}
	took, err := d.Run(all)
	row := 0
	for _, m := range g.members {
		copy(m.Outputs[0], output[row*outPerRow:])
		copy(m.Overflowed, all.Overflowed[row:])
		copyRows(m.Scales, all.Scales, row)
		copyRows(m.Residuals, all.Residuals, row)
		copyRows(m.Checksums, all.Checksums, row)
		copyRows(m.Hashes, all.Hashes, row)
		row += m.Rows()
	}
	return took, err
}

// copyRows fills each list of dst from the same list of src, from row first on.
func copyRows[T any](dst, src [][]T, first int) {
	for i := range dst {
		copy(dst[i], src[i][first:])
	}
}
