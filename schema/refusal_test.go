package schema_test

import (
	"bytes"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/fftq/fftq/schema"
)

const bad, unsupported, tooLarge = schema.BadJob, schema.Unsupported, schema.TooLarge

func layout(stride, dist int) pairs { return pairs{"stride", stride, "dist", dist} }

// metaOf returns a map of exactly size bytes.
func metaOf(size int) pairs { return pairs{"k", strings.Repeat("x", size-6)} }

func ones(count int) []any { return slices.Repeat([]any{1}, count) }

func TestBadJobsKeepTheirIDAndMeta(t *testing.T) {
	input := array("float32", 32, 2, 4)
	file := func(bytes int) pairs { return pairs{"share", "s", "path", "p", "bytes", bytes} }
	blob := func(changes ...any) pairs {
		return input.with("data", nil, "blob", pairs{"id", "b", "bytes", 32, "chunk", 8}.with(changes...))
	}
	for _, c := range []struct {
		message any
		code    schema.Code
		cause   string
	}{
		{raw(append(pack(job()), 0, 0)), bad, "2 bytes after its map"},
		{job("op", raw("\xc1")), bad, "is not msgpack at byte"},
		{append(job(), "op", "fft", "op", "ifft"), bad, "op is given twice"},
		{job("input", append(input, "dtype", "int32")), bad, "input.dtype is given twice"},
		{job(7, 7), bad, "keys must be strings"},
		{job("params", nested(16)), bad, "nests more than 16 deep"},
		{append(pairs{"params", nested(1 << 20)}, job()...), bad, "nests more than 16 deep"},

		{job("v", 2, "future", 1), unsupported, "v is 2"},
		{job("v", 0), unsupported, "v is 0"},
		{job("nrom", "ortho"), unsupported, `unknown key "nrom"`},
		{job(strings.Repeat("k", 1<<16), 1), unsupported, `kkk"...`},
		{job("input", input.with("order", "F")), unsupported, `unknown key "input.order"`},
		{job("layout", layout(1, 4).with("offset", 1)), unsupported, `unknown key "layout.offset"`},
		{job("params", pairs{"widnow", "hann"}), unsupported, `unknown key "params.widnow"`},
		{job("op", "dct"), unsupported, `op is "dct"; use one of fft, ifft, rfft, irfft`},
		{job("input", array("float16", 16, 2, 4)), unsupported, `input.dtype is "float16"`},

		{job("input", nil), bad, "input is missing"},
		{job("input", []int{1, 2}), bad, "input is a list; it must be a map"},
		{job("input", input.with("data", nil)), bad, "input.data is missing"},
		{job("input", input.with("data", "text")), bad, "input.data is a string; it must be a bin"},
		{job("input", input.with("shape", 8)), bad, "input.shape is a number; it must be a list"},
		{job("op", ""), bad, "op is an empty string"},
		{job("op", 1), bad, "op is a number"},
		{job("op", "rfft", "input", array("complex64", 32, 4)), bad, "rfft needs real input"},
		{job("norm", "none"), bad, `norm is "none"`},
		{job("precision", "half"), bad, `precision is "half"`},
		{job("verify", "yes"), bad, `verify is "yes"`},
		{job("allow_blob", 1), bad, "allow_blob is a number"},
		{job("tolerance", -1), bad, "tolerance is -1"},
		{job("tolerance", math.NaN()), bad, "tolerance is NaN"},
		{job("keep", 0), bad, "keep is 0"},
		{job("keep", -5), bad, "keep is -5"},
		{job("keep", 1e300), bad, "keep is 1e+300"},
		{job("keep", math.NaN()), bad, "keep is NaN"},

		{job("input", blob().with("data", []byte{})), bad, "both data and blob"},
		{job("input", blob("id", "a.b")), bad, `blob.id is "a.b"`},
		{job("input", blob("id", "*")), bad, `blob.id is "*"`},
		{job("input", blob("chunk", 0)), bad, "chunks of 0"},
		{job("input", blob("bytes", -1)), bad, "has -1 bytes"},
		{job("input", blob("bytes", 31)), bad, "input.blob has 31 bytes; shape [2 4] of float32 needs 32"},
		{job("input", blob("size", 1)), unsupported, `unknown key "input.blob.size"`},
		{job("input", blob("bytes", 1<<40), "layout", layout(1, 4)), tooLarge, "input.blob has 1099511627776 bytes"},

		{job("input", input.with("scale", 2)), bad, "only integers take"},
		{job("input", array("int24", 24, 2, 4).with("scale", 0)), bad, "input.scale is 0"},
		{job("input", array("cint16", 32, 2, 4).with("offset", math.NaN())), bad, "offset NaN"},
		{job("params", pairs{"window", "hann"}), bad, "fft takes no window, which is for psd, spectrogram, stft"},
		{job("params", pairs{"value", "phase", "db", true}), bad, "db needs the value magnitude or power"},
		{job("params", pairs{"db_floor", -90}), bad, "db_floor needs db"},
		{job("params", pairs{"bins", []int{2, 5}}), bad, "bins is 2:5; it must be a part of 0:4"},
		{job("params", pairs{"bins", []int{2, 0}}), bad, "from below to"},
		{job("params", pairs{"bins", []int{1}}, "rank", 2), bad, "need rank 1"},
		{job("params", pairs{"filters", array("float32", 24, 2, 3)}), bad, "4 bins need real weights of the shape [filters, 4]"},
		{job("op", "psd", "n", 8), bad, "psd takes no rank, n or norm"},
		{job("op", "psd", "input", array("float32", 0, 2, 0)), bad, "arrays of 0 samples"},
		{job("op", "psd", "params", pairs{"fs", 0}), bad, "params.fs is 0"},
		{job("op", "psd", "params", pairs{"fs", -1}), bad, "fs is -1"},
		{job("op", "psd", "params", pairs{"window", "kaiser"}), bad, "kaiser,BETA"},
		{job("op", "psd", "params", pairs{"window", "tukey,NaN"}), bad, "alpha must be 0 to 1"},
		{job("op", "psd", "params", pairs{"noverlap", 4}), bad, "noverlap is 4; it must be below nperseg"},
		{job("op", "psd", "params", pairs{"nfft", 3}), bad, "nfft is 3"},
		{job("op", "psd", "params", pairs{"nfft", math.MaxInt}), tooLarge, "overflow a 64-bit size"},
		{job("op", "psd", "params", pairs{"nfft", 1 << 30, "bins", []int{0, 1}}), tooLarge, "padded input would be"},
		{job("op", "psd", "params", pairs{"average", "mode"}), bad, "use one of mean, max, median"},
		{job("op", "psd", "params", pairs{"value", "phase"}), bad, "use stft"},
		{job("op", "psd", "params", pairs{"reference", 1}), bad, "psd takes no reference, which is for csd"},
		{job("op", "psd", "inputs", pairs{"reference", input}), bad, `psd takes no input named "reference"`},
		{job("op", "csd", "params", pairs{"average", "max"}), bad, "average cannot be max"},
		{job("op", "csd", "params", pairs{"value", "power"}), bad, "value cannot be power"},
		{job("op", "csd", "params", pairs{"reference", 0}), bad, "params.reference is 0"},
		{job("op", "csd", "params", pairs{"reference", 3}), bad, "reference is 3; the input, of shape [2 4], has the channels 1 to 2"},
		{job("op", "csd", "params", pairs{"reference", 1}, "inputs", pairs{"reference", input}), bad, "both params.reference and inputs.reference"},
		{job("op", "csd", "inputs", pairs{"baseline", input}), unsupported, `unknown key "inputs.baseline"`},
		{job("op", "csd", "inputs", pairs{"reference", array("float32", 20, 5)}), bad, "it must end in [4]"},
		{job("op", "csd", "inputs", pairs{"reference", array("float32", 48, 3, 4)}), bad, "3 arrays; their number must divide the input's 2"},
		{job("op", "csd", "inputs", pairs{"reference", array("complex64", 32, 4)}), bad, "both must be real, or both complex"},
		{job("op", "csd", "inputs", pairs{"reference", array("float32", 15, 4)}), bad, "inputs.reference.data has 15 bytes"},
		{job("op", "stft"), bad, "4 samples are too few for frames of 256"},
		{job("op", "stft", "params", pairs{"nperseg", 8, "center", true}), bad, "too few for frames of 8"},
		{job("op", "stft", "params", pairs{"nperseg", 2, "span", pairs{"start", 1, "count", 3}}), bad, "must begin from 0 to 2"},
		{job("op", "stft", "params", pairs{"nperseg", 2, "span", pairs{"start", -1, "count", 1}}), bad, "from sample -1"},
		{job("op", "convolve"), bad, "needs a kernel"},
		{job("op", "convolve", "params", pairs{"kernel", input}), bad, "one row or column"},
		{job("op", "matmul", "params", pairs{"matrix", input}), bad, "the shape [2 4]; arrays of 4 need [4, columns]"},
		{job("op", "matmul", "input", array("float32", 24, 2, 3), "params", pairs{"matrix", array("float32", 64, 3, 4)}), bad,
			"params.matrix.data has 64 bytes; shape [3 4] of float32 needs 48"},

		{job("input", input.with("file", file(32))), bad, "a file beside its data"},
		{job("input", input.with("data", nil, "file", file(31))), bad, "input.file has 31 bytes"},
		{job("input", input.with("data", nil, "file", file(32).with("offset", math.MaxInt))), bad, "0 to 2^61"},
		{job("output", file(32)), bad, "output.file has 32 bytes; shape [2 4] of complex64 needs 64"},
		{job("output", file(64).with("offset", -1)), bad, "at offset -1"},
		{job("op", "convolve", "params", pairs{"kernel", array("float32", 4, 1).with("data", nil, "file", file(4))}), bad, "only input can be"},

		{job("input", input.with("direct", true)), bad, "input is direct, and has data"},
		{job("input", input.with("data", nil, "direct", true)), bad, "the job needs direct: true"},
		{job("direct", true, "layout", layout(1, 4), "input", input.with("data", nil, "direct", true)), bad, "takes no layout"},
		{job("direct", true, "input", pairs{"dtype", "int8", "shape", []int{1 << 40}, "direct", true}), tooLarge, "over --max-job-bytes"},
		{job("op", "convolve", "direct", true, "params", pairs{"kernel", array("float32", 4, 1).with("data", nil, "direct", true)}), bad, "only input can be"},

		{job("rank", 0), bad, "rank is 0"},
		{job("rank", -1), bad, "rank is -1"},
		{job("rank", 4), bad, "rank is 4"},
		{job("rank", 1<<32+1), bad, "rank is 4294967297"},
		{job("rank", 1.5), bad, "rank holds 1.5"},
		{job("rank", 3), bad, "rank 3 needs at least 3"},
		{job("n", 0), bad, "n is [0]"},
		{job("n", -4), bad, "n is [-4]"},
		{job("n", "8"), bad, "n is a string"},
		{job("n", []int{}), bad, "n has 0 lengths"},
		{job("n", []int{4, 4}), bad, "n has 2 lengths; rank 1 needs 1"},
		{job("n", 4, "rank", 2), bad, "rank 2 needs 2"},
		{job("n", uint64(1<<63)), bad, "n holds 9223372036854775808"},
		{job("n", 0x1p63), bad, "whole number below 2^63"},
		{job("n", math.Inf(1)), bad, "n holds +Inf"},

		{job("input", array("complex64", 47100, 23, 256)), bad, "input.data has 47100 bytes; shape [23 256] of complex64 needs 47104"},
		{job("input", array("float32", 36, 2, 4)), bad, "has 36 bytes"},
		{job("input", array("float32", 32, -2, -4)), bad, "negative length"},
		{job("input", array("float32", 32, 8, nil)), bad, "input.shape is nil"},
		{job("input", array("float32", 4)), bad, "has 0 axes"},
		{job("input", array("float32", 4, ones(65)...)), bad, "at most 64"},
		{job("input", array("float32", 0, 2, 0)), bad, "no points"},
		{job("input", array("complex64", 8, 1), "op", "irfft"), bad, "no points"},
		// These sizes wrap round to what the data has.
		{job("input", array("float32", 0, 1<<32, 1<<32)), tooLarge, "overflows"},
		{job("input", array("float32", 4, 1<<62+1)), tooLarge, "overflows"},
		{job("n", 1<<62), tooLarge, "overflows"},
		{job("n", []int{1 << 32, 1 << 32}, "rank", 2), tooLarge, "overflows"},

		{job("n", 1<<16+1), tooLarge, "output would be 1048592 bytes, over --max-job-bytes of 1048576; 1 such"},
		{job("input", array("float64", 1<<20+8, 1<<17+1), "n", 1), tooLarge, "input would be 1048584 bytes"},
		{job("op", "irfft", "n", 1<<17), tooLarge, "padded input would be 1048592 bytes"},
		{job("input", array("float32", 0, 1<<16, 0), "n", 1), tooLarge, "metrics would be"},
		{job("input", array("float32", 16, 1<<40, 4), "layout", layout(1, 0)), tooLarge, "input would be"},

		{job("layout", pairs{"stride", 1}), bad, "layout.dist is missing"},
		{job("layout", layout(0, 4)), bad, "stride 0"},
		{job("layout", layout(1, -4)), bad, "dist -4"},
		{job("layout", layout(1, 5)), bad, "has 8 elements; shape [2 4] with layout stride 1 and dist 5 needs 9"},
		{job("layout", layout(math.MaxInt, math.MaxInt)), bad, "has 8 elements"},
		{job("layout", layout(1<<62, 1), "input", array("float32", 32, 2, 5)), bad, "has 8 elements"},
		{job("layout", layout(1, 4), "rank", 2), bad, "layout needs rank 1"},
		{job("layout", layout(1, 4), "input", array("float32", 32, 8)), bad, "[batch, length]"},
		{job("layout", layout(1, 4), "input", array("float32", 33, 2, 4)), bad, "not a whole number"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			j, err := accept(pack(c.message))
			wantRefusal(t, err, c.code, c.cause)
			if j.ID != "j1" || !bytes.Equal(j.Meta, partSeven) {
				t.Errorf("kept id %q and meta %q", j.ID, j.Meta)
			}
		})
	}
}

func TestBadIDOrMetaIsNotKept(t *testing.T) {
	for _, c := range []struct {
		message any
		code    schema.Code
		cause   string
		id      string
		meta    []byte
	}{
		{raw(""), bad, "empty", "", nil},
		{raw(`{"id": "j1"}`), bad, `not a msgpack map: it begins "{\"id`, "", nil},
		{[]any{job()}, bad, "not a msgpack map", "", nil},
		{job("id", nil), bad, "id is missing", "", partSeven},
		{job("id", 7), bad, "id is a number", "", partSeven},
		{job("id", strings.Repeat("x", 129)), bad, "id has 129 bytes", "", partSeven},
		{job("meta", "text"), bad, "meta is a string", "j1", nil},
		{job("meta", metaOf(16<<10+1)), tooLarge, "meta has 16385 bytes", "j1", nil},
		{job("meta", nested(16)), bad, "nests more than 16 deep", "j1", nil},
	} {
		t.Run(c.cause, func(t *testing.T) {
			j, err := accept(pack(c.message))
			wantRefusal(t, err, c.code, c.cause)
			if j.ID != c.id || !bytes.Equal(j.Meta, c.meta) {
				t.Errorf("kept id %q and meta %q, want %q and %q", j.ID, j.Meta, c.id, c.meta)
			}
		})
	}
}

func TestJobsAtTheLimitsAreAccepted(t *testing.T) {
	for name, message := range map[string]pairs{
		"id of 128 bytes":       job("id", strings.Repeat("x", 128)),
		"meta of 16 KiB":        job("meta", metaOf(16<<10)),
		"16 deep":               job("meta", nested(15)),
		"64 axes":               job("input", array("float32", 4, ones(64)...)),
		"largest input":         job("input", array("float64", 1<<20, 1<<17), "n", 1),
		"largest output":        job("n", 1<<16),
		"largest padded input":  job("op", "irfft", "n", 1<<17-1),
		"no arrays":             job("input", array("float32", 0, 0, 256)),
		"no tolerance":          job("tolerance", 0),
		"no params":             job("params", pairs{}),
		"layout to the end":     job("layout", layout(2, 1)),
		"layout with data left": job("layout", layout(1, 0)),
	} {
		if _, err := accept(pack(message)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestJobCutAtEveryByte(t *testing.T) {
	want := goldenJobs()["job-full"]
	whole := schema.AppendJob(nil, want)
	idEnd := bytes.Index(whole, []byte(want.ID)) + len(want.ID)
	metaEnd := bytes.Index(whole, want.Meta) + len(want.Meta)
	for size := 1; size < len(whole); size++ {
		j, err := schema.DecodeJob(whole[:size:size])
		wantRefusal(t, err, bad, "cut short")
		if (j.ID == want.ID) != (size >= idEnd) || bytes.Equal(j.Meta, want.Meta) != (size >= metaEnd) {
			t.Errorf("cut to %d bytes: kept id %q and meta %q", size, j.ID, j.Meta)
		}
	}
}

func TestDeclaredLengthsAreNotAllocated(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, header := range []raw{"\xc6", "\xdb", "\xc9", "\xdd", "\xdf"} { // bin, string, extension, list, map
		absurd := header + "\xff\xff\xff\xff\x01"
		for _, message := range []pairs{job("n", absurd), job("input", pairs{"data", absurd}), job(absurd, 1)} {
			j, err := schema.DecodeJob(pack(message))
			wantRefusal(t, err, bad, "declares a length that it does not have")
			if j.ID != "j1" {
				t.Errorf("%q: kept id %q", absurd, j.ID)
			}
			_, err = schema.DecodeResult(pack(message))
			wantRefusal(t, err, bad, "declares a length that it does not have")
		}
	}
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<20 {
		t.Errorf("allocated %d bytes", allocated)
	}
}

func TestBadResults(t *testing.T) {
	metrics := pairs{"status", array("uint8", 2, 2)}
	result := pairs{"status", "ok", "output", array("float32", 32, 2, 4), "metrics", metrics}
	for cause, message := range map[string]pairs{
		"status is missing":          result.with("status", nil),
		"error is missing":           result.with("status", "failed"),
		"output is missing":          result.with("output", nil),
		"output.data has 31 bytes":   result.with("output", array("float32", 31, 2, 4)),
		"metrics.status is missing":  result.with("metrics", pairs{}),
		"status must be of uint8":    result.with("metrics", pairs{"status", array("int8", 2, 2)}),
		"checksum must hold one":     result.with("metrics", metrics.with("checksum", array("float64", 8, 1))),
		"roundtrip_l2 must hold one": result.with("metrics", metrics.with("roundtrip_l2", array("float32", 16, 4))),
		"run.launches is a string":   result.with("run", pairs{"launches", "two"}),
	} {
		_, err := schema.DecodeResult(pack(message))
		wantRefusal(t, err, bad, cause)
	}
}
