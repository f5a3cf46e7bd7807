package axes

import "github.com/fftq/fftq/internal/sample"

// Number returns the ith real number of packed output bytes. A complex element is two of them.
func (o *Output) Number(data []byte, i int) float64 {
	return sample.Precision(o.Sizes.Precision).Number(data, i)
}
