package export

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/fftq/fftq/internal/output/axes"
)

// A WAV has float samples of the output's precision. A complex array is two channels, I and then Q.

func checkWAV(o *axes.Output) error {
	if err := checkSignal(o, "a WAV"); err != nil {
		return err
	}
	const remedy = "write a .sigmf-meta or .npz file"
	rate, center := o.Tuning()
	maxArrays := math.MaxUint16 / o.Sizes.OutType.Size()                           // the header has the bytes of one sample of all channels
	maxRate := float64(math.MaxUint32 / (o.Sizes.Arrays * o.Sizes.OutType.Size())) // the header has the bytes per second
	switch {
	case rate == 0:
		return errors.New("a WAV needs the sample rate; give --fs")
	case o.Sizes.Arrays > maxArrays:
		return fmt.Errorf("a WAV holds at most %d such arrays as its channels, and the output has %d; %s", maxArrays, o.Sizes.Arrays, remedy)
	case !isWhole(rate, 1e-6*rate) || rate > maxRate: // a rate that was measured from a time column is a little off
		return fmt.Errorf("this WAV's rate must be a whole number up to %.0f Hz, and the output's is %.12g Hz; %s", maxRate, rate, remedy)
	case o.Sizes.OutType.IsComplex() && (!isWhole(center, 1e-3) || center < 0 || center > math.MaxUint32):
		return fmt.Errorf("a WAV's centre frequency must be a whole number from 0 to %d Hz, and the output's is %.12g Hz; %s", uint32(math.MaxUint32), center, remedy)
	}
	return nil
}

func isWhole(x, tolerance float64) bool { return math.Abs(x-math.Round(x)) <= tolerance }

// wavHeader returns all that comes before the samples. A file of 4 GiB or more is RF64.
func wavHeader(o *axes.Output) []byte {
	const floatTag = 3
	rate, center := o.Tuning()
	hertz := uint32(math.Round(rate))
	samples := uint64(o.Last().Len)
	numberBytes := o.Sizes.Precision.Real().Size()
	frameBytes := o.Sizes.Arrays * o.Sizes.OutType.Size()

	chunks := slices.Concat(
		chunk("fmt ", struct {
			Tag, Channels                    uint16
			Rate, BytesPerSecond             uint32
			FrameBytes, Bits, ExtensionBytes uint16
		}{
			Tag: floatTag, Channels: uint16(frameBytes / numberBytes),
			Rate: hertz, BytesPerSecond: hertz * uint32(frameBytes),
			FrameBytes: uint16(frameBytes), Bits: uint16(8 * numberBytes),
		}),
		chunk("fact", uint32(min(samples, math.MaxUint32))),
	)
	if o.Sizes.OutType.IsComplex() {
		chunks = append(chunks, auxiChunk(hertz, uint32(math.Round(center)))...)
	}

	form := []byte("WAVE")
	dataBytes := uint64(o.Bytes())
	riffBytes := uint64(len(form)+len(chunks)+chunkStartBytes) + dataBytes
	if riffBytes < math.MaxUint32 {
		return slices.Concat(chunkStart("RIFF", uint32(riffBytes)), form, chunks, chunkStart("data", uint32(dataBytes)))
	}
	sizes := struct {
		RIFFBytes, DataBytes, Samples uint64
		TableLength                   uint32
	}{DataBytes: dataBytes, Samples: samples}
	sizes.RIFFBytes = riffBytes + uint64(chunkStartBytes+binary.Size(sizes))
	return slices.Concat(chunkStart("RF64", math.MaxUint32), form, chunk("ds64", sizes), chunks, chunkStart("data", math.MaxUint32))
}

// auxiChunk is how radio programs mark channels as I and Q, and give their centre frequency.
func auxiChunk(rate, center uint32) []byte {
	return chunk("auxi", struct {
		StartAndStopTime [32]byte // not known
		Center, Rate     uint32
		Unused           [28]byte
	}{Center: center, Rate: rate})
}

const chunkStartBytes = 8

func chunkStart(name string, size uint32) []byte {
	return binary.LittleEndian.AppendUint32([]byte(name), size)
}

func chunk(name string, body any) []byte {
	start := chunkStart(name, uint32(binary.Size(body)))
	whole, _ := binary.Append(start, binary.LittleEndian, body) // every body has a fixed size
	return whole
}
