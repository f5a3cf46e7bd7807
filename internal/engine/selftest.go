package engine

import (
	"context"
	"fmt"
	"math/cmplx"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/schema"
)

// The self-test's arrays are short enough for any watchdog.
const selfTestArrays, selfTestPoints = 2, 64

// SelfTest has the device transform a few arrays in both precisions, with all checks, and take a
// spectrum. The answers must be the CPU's. So a broken device is found before it takes a job.
func SelfTest(ctx context.Context, main, host device.Device) error {
	input := schema.Array{DType: schema.CInt8, Shape: []int{selfTestArrays, selfTestPoints}, Data: make([]byte, 2*selfTestArrays*selfTestPoints)}
	for i := range input.Data {
		input.Data[i] = byte(i * i / 7)
	}
	spectrum := schema.Params{NPerSeg: selfTestPoints / 2, NFFT: selfTestPoints, Detrend: "linear", Shift: true, DB: true}
	onDevice, onHost := New(main, host, Options{}), New(host, host, Options{})
	for _, job := range []*schema.Job{
		{Op: schema.FFT, Precision: schema.Single, Input: input},
		{Op: schema.FFT, Precision: schema.Double, Input: input},
		{Op: schema.PSD, Precision: schema.Single, Input: input, Params: spectrum},
	} {
		got, err := onDevice.Run(ctx, job, nil)
		want, hostErr := onHost.Run(ctx, job, nil)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case hostErr != nil:
			return hostErr
		case err != nil:
			return fmt.Errorf("%w: the self-test failed: %w", device.ErrFault, err)
		case got.Run.Engine != main.Info().Engine:
			return fmt.Errorf("%w: the self-test ran %w", device.ErrFault, device.ErrOutOfMemory)
		case got.Status != schema.OK || !agree(&got.Output, &want.Output):
			return fmt.Errorf("%w: the self-test's %s gave wrong answers in %s precision", device.ErrFault, job.Op, job.Precision)
		}
	}
	return nil
}

func agree(got, want *schema.Array) bool {
	a := sample.Array{DType: sample.DType(got.DType), Data: got.Data}
	b := sample.Array{DType: sample.DType(want.DType), Data: want.Data}
	for i := range selfTestArrays * selfTestPoints {
		if !(cmplx.Abs(a.At(i)-b.At(i)) < 0.01) { // true for NaN
			return false
		}
	}
	return true
}
