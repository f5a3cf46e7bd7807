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
	// probeTimeout is long because a cold driver with many GPUs takes many seconds to start.
	probeTimeout = time.Minute
)

func (f *Fleet) findProgram() (string, error) {
	if f.Program != "" {
		return f.Program, nil
	}
	self, _ := os.Executable() // if this fails, PATH is still searched
	for _, name := range []string{filepath.Join(filepath.Dir(self), programName), programName} {
		if program, err := exec.LookPath(name); err == nil {
			return program, nil
		}
	}
	return "", errors.New("there is no fftq-cuda beside fftq or on PATH; use an archive for CUDA, or `make build` where there is CUDA")
}

// findGPUs returns the path of fftq-cuda and the GPUs, of which there is at least one.
func (f *Fleet) findGPUs(ctx context.Context) (program string, gpus []child.Identity, err error) {
	program, err = f.findProgram()
	if err != nil {
		return "", nil, err
	}
	answer, err := probe(ctx, program, "count")
	if err != nil {
		return "", nil, err
	}
	if len(answer.GPUs) == 0 {
		return "", nil, errNoGPU
	}
	return program, answer.GPUs, nil
}

// SelfTest is the outcome of one GPU's self-test.
type SelfTest struct {
	child.Identity
	Info *worker.Info // nil if it failed
	Err  error
}

// SelfTestGPUs runs each GPU's self-test. Its error says why no GPU can be reached.
func SelfTestGPUs(ctx context.Context) ([]SelfTest, error) {
	program, gpus, err := new(Fleet).findGPUs(ctx)
	if err != nil {
		return nil, err
	}
	tests := make([]SelfTest, len(gpus))
	for gpu := range tests {
		answer, err := probe(ctx, program, "test", strconv.Itoa(gpu))
		tests[gpu] = SelfTest{Identity: gpus[gpu], Info: answer.Ready, Err: err}
	}
	return tests, nil
}

// probe runs a command of fftq-cuda that writes one event, and returns the event.
func probe(ctx context.Context, program string, args ...string) (child.Event, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	stdout, exitErr := cmd.Output()
	if ctx.Err() != nil {
		return child.Event{}, fmt.Errorf("the NVIDIA driver did not answer within %v", probeTimeout)
	}
	var answer child.Event
	if err := json.Unmarshal(stdout, &answer); err != nil {
		return child.Event{}, diagnose(string(stdout)+stderr.String(), exitErr)
	}
	if answer.Error != "" {
		return child.Event{}, errors.New(answer.Error)
	}
	return answer, nil
}

var (
	errNoGPU = errors.New("the NVIDIA driver finds no GPU; look at nvidia-smi and CUDA_VISIBLE_DEVICES")

	missingLibrary = regexp.MustCompile(`(lib\w+\.so[.0-9]*): cannot open`)
	// What gorgonia.org/cu prints before it ends the process.
	initFailure = regexp.MustCompile(`Error in initialization.* details on: (.*)`)
)

// diagnose explains, from its output, why a child exited before its main function ran.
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
		switch m[1] {
		case "NoDevice":
			return errNoGPU
		case "UnknownErrorCode:804":
			return errors.New("the NVIDIA driver is older than this container's CUDA, whose compatibility libraries do not serve this GPU; " +
				"update the driver, or remove /usr/local/cuda/compat")
		}
		return fmt.Errorf("the NVIDIA driver does not start (%s); after an update of the driver, restart the machine", m[1])
	}
	line, _, _ := strings.Cut(strings.TrimSpace(output), "\n")
	return fmt.Errorf("fftq-cuda ended (%v) and said %.200q", exit, line) //nolint:errorlint // exit may be nil
}
