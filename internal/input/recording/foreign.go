package recording

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// A foreignKind is a format that is not read, with the way to get its samples in.
type foreignKind struct {
	name       string
	extensions []string
	magic      string // how its files begin; "" if that does not tell it from others
	remedy     string
}

const (
	convertAudio = "convert it with `ffmpeg -i FILE x.wav`"
	unpack       = "unpack it first"
)

func foreignKinds() []foreignKind {
	return []foreignKind{
		{"an HDF5 file", []string{"h5", "hdf5", "he5"}, "\x89HDF\r\n\x1a\n",
			"pass h5py.File(FILE)[NAME] to fftq's Python client, or save it with numpy.save('x.npy', h5py.File(FILE)[NAME][()])"},
		{"a TDMS file", []string{"tdms"}, "TDSm",
			"save a channel from Python with numpy.save('x.npy', nptdms.TdmsFile.read(FILE)[GROUP][CHANNEL][:]), and give --fs"},
		{"a Parquet file", []string{"parquet"}, "PAR1",
			"save it as a table from Python with pandas.read_parquet(FILE).to_csv('x.csv', index=False)"},
		{"an EDF file", []string{"edf", "bdf"}, "",
			"save its signals from Python with numpy.save('x.npy', mne.io.read_raw(FILE).get_data()), and give --fs"},
		{"an MP3 file", []string{"mp3"}, "", convertAudio},
		{"an Ogg file", []string{"ogg", "oga", "opus"}, "OggS", convertAudio},
		{"an MPEG-4 audio file", []string{"m4a", "aac"}, "", convertAudio},
		{"an AIFF file", []string{"aif", "aiff", "aifc"}, "", "convert it with `sox FILE x.wav`"},
		{"a Wave64 file", []string{"w64"}, "riff\x2e\x91\xcf\x11", convertAudio},
		{"a Core Audio file", []string{"caf"}, "caff\x00\x01", convertAudio},
		{"a Sun audio file", []string{"au", "snd"}, ".snd\x00", convertAudio},
		{"a spreadsheet", []string{"xlsx", "xls", "ods"}, "", "save the sheet as CSV"},
		{"a compressed file", []string{"gz", "tgz", "xz", "bz2", "zst", "zip"}, "", unpack},
	}
}

// foreignFormat returns an error if a file's extension or its first bytes show a format that is not read.
func foreignFormat(path string) error {
	start := startOf(path)
	for _, kind := range foreignKinds() {
		hasMagic := kind.magic != "" && strings.HasPrefix(start, kind.magic)
		if hasMagic || slices.Contains(kind.extensions, extensionOf(path)) {
			return fmt.Errorf("this is %s, which fftq does not read; %s", kind.name, kind.remedy)
		}
	}
	return nil
}

// hasForeignExtension reports whether a file's extension is that of a format that is not read.
func hasForeignExtension(path string) bool {
	return slices.ContainsFunc(foreignKinds(), func(kind foreignKind) bool { return slices.Contains(kind.extensions, extensionOf(path)) })
}

// startOf returns the first bytes of a regular file. It returns "" for a pipe, and if they cannot be read.
func startOf(path string) string {
	if pipe, err := isPipe(path); pipe || err != nil {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 8))
	return string(start)
}
