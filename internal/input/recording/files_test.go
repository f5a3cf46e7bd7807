package recording

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/fftq/fftq/internal/input/npy"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func mustOpen(t testing.TB, name string, o Options) *Recording {
	t.Helper()
	r, err := Open(t.Context(), name, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func wantError(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got the error %v, want one with %q", err, words)
	}
}

// files maps names to contents.
type files map[string]string

func (f files) write(t testing.TB, dir string) {
	for name, data := range f {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// le encodes the fields as little-endian bytes.
func le(fields ...any) string {
	var p []byte
	for _, f := range fields {
		p, _ = binary.Append(p, binary.LittleEndian, f)
	}
	return string(p)
}

// wav returns a WAV header for integer samples at 8 kHz. It includes a chunk of an odd size.
func wav(channels, sampleBytes uint16, riffBytes, dataBytes uint32) string {
	return "RIFF" + le(riffBytes) + "WAVEodd " + le(uint32(1)) + "x\x00fmt " +
		le(uint32(16), uint16(1), channels, uint32(8000), uint32(0), channels*sampleBytes, 8*sampleBytes) + "data" + le(dataBytes)
}

// bytesNpy returns a .npy file of uint8.
func bytesNpy(data string, shape ...int) string { return string(npy.Header("uint8", shape)) + data }

func npz(method uint16, keysAndFiles ...string) string {
	var b bytes.Buffer
	archive := zip.NewWriter(&b)
	for i := 0; i < len(keysAndFiles); i += 2 {
		w, _ := archive.CreateHeader(&zip.FileHeader{Name: keysAndFiles[i] + ".npy", Method: method})
		_, _ = w.Write([]byte(keysAndFiles[i+1]))
	}
	_ = archive.Close()
	return b.String()
}

// meta returns SigMF metadata.
func meta(global, captures string) string {
	return `{"global": {` + global + `}, "captures": [` + captures + `]}`
}

// enterExamples writes the examples to a new folder, and makes that the working directory.
func enterExamples(t *testing.T) {
	t.Chdir(t.TempDir())
	examples().write(t, ".")
}

func examples() files {
	cube := bytesNpy("abcdefghijkl", 2, 3, 2)
	packed := npz(zip.Deflate, "a", bytesNpy("abcdef", 2, 3))
	// The archive's directory has the member's checksum at this offset, and its size 8 bytes later.
	sum := strings.LastIndex(packed, "PK\x01\x02") + 16
	return files{
		"cube.npy": cube, "odd.npz:name.NPY": bytesNpy("abc", 3), "huge.npy": bytesNpy("", 1e9, 1e6),
		"stored.npz": npz(zip.Store, "a", cube, "b:c", bytesNpy("xyz", 3)), "packed.npz": packed,
		"sum.npz":  packed[:sum] + "1234" + packed[sum+4:],
		"bomb.npz": packed[:sum+8] + le(uint32(4e9)) + packed[sum+12:],
		"x.cu8":    "aAbBcCdDeEfF", "odd.SC8": "aAb", "empty.cu8": "", "x.bin": "aA", "x.sigmf": "",
		"stereo.wav": wav(2, 1, 60, 6) + "adbecfLIST\x00\x00\x00\x00",
		"empty.wav":  wav(1, 1, 54, 0) + "LIST\x00\x00\x00\x00",
		"ffmpeg.wav": wav(2, 1, 1<<32-1, 1<<32-1) + "adbecfg", "zero.wav": wav(1, 1, 0, 0) + "abc",
		"sox.wav": wav(1, 3, 0x7FFFEFFF+47, 0x7FFFEFFF) + "abcdef", "arecord.wav": wav(1, 1, 1<<31+46, 1<<31) + "abc",
		"wide.wav": wav(2, 6, 0, 0) + "abcdefghijkl", "cut.wav": wav(1, 1, 0, 0)[:30], "none.wav": wav(0, 1, 0, 0),
		"rifx.wav": "RIFX\x00\x00\x00\x00WAVEfmt \x00\x00\x00\x10\x00\x01\x00\x01\x00\x00\x00\x01\x00\x00\x00\x03\x00\x03\x00\x18data\x00\x00\x00\x06abcdef",
		"two.sigmf-meta": meta(`"core:datatype": "cu16_be", "core:num_channels": 2, "core:trailing_bytes": 1, "core:dataset": "two.bin"`,
			`{"core:header_bytes": 2, "core:frequency": 5}, {"core:sample_start": 1, "core:frequency": 6}`),
		"headers.sigmf-meta": meta(`"core:datatype": "ri8", "core:offset": 1.0`, `{"core:sample_start": 1, "core:global_index": 5}, {"core:sample_start": 3, "core:header_bytes": 2}`),
		"packed.sigmf":       archiveOf(files{"a.sigmf-meta": meta(`"core:datatype": "ri8"`, ""), "a.sigmf-data": "abc"}),
		"kiwi.wav":           wavOf(2, 3, chunk("kiwi", "0123456789"), chunk("data", "abcdef"), chunk("auxi", "x"), chunk("data", "ghijkl")),
		"tuned.npz":          npz(zip.Store, "output", bytesNpy("ab", 2), "fs", string(npy.Header("float64", nil))+le(8.0), "freqs", string(npy.Header("float64", []int{2}))+le(0.0, 4.0)),
		"two.bin":            "..badcjilkfehgnmpo.",
		"UP.SIGMF-META":      meta(`"core:datatype": "ri8"`, ""), "UP.SIGMF-DATA": "abc", "alone.sigmf-data": "abc",
		"away.sigmf-meta":  meta(`"core:datatype": "ri8", "core:dataset": "../x"`, ""),
		"many.sigmf-meta":  meta(`"core:datatype": "ri8", "core:num_channels": 1000000000000`, ""),
		"order.sigmf-meta": meta(`"core:datatype": "ci16"`, ""), "order.sigmf-data": "abcd",
	}
}
