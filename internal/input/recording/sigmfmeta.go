package recording

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strconv"
)

const (
	maxMetadataBytes = 256 << 20
	maxChannels      = 1 << 16
)

// sigmfMeta is the part of the metadata that says how to read the samples.
type sigmfMeta struct {
	Global struct {
		Datatype      string  `json:"core:datatype"`
		SampleRate    float64 `json:"core:sample_rate"`
		Channels      count   `json:"core:num_channels"`
		Offset        count   `json:"core:offset"`
		Dataset       string  `json:"core:dataset"`
		TrailingBytes count   `json:"core:trailing_bytes"`
		MetadataOnly  bool    `json:"core:metadata_only"`
	}
	Captures []sigmfCapture
}

type sigmfCapture struct {
	SampleStart count    `json:"core:sample_start"`
	GlobalIndex *count   `json:"core:global_index"`
	Frequency   *float64 `json:"core:frequency"`
	HeaderBytes count    `json:"core:header_bytes"`
}

// A count is a whole number that is not negative. Some programs write it as 1.0 or 1e6.
type count int64

func (c *count) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	if n, err := strconv.ParseUint(string(text), 10, 63); err == nil {
		*c = count(n)
		return nil
	}
	x, err := strconv.ParseFloat(string(text), 64)
	if err != nil || x != math.Trunc(x) || x < 0 || x >= 1<<63 {
		return fmt.Errorf("%.40s stands where a whole number from 0 up belongs", text)
	}
	*c = count(x)
	return nil
}

// parseSigMFMeta reads a metadata file of that size, and checks its global part.
func parseSigMFMeta(r io.Reader, size int64) (*sigmfMeta, error) {
	if size > maxMetadataBytes {
		return nil, fmt.Errorf("the metadata has %d bytes; at most %d are read", size, maxMetadataBytes)
	}
	var m sigmfMeta
	m.Global.Channels = 1
	if err := json.NewDecoder(r).Decode(&m); err != nil {
		return nil, fmt.Errorf("the metadata is not SigMF's JSON: %s", err.Error())
	}
	switch g := m.Global; {
	case g.MetadataOnly:
		return nil, errors.New("the recording has no samples: core:metadata_only is set")
	case g.Channels < 1 || g.Channels > maxChannels:
		return nil, fmt.Errorf("core:num_channels is %d; 1 to %d are read", g.Channels, maxChannels)
	case g.SampleRate < 0:
		return nil, fmt.Errorf("core:sample_rate is %g; it must be positive", g.SampleRate)
	case g.Dataset != "" && g.Dataset != filepath.Base(g.Dataset):
		return nil, fmt.Errorf("core:dataset is %.80q; it must name a file beside the metadata, with no folder", g.Dataset)
	}
	return &m, nil
}
