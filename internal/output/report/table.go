package report

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
	"strconv"

	"github.com/fftq/fftq/internal/output/atomicfile"
	"github.com/fftq/fftq/producer"
)

// MetricsFile is the CSV file of every array's metrics. Parts come in any order, so
// they first go to a spool of fixed-size records, and memory does not grow.
type MetricsFile struct {
	*atomicfile.File
	spool  *atomicfile.File
	arrays int
}

const (
	recordBytes = 1 + 3*8
	unmeasured  = -1.0 // no metric is negative
)

// CreateMetricsFile starts the file, which Finish fills and Commit puts in place.
func CreateMetricsFile(path string) (*MetricsFile, error) {
	file, err := atomicfile.Create(path)
	if err != nil {
		return nil, err
	}
	spool, err := atomicfile.Create(path)
	if err != nil {
		file.Discard()
		return nil, err
	}
	return &MetricsFile{File: file, spool: spool}, nil
}

// Discard removes whatever has not been committed.
func (t *MetricsFile) Discard() {
	t.spool.Discard()
	t.File.Discard()
}

// Add records a part's metrics.
func (t *MetricsFile) Add(p producer.Part) error {
	records := make([]byte, 0, recordBytes*len(p.Metrics.Status))
	for i, status := range p.Metrics.Status {
		records = append(records, byte(status))
		for _, c := range columns(&p.Metrics) {
			v := unmeasured
			if c.values != nil {
				v = c.values[i]
			}
			records = binary.LittleEndian.AppendUint64(records, math.Float64bits(v))
		}
	}
	t.arrays += len(p.Metrics.Status)
	_, err := t.spool.WriteAt(records, int64(p.First)*recordBytes)
	return err
}

// Finish writes the rows in order.
func (t *MetricsFile) Finish() error {
	in, out := bufio.NewReader(io.NewSectionReader(t.spool, 0, math.MaxInt64)), bufio.NewWriter(t.File)
	row := []byte("array,status,roundtrip_l2,roundtrip_max,checksum\n")
	record := make([]byte, recordBytes)
	for i := 0; ; i++ {
		if _, err := out.Write(row); err != nil {
			return err
		}
		if i == t.arrays {
			return out.Flush()
		}
		if _, err := io.ReadFull(in, record); err != nil {
			return err
		}
		row = strconv.AppendInt(append(strconv.AppendInt(row[:0], int64(i), 10), ','), int64(record[0]), 10)
		for at := 1; at < recordBytes; at += 8 {
			row = append(row, ',')
			if v := math.Float64frombits(binary.LittleEndian.Uint64(record[at:])); v != unmeasured {
				row = strconv.AppendFloat(row, v, 'g', -1, 64)
			}
		}
		row = append(row, '\n')
	}
}
