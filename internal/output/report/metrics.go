package report

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
	"strconv"

	"github.com/fftq/fftq/internal/output/atomicfile"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

// MetricsFile is the CSV file of every array's metrics. Parts arrive in any order, so
// their metrics first go to a hidden file of fixed-size records, one for each array.
// Memory therefore does not grow with the batch.
type MetricsFile struct {
	csv     *atomicfile.File
	records *atomicfile.File // never committed
	arrays  int
}

const (
	// A record is an array's status, and its three metrics as float64.
	recordBytes = 1 + 3*8
	// unmeasured stands in a record for a metric that was not measured. No metric is negative.
	unmeasured = -1.0
)

// CreateMetricsFile starts the file. Call Add for each part, then Finish and Commit.
func CreateMetricsFile(creator *atomicfile.Creator, path string) (*MetricsFile, error) {
	csv, err := creator.Create(path)
	if err != nil {
		return nil, err
	}
	records, err := creator.Create(path)
	if err != nil {
		csv.Discard()
		return nil, err
	}
	return &MetricsFile{csv: csv, records: records}, nil
}

// Add records a part's metrics.
func (f *MetricsFile) Add(p producer.Part) error {
	records := make([]byte, 0, recordBytes*len(p.Metrics.Status))
	for i, status := range p.Metrics.Status {
		records = append(records, byte(status))
		for _, metric := range namedMetrics(&p.Metrics) {
			value := unmeasured
			if metric.values != nil {
				value = metric.values[i]
			}
			records = binary.LittleEndian.AppendUint64(records, math.Float64bits(value))
		}
	}
	f.arrays += len(p.Metrics.Status)
	_, err := f.records.WriteAt(records, int64(p.First)*recordBytes)
	return err
}

// Finish writes a line for each array, in order.
func (f *MetricsFile) Finish() error {
	in := bufio.NewReader(io.NewSectionReader(f.records, 0, math.MaxInt64))
	out := bufio.NewWriter(f.csv)
	if _, err := out.WriteString("array,status,roundtrip_l2,roundtrip_max,checksum\n"); err != nil {
		return err
	}
	record := make([]byte, recordBytes)
	var line []byte
	for array := range f.arrays {
		if _, err := io.ReadFull(in, record); err != nil {
			return err
		}
		line = appendLine(line[:0], array, record)
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

// appendLine appends a record as a line of CSV. A metric that was not measured is an empty cell.
func appendLine(line []byte, array int, record []byte) []byte {
	line = strconv.AppendInt(line, int64(array), 10)
	line = append(line, ',')
	line = strconv.AppendInt(line, int64(record[0]), 10)
	for offset := 1; offset < recordBytes; offset += 8 {
		line = append(line, ',')
		value := math.Float64frombits(binary.LittleEndian.Uint64(record[offset:]))
		if value != unmeasured {
			line = strconv.AppendFloat(line, value, 'g', -1, 64)
		}
	}
	return append(line, '\n')
}

// Commit puts the CSV file in place.
func (f *MetricsFile) Commit() error { return f.csv.Commit() }

// Discard removes whatever has not been committed. Call it after Commit too, to remove the records.
func (f *MetricsFile) Discard() {
	f.records.Discard()
	f.csv.Discard()
}

// namedMetric is one metric of a part's arrays.
type namedMetric struct {
	name   string
	values []float64 // one for each array; nil if it was not measured
}

func namedMetrics(m *schema.Metrics) [3]namedMetric {
	return [3]namedMetric{{"roundtrip_l2", m.RoundtripL2}, {"roundtrip_max", m.RoundtripMax}, {"checksum", m.Checksum}}
}
