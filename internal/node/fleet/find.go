package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/fftq/fftq/internal/node/child"
	"github.com/fftq/fftq/worker"
)

const (
	programName = "fftq-cuda"
	// probeWait is long because a cold driver with many GPUs takes many seconds to start.
	probeWait = time.Minute
)

func (f *Fleet) findProgram() (string, error) {
	if f.Program != "" {
		return f.Program, nil
	}
	self, _ := os.Executable() // without it there is still PATH
	for _, name := range []string{filepath.Join(filepath.Dir(self), programName), programName} {
		if program, err := exec.LookPath(name); err == nil {
			return program, nil
		}
	}
	return "", errors.New("there is no fftq-cuda beside fftq or on PATH; use an archive for CUDA, or `make build` where there is CUDA")
}

// findGPUs returns the path of fftq-cuda and the number of GPUs, which is at least 1.
func (f *Fleet) findGPUs(ctx context.Context) (program string, count int, err error) {
	if program, err = f.findProgram(); err != nil {
		return "", 0, err
	}
	answer, err := ask(ctx, program, "count")
	if err == nil && answer.GPUs < 1 {
		err = errNoGPU
	}
	return program, answer.GPUs, err
}

// Trial is a GPU's self-test.
type Trial struct {
	*worker.Info // nil if it failed
	Err          error
}

// TryGPUs tests each GPU, or says why none can be reached.
func TryGPUs(ctx context.Context) ([]Trial, error) {
	program, count, err := new(Fleet).findGPUs(ctx)
	trials := make([]Trial, count)
	for gpu := range trials {
		answer, err := ask(ctx, program, "test", strconv.Itoa(gpu))
		trials[gpu] = Trial{answer.Ready, err}
	}
	return trials, err
}

// ask runs a child that writes one event.
func ask(ctx context.Context, program string, args ...string) (answer child.Event, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeWait)
	defer cancel()
	var stderr strings.Builder
	probe := exec.CommandContext(ctx, program, args...)
	probe.Stderr, probe.WaitDelay = &stderr, time.Second
	stdout, err := probe.Output()
	switch {
	case ctx.Err() != nil:
		return answer, fmt.Errorf("the NVIDIA driver did not answer within %v", probeWait)
	case json.Unmarshal(stdout, &answer) != nil:
		return answer, diagnose(string(stdout)+stderr.String(), err)
	case answer.Error != "":
		return answer, errors.New(answer.Error)
	}
	return answer, nil
}

var (
	errNoGPU = errors.New("the NVIDIA driver finds no GPU; look at nvidia-smi and CUDA_VISIBLE_DEVICES")

	missingLibrary = regexp.MustCompile(`(lib\w+\.so[.0-9]*): cannot open`)
	// What gorgonia.org/cu prints before it ends the process.
	initFailure = regexp.MustCompile(`Error in initialization.* details on: (.*)`)
)

// diagnose names the cause in the last words of a child that died before its main function.
func diagnose(output string, exit error) error {
	if m := missingLibrary.FindStringSubmatch(output); m != nil {
		switch {
		case strings.HasPrefix(m[1], "libcuda."):
			return fmt.Errorf("there is no NVIDIA driver (%s is missing); install it, or in a container give it the GPU", m[1])
		case strings.HasPrefix(m[1], "libcufft."):
			return fmt.Errorf("there is no cuFFT (%s is missing); add its folder to LD_LIBRARY_PATH, or build against the CUDA that is installed", m[1])
		}
	}
	if m := initFailure.FindStringSubmatch(output); m != nil {
		if m[1] == "NoDevice" {
			return errNoGPU
		}
		return fmt.Errorf("the NVIDIA driver does not start (%s); after an update of the driver, restart the machine", m[1])
	}
	line, _, _ := strings.Cut(strings.TrimSpace(output), "\n")
	return fmt.Errorf("fftq-cuda ended (%v) and said %.200q", exit, line) //nolint:errorlint // exit may be nil
}
