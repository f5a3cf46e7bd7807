package schema

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/sample"
)

// Validate is Sizes for a whole job: it also checks the inputs' data, and that
// each input, the padded input and the output are at most maxBytes.
func (j *Job) Validate(maxBytes int) (Sizes, error) {
	s, err := j.Sizes()
	if err != nil {
		return Sizes{}, err
	}
	err = cmp.Or(
		j.checkDirect(),
		j.checkData(),
		j.checkParamArrays(s.Precision, maxBytes),
		j.checkOtherInputs(maxBytes),
		j.checkLimit(&s, maxBytes),
		j.checkOutput(&s),
	)
	if err != nil {
		return Sizes{}, err
	}
	return s, nil
}

// checkDirect checks that an input is direct only in a direct job, and packed.
func (j *Job) checkDirect() error {
	hasDirectInput := j.Input.Direct
	for _, input := range j.otherInputs() {
		hasDirectInput = hasDirectInput || input.Direct
	}
	switch {
	case hasDirectInput && !j.Direct:
		return errorf(BadJob, "an input is direct, so the job needs direct: true")
	case j.Input.Direct && j.Layout != nil:
		return errorf(BadJob, "a direct input is packed, so it takes no layout")
	}
	return nil
}

// checkData checks that the input has all the elements that its shape and its layout name.
func (j *Job) checkData() error {
	in, layout := &j.Input, j.Layout
	at := in.location()
	switch {
	case layout == nil:
		return in.checkPacked("input")
	case op.Find(string(j.Op)).ReadsFrames:
		return errorf(BadJob, "%s reads packed frames, so it takes no layout", j.Op)
	case j.Rank > 1 || len(in.Shape) != 2:
		return errorf(BadJob, "layout needs rank 1 and a shape [batch, length]; rank is %d and input.shape is %v", cmp.Or(j.Rank, 1), in.Shape)
	case layout.Stride < 1 || layout.Dist < 0:
		return errorf(BadJob, "layout has stride %d and dist %d; stride must be 1 or more, and dist 0 or more", layout.Stride, layout.Dist)
	case at.size()%in.DType.Size() != 0:
		return errorf(BadJob, "input.%s has %d bytes, which is not a whole number of %s elements", at.key(), at.size(), in.DType)
	case slices.Contains(in.Shape, 0):
		return nil
	}
	// Each product is at most math.MaxInt, so their sum fits a uint.
	last := uint(sample.Product(layout.Dist, in.Shape[0]-1)) + uint(sample.Product(layout.Stride, in.Shape[1]-1))
	if have := at.size() / in.DType.Size(); last >= uint(have) {
		return errorf(BadJob, "input.%s has %d elements; shape %v with layout stride %d and dist %d needs %d",
			at.key(), have, in.Shape, layout.Stride, layout.Dist, last+1)
	}
	return nil
}

func (j *Job) checkParamArrays(precision Precision, maxBytes int) error {
	for key, a := range j.Params.keyedArrays() {
		path := "params." + key
		if err := a.checkPacked(path); err != nil {
			return err
		}
		if a.File != nil || a.Direct {
			return errorf(BadJob, "%s is a file or direct; only input can be, or one of inputs", path)
		}
		// A device holds it in the job's precision.
		if bytes := sample.Product(max(a.DType.Size(), precision.Real().Size()), a.Shape...); bytes > maxBytes {
			return errorf(TooLarge, "%s would be %d bytes, over --max-job-bytes of %d", path, bytes, maxBytes)
		}
	}
	return nil
}

func (j *Job) checkOtherInputs(maxBytes int) error {
	for name, input := range j.otherInputs() {
		path := "inputs." + name
		if err := input.checkPacked(path); err != nil {
			return err
		}
		if bytes := input.packedBytes(); bytes > maxBytes {
			return errorf(TooLarge, "%s has %d bytes, over --max-job-bytes of %d", path, bytes, maxBytes)
		}
	}
	return nil
}

func (j *Job) checkLimit(s *Sizes, maxBytes int) error {
	for _, part := range []struct {
		name     string
		perArray int
	}{
		{"input", s.InBytes},
		{"output", s.OutBytes},
		{"padded input", op.TaskOf(s).PaddedBytes},
		{"interim values", op.TaskOf(s).InterimBytes},
		{"metrics", s.MetricBytes},
	} {
		total := sample.Product(s.Arrays, part.perArray)
		if total <= maxBytes {
			continue
		}
		remedy := fmt.Sprintf("%d such arrays fit in one job", maxBytes/part.perArray)
		if part.perArray > maxBytes {
			remedy = "use shorter arrays, or a smaller n or nfft"
		}
		return errorf(TooLarge, "the %s would be %d bytes, over --max-job-bytes of %d; %s", part.name, total, maxBytes, remedy)
	}
	if at := j.Input.location(); at.size() > maxBytes { // a layout may leave most of it unread
		return errorf(TooLarge, "input.%s has %d bytes, over --max-job-bytes of %d", at.key(), at.size(), maxBytes)
	}
	return nil
}

// checkOutput checks that the range of the output's file is as large as the output.
func (j *Job) checkOutput(s *Sizes) error {
	if j.Output == nil {
		return nil
	}
	output := Array{DType: s.OutType, Shape: s.OutShape(), File: j.Output}
	return output.checkPacked("output")
}
