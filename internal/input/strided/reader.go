package strided

import (
	"context"
	"io"
	"math"
	"os"
	"slices"
)

// limits are what choose among the ways to reorder a file.
type limits struct {
	tile   int // bytes reordered at a time
	window int // the same during a pass, few enough to stay in the processor's cache
	run    int // the fewest bytes that are worth a call
	passes int // over the file; more would cost more than a temporary file
}

// A Reader gives a stored array's samples in C order. It is not safe for concurrent use.
//
// Samples that are in order are read straight into the caller's buffer. Others
// are reordered one tile of consecutive output at a time, if such a tile lies
// in long runs in the file. Where it does not, as with long interleaved
// channels, a few channels take one pass each, and more go through a temporary file.
type Reader struct {
	ctx    context.Context
	file   io.ReaderAt
	start  int64
	axes   []Axis
	size   int
	limits limits

	inOrder bool
	left    int // bytes not yet given
	scratch *os.File
	err     error

	tile             tile
	across           int // the axis that a pass reads whole to keep one index of, or -1
	in, out, pending []byte
}

// NewReader reads the array of size-byte samples that axes describe from start on.
// A file that ends early gives an error that is neither io.EOF nor io.ErrUnexpectedEOF.
func NewReader(ctx context.Context, file io.ReaderAt, start int64, axes []Axis, size int) *Reader {
	return &Reader{
		ctx: ctx, file: file, start: start, axes: simplify(axes), size: size,
		limits:  limits{tile: 16 << 20, window: 128 << 10, run: 512, passes: 4},
		inOrder: InOrder(axes, size), left: Count(axes) * size, across: -1,
	}
}

// Read returns the next bytes. p may end within a sample.
func (r *Reader) Read(p []byte) (int, error) {
	if r.err == nil && r.left == 0 {
		r.err = io.EOF
	}
	n := 0
	if r.err == nil {
		n, r.err = r.read(p)
		r.left -= n
	}
	if r.err != nil || r.left == 0 {
		r.Close()
	}
	return n, r.err
}

// Close frees the temporary file, if there is one. Reading to the end does so too.
func (r *Reader) Close() error {
	if r.scratch == nil {
		return nil
	}
	f := r.scratch
	r.scratch = nil
	return f.Close()
}

func (r *Reader) read(p []byte) (int, error) {
	if !r.inOrder && r.tile.shape == nil && !r.plan() {
		if err := r.reorderOnDisk(); err != nil {
			return 0, err
		}
	}
	if r.inOrder {
		p = p[:min(len(p), r.left)]
		if err := ReadFull(r.file, p, r.start); err != nil {
			return 0, err
		}
		r.start += int64(len(p))
		return len(p), nil
	}
	if len(r.pending) == 0 {
		if err := r.load(r.tile.clip(r.axes)); err != nil {
			return 0, err
		}
		r.pending = r.out
		r.tile.advance(r.axes)
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

// output returns the axes as they lie in the result.
func (r *Reader) output() []Axis {
	shape := make([]int, len(r.axes))
	for i, a := range r.axes {
		shape[i] = a.Len
	}
	return Axes(shape, r.size, false)
}

// plan chooses tiles of consecutive output, and reports whether there are any that are cheap to read.
func (r *Reader) plan() bool {
	r.tile = firstTile(len(r.axes)).grow(r.output(), r.limits.tile/r.size)
	if run, _ := r.tile.run(r.axes, r.size); run >= r.limits.run || r.tile.count() == Count(r.axes) {
		return true
	}
	r.tile = firstTile(len(r.axes)).grow(r.output(), r.limits.window/r.size)
	r.across = fastestFirst(r.axes)[0]
	run, _ := r.widen(r.tile).run(r.axes, r.size)
	return run >= r.limits.run && r.axes[r.across].Len <= r.limits.passes
}

// widen returns what is read from the file for t.
func (r *Reader) widen(t tile) tile {
	if r.across >= 0 {
		t = t.clone()
		t.start[r.across], t.shape[r.across] = 0, r.axes[r.across].Len
	}
	return t
}

// load leaves the samples of t in r.out, in C order.
func (r *Reader) load(t tile) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	wide := r.widen(t)
	r.in, r.out = resize(r.in, wide.count()*r.size), resize(r.out, t.count()*r.size)
	err := wide.transfer(r.in, r.axes, r.size, func(piece []byte, off int) error {
		return ReadFull(r.file, piece, r.start+int64(off))
	})
	if err != nil {
		return err
	}
	held, first, stride := make([]Axis, len(r.axes)), 0, r.size
	for _, i := range fastestFirst(r.axes) {
		held[i] = Axis{t.shape[i], stride}
		first += (t.start[i] - wide.start[i]) * stride
		stride *= wide.shape[i]
	}
	Copy(r.out, r.in[first:], held, r.size)
	return nil
}

// reorderOnDisk writes the result to a temporary file, in tiles that have long
// runs in both files, and goes on from there.
func (r *Reader) reorderOnDisk() (err error) {
	if r.scratch, err = Scratch(); err != nil {
		return err
	}
	room, output := r.limits.tile/r.size, r.output()
	all := firstTile(len(r.axes)).grow(r.axes, int(math.Sqrt(float64(room)))).grow(output, room)
	r.across = -1
	for more := true; more; more = all.advance(r.axes) {
		t := all.clip(r.axes)
		if err := r.load(t); err != nil {
			return err
		}
		err := t.transfer(r.out, output, r.size, func(piece []byte, off int) error {
			_, err := r.scratch.WriteAt(piece, int64(off))
			return ScratchError(err)
		})
		if err != nil {
			return err
		}
	}
	r.file, r.start, r.inOrder, r.in, r.out = r.scratch, 0, true, nil, nil
	return nil
}

func resize(p []byte, n int) []byte { return slices.Grow(p[:0], n)[:n] }
