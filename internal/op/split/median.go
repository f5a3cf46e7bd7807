package split

import (
	"os"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/input/strided"
	"github.com/fftq/fftq/internal/op/median"
)

// medians is the Merger of a median. It keeps each array's frames in a temporary file until all have come.
type medians struct {
	finisher finisher
	plan     *Plan
	spools   map[int]*spool // by array
}

func (m *medians) Add(j *Job, output []byte) (*Merged, error) {
	t := m.plan.Task
	s := m.spools[j.FirstArray]
	if s == nil {
		file, err := strided.Scratch()
		if err != nil {
			return nil, err
		}
		s = &spool{file: file, plan: m.plan, columns: t.Term().Reals(), size: t.Precision.Real().Size(), memoryBytes: spoolMemoryBytes}
		m.spools[j.FirstArray] = s
	}
	at := m.plan.pieceAt(j.First)
	if err := s.write(at, output); err != nil {
		return nil, err
	}
	if s.pieces < at.piecesInRun {
		return nil, nil
	}

	delete(m.spools, j.FirstArray)
	defer s.file.Close()
	middles, err := s.medians()
	if err != nil {
		return nil, err
	}
	bias := t.MedianBias()
	for i := range middles {
		middles[i] /= bias
	}
	return m.finisher.finish(at, middles)
}

func (m *medians) Close() {
	for _, s := range m.spools {
		_ = s.file.Close() // nothing needs its bytes any more
	}
	clear(m.spools)
}

// spoolMemoryBytes is the most of a spool that is in memory at once.
const spoolMemoryBytes = 32 << 20

// spool is the frames of one array. A column is one real number of every frame. Each piece
// is stored column after column, so that some columns can be read with one call for each piece.
type spool struct {
	file        *os.File
	plan        *Plan
	columns     int
	size        int // of a number, in bytes
	memoryBytes int
	pieces      int // how many have been written
}

func (s *spool) write(at piece, frames []byte) error {
	byColumn := []strided.Axis{{Len: s.columns, Stride: s.size}, {Len: at.frames, Stride: s.columns * s.size}}
	transposed := make([]byte, len(frames))
	strided.Copy(transposed, frames, byColumn, s.size)
	s.pieces++
	_, err := s.file.WriteAt(transposed, int64(at.firstFrame*s.columns*s.size))
	return strided.ScratchError(err)
}

// eachPiece gives visit some columns of each piece, one column after another.
func (s *spool) eachPiece(first, count int, visit func(at piece, values []float64)) error {
	buffer := make([]byte, count*s.plan.FramesPerPiece*s.size)
	for unit := range s.pieces {
		at := s.plan.pieceAt(unit)
		data := buffer[:count*at.frames*s.size]
		if err := strided.ReadFull(s.file, data, int64((at.firstFrame*s.columns+first*at.frames)*s.size)); err != nil {
			return err
		}
		visit(at, device.AsDoubles(data, s.size))
	}
	return nil
}

// medians returns the median of each column.
func (s *spool) medians() ([]float64, error) {
	frames := s.plan.Task.Grid.Count
	middles := make([]float64, s.columns)
	atOnce := min(s.memoryBytes/8/frames, s.columns)
	if atOnce == 0 {
		return middles, s.mediansFromFile(middles)
	}

	held := make([]float64, atOnce*frames)
	for first := 0; first < s.columns; first += atOnce {
		count := min(atOnce, s.columns-first)
		err := s.eachPiece(first, count, func(at piece, values []float64) {
			for column := range count {
				copy(held[column*frames+at.firstFrame:], values[column*at.frames:][:at.frames])
			}
		})
		if err != nil {
			return nil, err
		}
		for column := range count {
			middles[first+column], _ = median.Of(frames, median.InMemory(held[column*frames:][:frames])) // reading memory never fails
		}
	}
	return middles, nil
}

// mediansFromFile is for columns that are too long for the memory. It reads each of them several times.
func (s *spool) mediansFromFile(middles []float64) (err error) {
	for column := range middles {
		middles[column], err = median.Of(s.plan.Task.Grid.Count, func(visit func([]float64)) error {
			return s.eachPiece(column, 1, func(_ piece, values []float64) { visit(values) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}
