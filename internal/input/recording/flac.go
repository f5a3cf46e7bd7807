package recording

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/tphakala/go-flac"
	"github.com/tphakala/go-flac/pcm"

	"github.com/fftq/fftq/schema"
)

// describeFLAC decodes the whole file into a temporary one. The library checks each frame's CRC, and the samples' MD5.
func (s *source) describeFLAC() error {
	decoder, err := pcm.NewDecoder(io.NewSectionReader(s.file, 0, s.fileSize))
	if err != nil {
		return fmt.Errorf("not a FLAC file, or one whose header is damaged or cut short (%s); copy it again", err.Error())
	}
	stream := decoder.Info()
	s.sampleBytes = (stream.BitDepth + 7) / 8
	err = s.useTempFile(func(w io.Writer) error { return s.decodeFLAC(w, decoder) })
	if err != nil {
		return err
	}
	s.recording.Rate = float64(stream.SampleRate)
	s.recording.Array = schema.Array{
		DType: schema.DType(fmt.Sprint("int", 8*s.sampleBytes)),
		Scale: math.Ldexp(1, 1-stream.BitDepth),
	}
	s.setInterleavedAxes(stream.Channels, s.fileSize)
	return nil
}

// decodeFLAC writes the samples of every frame, and compares their number with the one that the header states.
func (s *source) decodeFLAC(w io.Writer, decoder *pcm.Decoder) error {
	stream := decoder.Info()
	frames := &untilError{src: decoder}
	written, err := io.Copy(w, frames)
	if err != nil {
		return err
	}
	decoded := uint64(written) / uint64(stream.Channels*s.sampleBytes)
	stated := stream.TotalSamples // 0 if the encoder wrote to a pipe

	const remedy = "copy it again, or save what is left with `ffmpeg -i FILE -c:a pcm_s32le x.wav`"
	failure := frames.failure
	switch {
	case decoded < stated:
		return fmt.Errorf("the file is cut short or damaged: only %d of the %d samples that its header states can be read; %s", decoded, stated, remedy)
	case errors.Is(failure, flac.ErrMD5Mismatch):
		return errors.New("the file is damaged: its samples do not match its MD5 checksum; " + remedy)
	case failure != nil && stated > 0 && decoded == stated:
		s.note("what follows its %d samples is not audio, and is not read", decoded)
	case failure != nil:
		return fmt.Errorf("the file is cut short or damaged after %d samples (%s); %s", decoded, failure.Error(), remedy)
	case decoded == 0:
		return errors.New("the file has a header, but no samples; record or copy it again")
	}
	return nil
}

// An untilError ends at its source's first error and keeps it, so that it is not mixed up with an error of the writer.
type untilError struct {
	src     io.Reader
	failure error
}

func (r *untilError) Read(p []byte) (int, error) {
	n, err := r.src.Read(p)
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	r.failure = err
	return n, io.EOF
}
