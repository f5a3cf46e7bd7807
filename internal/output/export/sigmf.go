package export

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/fftq/fftq/internal/output/axes"
)

const (
	sigmfMeta = ".sigmf-meta"
	// maxSigMFChannels is the most that fftq reads back.
	maxSigMFChannels = 1 << 16
)

func checkSigMF(o *axes.Output) error {
	if o.IsSignal() && o.Sizes.Arrays > maxSigMFChannels {
		return fmt.Errorf("a SigMF recording may have %d channels, and the output has %d arrays; write a .npz file", maxSigMFChannels, o.Sizes.Arrays)
	}
	return checkSignal(o, "a SigMF recording")
}

func writeSigMFMeta(w io.Writer, o *axes.Output) error {
	type object = map[string]any
	kind := "r"
	if o.Sizes.OutType.IsComplex() {
		kind = "c"
	}
	global := object{
		"core:version":      "1.2.0",
		"core:recorder":     "fftq",
		"core:datatype":     fmt.Sprintf("%sf%d_le", kind, 8*o.Sizes.Precision.Real().Size()),
		"core:num_channels": o.Sizes.Arrays,
	}
	capture := object{"core:sample_start": 0}
	rate, center := o.Tuning()
	if rate != 0 {
		global["core:sample_rate"] = rate
	}
	if rate != 0 && center != 0 {
		capture["core:frequency"] = center
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(object{"global": global, "captures": []object{capture}, "annotations": []object{}})
}
