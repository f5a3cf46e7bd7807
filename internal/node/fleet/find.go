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
	// olderProgramName is the build for CUDA 12. A wheel has it beside fftq-cuda, which is then for CUDA 13.
	olderProgramName = "fftq-cuda12"
	// probeTimeout is long because a cold driver with many GPUs takes many seconds to start.
	probeTimeout = time.Minute
)

// findPrograms returns the builds of fftq-cuda to try, in order.
func (f *Fleet) findPrograms() ([]string, error) {
	if f.Program != "" {
		return []string{f.Program}, nil
	}
	for _, name := range []string{filepath.Join(ownFolder(), programName), programName} {
		program, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		if older, err := exec.LookPath(filepath.Join(filepath.Dir(program), olderProgramName)); err == nil {
			return []string{program, older}, nil
		}
		return []string{program}, nil
	}
	return nil, errors.New("there is no fftq-cuda beside fftq or on PATH; use a wheel for Linux, an archive for CUDA, or `make build` where there is CUDA")
}

// ownFolder returns the folder of this program.
func ownFolder() string {
	self, _ := os.Executable() // if this fails, other places are still searched
	return filepath.Dir(self)
}

// findGPUs returns the path of the first build of fftq-cuda that works here, and the GPUs, of which there is at least one.
func (f *Fleet) findGPUs(ctx context.Context) (program string, gpus []child.Identity, err error) {
	programs, err := f.findPrograms()
	if err != nil {
		return "", nil, err
	}
	var failures []error
	for _, program := range programs {
		answer, err := probe(ctx, program, "count")
		switch {
		case errors.Is(err, errNoAnswer):
			return "", nil, err
		case err != nil:
			failures = append(failures, err)
		case len(answer.GPUs) == 0:
			return "", nil, errNoGPU
		default:
			return program, answer.GPUs, nil
		}
	}
	return "", nil, explainFailures(failures)
}

// explainFailures says why no build of fftq-cuda works. The failures are in the order of findPrograms.
func explainFailures(failures []error) error {
	newer := failures[0]
	if len(failures) == 1 {
		return newer
	}
	older := failures[1]
	switch {
	case errors.Is(newer, errNoCuFFT) && errors.Is(older, errNoCuFFT):
		return fmt.Errorf("%w; run `pip install %s` if nvidia-smi shows a driver from 580 on, or else `pip install %s`",
			errNoCuFFT, cufftWheels["libcufft.so.12"], cufftWheels["libcufft.so.11"])
	case newer.Error() == older.Error():
		return newer
	}
	return fmt.Errorf("for CUDA 13, %w. For CUDA 12, %w", newer, older)
}

// reportChoice calls OnChoice, if there is one.
func (f *Fleet) reportChoice(gpus int, cause error) {
	if f.OnChoice != nil {
		f.OnChoice(gpus, cause)
	}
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
	cmd.Env = cudaEnvironment()
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	stdout, exitErr := cmd.Output()
	if ctx.Err() != nil {
		return child.Event{}, errNoAnswer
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
	errNoGPU    = errors.New("the NVIDIA driver finds no GPU; look at nvidia-smi and CUDA_VISIBLE_DEVICES")
	errNoAnswer = fmt.Errorf("the NVIDIA driver did not answer within %v", probeTimeout)
	errNoCuFFT  = errors.New("there is no cuFFT")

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
		case cufftWheels[m[1]] != "":
			return fmt.Errorf("%w (%s is missing); run `pip install %s`, or add its folder to LD_LIBRARY_PATH", errNoCuFFT, m[1], cufftWheels[m[1]])
		case strings.HasPrefix(m[1], "libcufft."):
			return fmt.Errorf("%w (%s is missing); add its folder to LD_LIBRARY_PATH", errNoCuFFT, m[1])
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
