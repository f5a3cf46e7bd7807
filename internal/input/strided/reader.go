package strided

import (
	"context"
	"io"
	"math"
	"os"
	"slices"
)

// A method is a way to get an array's samples out of its file in C order.
type method int

const (
	// undecided lasts until the first Read.
	undecided method = iota
	// direct reads samples that are in order straight into the caller's buffer.
	direct
	// byTiles reads one tile of consecutive output at a time, and reorders it in
	// memory. It needs each tile to lie in long runs in the file.
	byTiles
	// byPasses is for a few long, interleaved channels. It reads the whole
	// file once for each channel, and keeps only that channel's samples.
	byPasses
	// viaTempFile is for all other arrays. It writes the whole array in C order
	// to a temporary file, and then reads that directly.
	viaTempFile
)

// limits decide which method a Reader uses.
type limits struct {
	tileBytes     int // reordered at a time
	passTileBytes int // the same for byPasses: few enough to stay in the processor's cache
	minRunBytes   int // the shortest read from the file that is worth a system call
	maxPasses     int // more would cost more than a temporary file
}

// A Reader gives a stored array's samples in C order. It is not safe for concurrent use.
type Reader struct {
	ctx    context.Context
	file   io.ReaderAt
	offset int64 // of the first sample; when reading directly, of the next byte
	axes   []Axis
	size   int // bytes in a sample
	limits limits

	method      method
	channelAxis int      // for byPasses: the axis that is interleaved
	tempFile    *os.File // for viaTempFile
	next        tile     // for byTiles and byPasses: the tile to load next

	stored    []byte // one tile, as the file has it
	reordered []byte // that tile in C order
	unread    []byte // the end of reordered, which Read has not yet returned
	remaining int    // bytes of the array that Read has not yet returned
	err       error
}

// NewReader reads an array that begins at the offset start. axes describe it, and each sample has size bytes.
// A file that ends early gives an error that is neither io.EOF nor io.ErrUnexpectedEOF.
func NewReader(ctx context.Context, file io.ReaderAt, start int64, axes []Axis, size int) *Reader {
	return &Reader{
		ctx:       ctx,
		file:      file,
		offset:    start,
		axes:      simplify(axes),
		size:      size,
		limits:    limits{tileBytes: 16 << 20, passTileBytes: 128 << 10, minRunBytes: 512, maxPasses: 4},
		remaining: Count(axes) * size,
	}
}

// Read returns the next bytes. p may end within a sample.
func (r *Reader) Read(p []byte) (int, error) {
	if r.err == nil && r.remaining == 0 {
		r.err = io.EOF
	}
	n := 0
	if r.err == nil {
		n, r.err = r.read(p)
		r.remaining -= n
	}
	if r.err != nil || r.remaining == 0 {
		r.Close()
	}
	return n, r.err
}

// Close frees the temporary file, if there is one. Reading to the end does so too.
func (r *Reader) Close() error {
	if r.tempFile == nil {
		return nil
	}
	f := r.tempFile
	r.tempFile = nil
	return f.Close()
}

func (r *Reader) read(p []byte) (int, error) {
	if r.method == undecided {
		r.chooseMethod()
		if r.method == viaTempFile {
			if err := r.reorderIntoTempFile(); err != nil {
				return 0, err
			}
		}
	}
	if r.method == direct || r.method == viaTempFile {
		return r.readDirectly(p)
	}
	return r.readFromTiles(p)
}

// chooseMethod sets the cheapest method that suits the array, and the first tile if that method has tiles.
func (r *Reader) chooseMethod() {
	if InOrder(r.axes, r.size) {
		r.method = direct
		return
	}
	rank, output := len(r.axes), r.outputAxes()

	r.next = firstTile(rank).grow(output, r.limits.tileBytes/r.size)
	if r.next.count() == Count(r.axes) || r.hasLongRuns(r.next) {
		r.method = byTiles
		return
	}

	r.next = firstTile(rank).grow(output, r.limits.passTileBytes/r.size)
	r.channelAxis = fastestFirst(r.axes)[0]
	if r.axes[r.channelAxis].Len <= r.limits.maxPasses && r.hasLongRuns(r.withAllChannels(r.next)) {
		r.method = byPasses
		return
	}
	r.method = viaTempFile
}

// outputAxes describes the array as it lies in the output: packed, in C order.
func (r *Reader) outputAxes() []Axis { return Axes(Shape(r.axes), r.size, false) }

// hasLongRuns reports whether t can be read from the file in few system calls.
func (r *Reader) hasLongRuns(t tile) bool {
	runBytes, _ := t.runs(r.axes, r.size)
	return runBytes >= r.limits.minRunBytes
}

// withAllChannels extends t over the whole of the interleaved axis.
func (r *Reader) withAllChannels(t tile) tile {
	t = t.clone()
	t.start[r.channelAxis] = 0
	t.shape[r.channelAxis] = r.axes[r.channelAxis].Len
	return t
}

func (r *Reader) readDirectly(p []byte) (int, error) {
	p = p[:min(len(p), r.remaining)]
	if err := ReadFull(r.file, p, r.offset); err != nil {
		return 0, err
	}
	r.offset += int64(len(p))
	return len(p), nil
}

func (r *Reader) readFromTiles(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if err := r.load(r.next.clip(r.axes)); err != nil {
			return 0, err
		}
		r.unread = r.reordered
		r.next.advance(r.axes)
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// load puts the samples of the wanted tile into r.reordered, in C order.
func (r *Reader) load(wanted tile) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	fetched := wanted
	if r.method == byPasses {
		fetched = r.withAllChannels(wanted)
	}
	r.stored = resize(r.stored, fetched.count()*r.size)
	err := fetched.eachRun(r.stored, r.axes, r.size, func(run []byte, offset int) error {
		return ReadFull(r.file, run, r.offset+int64(offset))
	})
	if err != nil {
		return err
	}

	// r.stored is packed, with its axes in the file's order. Work out where the wanted samples are in it.
	axes := make([]Axis, len(r.axes))
	first, stride := 0, r.size
	for _, i := range fastestFirst(r.axes) {
		axes[i] = Axis{Len: wanted.shape[i], Stride: stride}
		first += (wanted.start[i] - fetched.start[i]) * stride
		stride *= fetched.shape[i]
	}
	r.reordered = resize(r.reordered, wanted.count()*r.size)
	Copy(r.reordered, r.stored[first:], axes, r.size)
	return nil
}

// reorderIntoTempFile writes the whole array in C order to a temporary file, and makes that the file to read.
func (r *Reader) reorderIntoTempFile() (err error) {
	r.tempFile, err = Scratch()
	if err != nil {
		return err
	}
	write := func(run []byte, offset int) error {
		_, err := r.tempFile.WriteAt(run, int64(offset))
		return ScratchError(err)
	}

	// A tile that is about square has long runs in both files.
	output := r.outputAxes()
	maxSamples := r.limits.tileBytes / r.size
	side := int(math.Sqrt(float64(maxSamples)))
	next := firstTile(len(r.axes)).grow(r.axes, side).grow(output, maxSamples)
	for {
		t := next.clip(r.axes)
		if err := r.load(t); err != nil {
			return err
		}
		if err := t.eachRun(r.reordered, output, r.size, write); err != nil {
			return err
		}
		if !next.advance(r.axes) {
			break
		}
	}

	r.file, r.offset = r.tempFile, 0
	r.stored, r.reordered = nil, nil
	return nil
}

func resize(p []byte, n int) []byte { return slices.Grow(p[:0], n)[:n] }
